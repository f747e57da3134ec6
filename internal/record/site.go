package record

import (
	"strconv"
	"strings"

	"xbatch/internal/job"
)

// Allocation says whose job an event is of, and what that job holds.
type Allocation struct {
	Cluster   string `json:"cluster,omitempty"`
	User      string `json:"user,omitempty"`
	Account   string `json:"account,omitempty"`
	Partition string `json:"partition,omitempty"`
	// Node is the first of Nodes.
	Node  string `json:"node,omitempty"`
	Nodes int    `json:"nodes,omitempty"`
	CPUs  int    `json:"cpus,omitempty"`
	GPUs  int    `json:"gpus,omitempty"`
	// Mode is the setting guard.
	Mode string `json:"mode,omitempty"`
}

// AllocationOf reads a job's environment, and adds up the components of a heterogeneous one.
func AllocationOf(env job.Env) Allocation {
	a := Allocation{
		Cluster: env.Get("SLURM_CLUSTER_NAME"), User: env.Get("SLURM_JOB_USER"),
		Account: env.Get("SLURM_JOB_ACCOUNT"), Partition: env.Get("SLURM_JOB_PARTITION"),
	}
	for _, suffix := range job.Components(env) {
		nodes, gpus := lastNumber(env.Get("SLURM_JOB_NUM_NODES"+suffix)), lastNumber(env.Get("SLURM_GPUS"+suffix))
		if gpus == 0 && a.Nodes == 0 { // Slurm gives this for the first node alone
			gpus = nodes * lastNumber(env.Get("SLURM_GPUS_ON_NODE"))
		}
		a.Nodes, a.GPUs = a.Nodes+nodes, a.GPUs+gpus
		for _, cpus := range job.ParseCounts(env.Get("SLURM_JOB_CPUS_PER_NODE" + suffix)) {
			a.CPUs += cpus
		}
	}
	return a
}

// lastNumber reads 4, or a100:4.
func lastNumber(text string) int {
	n, _ := strconv.Atoi(text[strings.LastIndexByte(text, ':')+1:]) // what is unset is none
	return n
}

// IsForSite is false of the events that only serve the job and its owner.
func (e Event) IsForSite() bool {
	return e.Kind != Peak && e.Kind != Unfinished && e.Kind != SwitchedOff
}

// LeavesUnguarded reports whether no guard is there after this event, so that a failure would not be recorded.
func (e Event) LeavesUnguarded() bool { return e.Kind == SwitchedOff || e.Kind == GuardFailed }

// ForSite returns the copy that a site gets. It holds no text from the job.
func (e Event) ForSite(a Allocation, address string) Event {
	e.Version, e.Job, e.Allocation = Version, address, &a
	e.Text, e.Details, e.Asked, e.Command, e.File, e.Work, e.Cut = "", nil, nil, "", nil, nil, nil
	return e
}

// Stop is the cause for which a guard has ended the attempt with this event, to spare its nodes.
func (e Event) Stop() Cause {
	switch {
	case causes[e.Cause].spares && e.Kind == Kind(e.Cause) || e.Kind == Requeued && e.Cause == Health:
		return e.Cause
	case e.Kind == GaveUp && e.Bound == NoProgress:
		return Cause(NoProgress)
	}
	return ""
}

// Matters reports whether a site will want to know how the attempt with this event has ended.
func (e Event) Matters() bool { return e.Stop() != "" || e.Would != "" || e.Kind == Restarted }
