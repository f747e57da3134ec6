package slurm

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"xbatch/internal/job"
	"xbatch/internal/slurm/options"
)

// scontrol prints a user's text as it is, so its output alone does not say where a field or a job ends.
// squeue can say that, but lacks some fields. So squeue gives the texts, by which scontrol's output
// is read up to Command. From there on that is mostly text, and squeue gives what we need of it.

// squeueColumns has squeue's name for each field that it gives.
var squeueColumns = map[string]string{
	"JobName": "Name", "MCS_label": "MCSLabel", "Account": "Account", "WCKey": "WCKey",
	"Features": "Feature", "Prefer": "Prefer", "Network": "Network",

	"WorkDir": "WorkDir", "Comment": "Comment", "StdOut": "StdOut", "StdErr": "StdErr",
	"SegmentSize": "SegmentSize", "CpusPerTres": "cpus-per-tres", "MemPerTres": "mem-per-tres",
	"TresPerJob": "tres-per-job", "TresPerNode": "tres-per-node",
	"TresPerSocket": "tres-per-socket", "TresPerTask": "tres-per-task",
}

// readJobs reads what scontrol has shown for id.
func (c Client) readJobs(shown, id string) ([]Fields, error) {
	if !strings.Contains(shown, "JobId=") {
		return nil, nil
	}
	rows, err := c.columns(id, slices.Sorted(maps.Values(squeueColumns))...)
	if err != nil {
		return nil, err
	}
	texts := map[string]Fields{}
	for jobID, row := range rows {
		texts[jobID] = Fields{}
		for field, column := range squeueColumns {
			texts[jobID][field] = row[column]
		}
	}
	return parseJobs(shown, texts)
}

// parseJobs reads scontrol's output, given squeue's fields for each JobId.
func parseJobs(shown string, texts map[string]Fields) ([]Fields, error) {
	var jobs []Fields
	for shown != "" {
		id, fromName := cutHead(shown)
		own, listed := texts[id]
		if listed && strings.HasPrefix(fromName, "JobName="+own["JobName"]+" ") {
			delete(texts, id)
			var fields Fields
			fields, shown = parseJob(shown, own)
			jobs = append(jobs, fields)
		}
		_, shown, _ = strings.Cut(shown, "\n")
	}
	if len(jobs) == 0 && len(texts) > 0 { // it was renamed between the two requests
		return nil, job.ErrAway
	}
	return jobs, nil
}

// cutHead cuts off the fields that stand before a job's name. id is "" if shown starts with no job.
func cutHead(shown string) (id, rest string) {
	rest, found := strings.CutPrefix(shown, "JobId=")
	if !found {
		return "", shown
	}
	id, rest, _ = strings.Cut(rest, " ")
	for strings.HasPrefix(rest, "Array") || strings.HasPrefix(rest, "HetJob") {
		_, rest, _ = strings.Cut(rest, " ")
	}
	return id, rest
}

// parseJob reads the job that shown starts with.
func parseJob(shown string, texts Fields) (fields Fields, rest string) {
	fields = maps.Clone(texts)
	for rest = shown; rest != "" && !strings.HasPrefix(rest, "Command="); {
		word, after, _ := strings.Cut(rest, " ")
		name, value, _ := strings.Cut(word, "=")
		text, isText := texts[name]
		afterText, found := strings.CutPrefix(rest, name+"="+text+" ")
		switch {
		case !isText:
			fields[name] = value
		case found: // otherwise the two commands have different words for no value
			after = afterText
		}
		rest = after
	}
	fields["StdOut"], fields["StdErr"] = logPath(fields, "StdOut"), logPath(fields, "StdErr")
	// A running job can be given another's fields as its comment.
	if strings.Contains(fields["Comment"], "\n") {
		_, after, _ := strings.Cut(rest, " Comment="+fields["Comment"])
		rest = cmp.Or(after, rest)
	}
	return fields, rest
}

// logPath fills in the pattern that squeue gives for a job's log. It leaves what is not known yet.
func logPath(f Fields, log string) string {
	pattern := f.Text(log)
	if pattern == "" || f["BatchFlag"] == "0" {
		return ""
	}
	// Older releases fill in the default, as if no job were an array.
	if pattern == f["WorkDir"]+"/slurm-"+f["JobId"]+".out" {
		pattern = "slurm-%j.out"
		if f["ArrayJobId"] != "" {
			pattern = "slurm-%A_%a.out"
		}
	}
	values := map[byte]string{
		'j': f["JobId"], 'A': cmp.Or(f["ArrayJobId"], f["JobId"]), 'a': cmp.Or(f["ArrayTaskId"], "4294967294"),
		'x': f["JobName"], 'u': f.user(), 'N': f["BatchHost"], 'r': f["Restarts"], 'n': "0", 't': "0", 's': "batch",
	}
	if strings.ContainsAny(f["ArrayTaskId"], "-,") { // several tasks that have not started
		delete(values, 'a')
	}
	path := options.ExpandPattern(pattern, func(letter byte) (string, bool) {
		return values[letter], values[letter] != ""
	})
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(f["WorkDir"], path)
}
