package report

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"xbatch/internal/record"
)

// By is what a report's rows are.
type By string

// The ways to group jobs.
const (
	ByCause     By = "cause"
	ByUser      By = "user"
	ByAccount   By = "account"
	ByPartition By = "partition"
	ByNode      By = "node"
)

// Report is the answer. Its JSON form is stable.
type Report struct {
	Since time.Time `json:"since,omitzero"`
	By    By        `json:"by"`
	Total Row       `json:"total"`
	Rows  []Row     `json:"rows"`
	// Finished are the jobs that would have been stopped and ended with 0, the latest first.
	Finished []Job `json:"finished_anyway"`
	// Restarts are the attempts that the next has followed in the same allocation, the latest first.
	Restarts []Restart `json:"restarts"`
	// Nodes are those on which more than one job has stalled or failed.
	Nodes   []Node `json:"failing_nodes"`
	Files   int    `json:"files"`
	Skipped int    `json:"skipped"`
}

// Row adds up some jobs.
type Row struct {
	Name string `json:"name"`
	// Stopped counts jobs. Spared is an estimate: the time that they had left.
	Stopped int   `json:"stopped"`
	Spared  Hours `json:"spared_estimate"`
	// WouldStop counts the jobs that were only observed, and WentOn what they have used since.
	WouldStop int   `json:"would_stop"`
	WentOn    Hours `json:"went_on"`
	Finished  int   `json:"finished_anyway"`
	// Unknown counts the attempts that are in no hours, for want of an end or a time limit.
	Unknown int `json:"without_hours"`
}

// Hours is an amount of resources.
type Hours struct {
	Node float64 `json:"node_hours"`
	CPU  float64 `json:"cpu_hours"`
	GPU  float64 `json:"gpu_hours"`
}

// Job is a stop that may have been a false alarm.
type Job struct {
	Job   string       `json:"job"`
	User  string       `json:"user"`
	Cause record.Cause `json:"cause"`
	Time  time.Time    `json:"time"`
}

// Restart is one such attempt.
type Restart struct {
	Job
	Attempt int    `json:"attempt"`
	Suspect string `json:"suspect,omitempty"`
}

// Node is one that keeps failing jobs. If those are one user's, the fault may be theirs.
type Node struct {
	Name  string `json:"node"`
	Jobs  int    `json:"jobs"`
	Users int    `json:"users"`
}

// Report adds up the stops from since on.
func (t *Tally) Report(since time.Time, by By) Report {
	r := Report{
		Since:    since,
		By:       by,
		Total:    Row{Name: "all"},
		Rows:     []Row{},
		Finished: []Job{},
		Restarts: []Restart{},
		Files:    t.files,
		Skipped:  t.skippedFiles,
	}
	keys := slices.SortedFunc(maps.Keys(t.attempts), func(a, b attemptKey) int {
		return cmp.Or(
			strings.Compare(a.job, b.job),
			strings.Compare(a.user, b.user),
			strings.Compare(a.submission, b.submission),
			a.number-b.number,
		)
	})
	keys = slices.DeleteFunc(keys, func(key attemptKey) bool { return t.attempts[key].stopped < max(since.Unix(), 1) })
	rows, last := map[string]*Row{}, map[*Row]jobKey{}
	for _, key := range keys {
		a := t.attempts[key]
		stop := Job{key.job, key.user, a.cause, time.Unix(a.stopped, 0)}
		if a.restarted {
			r.Restarts = append(r.Restarts, Restart{stop, key.number, a.suspect})
		}
		if a.cause == "" || a.restarted {
			continue
		}
		name := a.name(key, by)
		if rows[name] == nil {
			rows[name] = &Row{Name: name}
		}
		for _, row := range []*Row{rows[name], &r.Total} {
			row.add(a, last[row] != key.jobKey) // the attempts of a job come together
			last[row] = key.jobKey
		}
		if a.observed && a.finished {
			r.Finished = append(r.Finished, stop)
		}
	}
	for _, row := range rows {
		r.Rows = append(r.Rows, *row)
	}
	slices.SortFunc(r.Rows, func(a, b Row) int {
		byHours := cmp.Compare(b.WentOn.CPU+b.Spared.CPU, a.WentOn.CPU+a.Spared.CPU)
		return cmp.Or(byHours, strings.Compare(a.Name, b.Name))
	})
	slices.SortStableFunc(r.Finished, func(a, b Job) int { return b.Time.Compare(a.Time) })
	slices.Reverse(r.Restarts)
	slices.SortStableFunc(r.Restarts, func(a, b Restart) int { return b.Time.Compare(a.Time) })
	r.Nodes = t.failingNodes(keys)
	return r
}

func (a *attempt) name(key attemptKey, by By) string {
	name := string(a.cause)
	switch by {
	case ByUser:
		name = key.user
	case ByAccount:
		name = a.account
	case ByPartition:
		name = a.partition
	case ByNode:
		name = a.node
		if len(a.blamed) > 0 {
			name = a.blamed[0]
		}
	case ByCause:
	}
	return cmp.Or(name, "unknown")
}

func (row *Row) add(a *attempt, newJob bool) {
	count, hours, from, until := &row.Stopped, &row.Spared, a.ended, a.deadline
	if a.observed {
		count, hours, from, until = &row.WouldStop, &row.WentOn, a.stopped, a.ended
	}
	if newJob {
		*count++
	}
	if a.observed && a.finished {
		row.Finished++
	}
	const year = 365 * 24 * 3600 // more is no job's
	if a.ended == 0 || until == 0 || until-from > year {
		row.Unknown++
		return
	}
	length := float64(max(until-from, 0)) / 3600
	hours.Node += length * float64(a.nodes)
	hours.CPU += length * float64(a.cpus)
	hours.GPU += length * float64(a.gpus)
}

func (t *Tally) failingNodes(keys []attemptKey) []Node {
	type blame struct {
		jobs  int
		last  jobKey
		users map[string]bool
	}
	roams := t.roamingJobs(keys)
	blames := map[string]*blame{}
	for _, key := range keys {
		if roams[key.jobKey] || t.attempts[key].cause == record.Memory {
			continue
		}
		for _, name := range t.attempts[key].blamed {
			if blames[name] == nil {
				blames[name] = &blame{users: map[string]bool{}}
			}
			b := blames[name]
			if b.last != key.jobKey {
				b.jobs++
				b.last = key.jobKey
				b.users[key.user] = true
			}
		}
	}
	nodes := []Node{}
	for name, b := range blames {
		if b.jobs > 1 {
			nodes = append(nodes, Node{name, b.jobs, len(b.users)})
		}
	}
	slices.SortFunc(nodes, func(a, b Node) int {
		return cmp.Or(b.Users-a.Users, b.Jobs-a.Jobs, strings.Compare(a.Name, b.Name))
	})
	return nodes
}

// roamingJobs finds those that have failed on other nodes in another attempt, and so are themselves at fault.
func (t *Tally) roamingJobs(keys []attemptKey) map[jobKey]bool {
	var last attemptKey
	roams := map[jobKey]bool{}
	for _, key := range keys { // the attempts of a job come together
		blamed := t.attempts[key].blamed
		if len(blamed) == 0 {
			continue
		}
		if key.jobKey == last.jobKey && !slices.Equal(blamed, t.attempts[last].blamed) {
			roams[key.jobKey] = true
		}
		last = key
	}
	return roams
}
