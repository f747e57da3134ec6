package report

import (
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

// Report is the answer. It holds only what was measured, and its JSON form is stable.
type Report struct {
	Since time.Time `json:"since,omitzero"`
	By    By        `json:"by"`
	Total Row       `json:"total"`
	Rows  []Row     `json:"rows"`
	// Finished are the jobs that would have been stopped and ended with 0. This and the next two have the latest first.
	Finished []Job `json:"finished_anyway"`
	// Restarts are the attempts that the next has followed in the same allocation.
	Restarts []Restart `json:"restarts"`
	Faults   []Fault   `json:"guard_faults"`
	Nodes    []Node    `json:"failing_nodes"`
	Files    int       `json:"files"`
	Skipped  int       `json:"skipped"`
}

// Row adds up some jobs. In each count of jobs, a job is in one row only.
type Row struct {
	Name string `json:"name"`
	// Recovered counts the jobs that have finished after a requeue or restart of the guard's.
	Recovered int `json:"finished_after_retry"`
	// Stopped counts jobs too. Requeues and Restarts count attempts.
	Stopped  int `json:"stopped"`
	Requeues int `json:"requeues"`
	Restarts int `json:"restarts"`
	// WouldStop counts the jobs that were only observed, and WentOn what they have used since.
	WouldStop int   `json:"would_stop"`
	WentOn    Hours `json:"went_on"`
	// Finished and FinishedWentOn are the part of those that has ended with 0.
	Finished       int   `json:"finished_anyway"`
	FinishedWentOn Hours `json:"finished_anyway_went_on"`
	// Unknown counts the observed attempts that are in no hours, for want of an end.
	Unknown int `json:"without_hours"`
}

func (r *Row) add(more Row) {
	r.Recovered += more.Recovered
	r.Stopped += more.Stopped
	r.Requeues += more.Requeues
	r.Restarts += more.Restarts
	r.WouldStop += more.WouldStop
	r.WentOn.add(more.WentOn)
	r.Finished += more.Finished
	r.FinishedWentOn.add(more.FinishedWentOn)
	r.Unknown += more.Unknown
}

// Hours is an amount of resources.
type Hours struct {
	Node float64 `json:"node_hours"`
	CPU  float64 `json:"cpu_hours"`
	GPU  float64 `json:"gpu_hours"`
}

func (h *Hours) add(more Hours) { *h = Hours{h.Node + more.Node, h.CPU + more.CPU, h.GPU + more.GPU} }

// Job is something that has happened to one.
type Job struct {
	Job   string       `json:"job"`
	User  string       `json:"user"`
	Cause record.Cause `json:"cause,omitempty"`
	Time  time.Time    `json:"time"`
}

// Restart is an attempt that the next has followed in place.
type Restart struct {
	Job
	Attempt int    `json:"attempt"`
	Suspect string `json:"suspect,omitempty"`
}

// Fault is an attempt that has gone on without a guard, which has failed or could not start on Node.
type Fault struct {
	Job
	Node string `json:"node"`
}
