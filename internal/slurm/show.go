package slurm

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"xbatch/internal/job"
)

// Fields are the values that scontrol shows for one job, node or partition, or the configuration.
type Fields map[string]string

// Int returns a field as a number, or 0.
func (f Fields) Int(name string) int {
	n, _ := strconv.Atoi(f[name]) // UNLIMITED and N/A are 0
	return n
}

// Text returns a field, or "" where Slurm shows that it has no value.
func (f Fields) Text(name string) string {
	if f[name] == "(null)" || f[name] == "N/A" {
		return ""
	}
	return f[name]
}

// user returns the name of a job's owner.
func (f Fields) user() string {
	name, _, _ := strings.Cut(f["UserId"], "(")
	return name
}

// Address names the job that the fields describe, as ID or ARRAY_TASK.
func (f Fields) Address() string {
	if f["ArrayTaskId"] != "" {
		return f["ArrayJobId"] + "_" + f["ArrayTaskId"]
	}
	return f["JobId"]
}

// Time returns a field as a time, or zero.
func (f Fields) Time(name string) time.Time { return parseTime(f[name]) }

// Has reports whether a field that is a list holds item, in any letter case.
func (f Fields) Has(name, item string) bool {
	for have := range strings.SplitSeq(f[name], ",") {
		if strings.EqualFold(strings.TrimSpace(have), item) {
			return true
		}
	}
	return false
}

// Show queries Slurm for the jobs, nodes or partitions that scontrol show would print, as in Show("job", "7").
func (c Client) Show(what ...string) ([]Fields, error) {
	out, err := c.Run("scontrol", append([]string{"--oneliner", "--all", "show"}, what...)...)
	if err != nil {
		return nil, err
	}
	var all []Fields
	switch what[0] {
	case "job":
		all, err = c.readJobs(out, what[1])
	case "node":
		all = parseRecords(out, "NodeName")
	case "partition":
		all = parseRecords(out, "PartitionName")
	}
	if err == nil && len(all) == 0 {
		return nil, fmt.Errorf("%w %s", errNotShown, strings.Join(what, " "))
	}
	return all, err
}

var errNotShown = errors.New("scontrol shows no")

// MeansUnknownJob reports whether an error of Show is the controller's word that it has no such job.
func MeansUnknownJob(err error) bool {
	return errors.Is(err, errNotShown) || strings.Contains(err.Error(), "Invalid job id")
}

// showJob is Show for an address, which names one job or the components of one.
func (c Client) showJob(address string) (Fields, error) {
	jobs, err := c.Show("job", address)
	if err != nil {
		return nil, err
	}
	return jobs[0], nil
}

// showOr is Show, with a stand-in for what PrivateData hides.
func (c Client) showOr(standIn Fields, what ...string) ([]Fields, error) {
	all, err := c.Show(what...)
	if err != nil && !errors.Is(err, job.ErrAway) {
		return []Fields{standIn}, nil
	}
	return all, err
}

// Config returns the controller's configuration, with that of cgroup.conf.
func (c Client) Config() (Fields, error) {
	out, err := c.Run("scontrol", "show", "config")
	fields := Fields{}
	for line := range strings.Lines(out) {
		if name, value, ok := strings.Cut(line, " = "); ok {
			fields[strings.TrimSpace(name)] = strings.TrimSpace(value)
		}
	}
	return fields, err
}

// parseRecords reads the lines of scontrol's that start with that field. They hold no text of a user's.
// An administrator's comes last, so the first field of a name counts.
func parseRecords(out, first string) (all []Fields) {
	for line := range strings.Lines(out) {
		if !strings.HasPrefix(line, first+"=") {
			continue
		}
		fields := Fields{}
		for word := range strings.FieldsSeq(line) {
			name, value, isField := strings.Cut(word, "=")
			_, seen := fields[name]
			if isField && !seen {
				fields[name] = value
			}
		}
		all = append(all, fields)
	}
	return all
}

// Rows splits lines at |, and passes over any that has not that many columns. It is not for
// columns that hold a user's text.
func Rows(text string, columns int) (all [][]string) {
	for line := range strings.Lines(text) {
		row := strings.Split(strings.TrimSpace(line), "|")
		if len(row) == columns {
			all = append(all, row)
		}
	}
	return all
}
