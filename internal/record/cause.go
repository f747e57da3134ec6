package record

import (
	"maps"
	"slices"
)

// Cause says why an attempt ended. A job sees the last one as XBATCH_LAST_CAUSE.
type Cause string

// The causes.
const (
	Timeout    Cause = "timeout"
	Preemption Cause = "preempt"
	Memory     Cause = "oom"
	Requested  Cause = "requested" // the script exited 85
	Launch     Cause = "launch"
	Stall      Cause = "stall"
	Failure    Cause = "failure"
	Health     Cause = "health"
	DeadNode   Cause = "node"
	Manual     Cause = "manual"      // xctl checkpoint --requeue
	ManualStop Cause = "manual-stop" // xctl checkpoint --stop
	Requeue    Cause = "requeue"     // by the job itself, its owner or Slurm
	Cancel     Cause = "cancel"
	Unknown    Cause = "unknown"
)

// Budget is what a requeue of the guard's counts against.
type Budget uint8

// The budgets. All but the last count against max-restarts too.
const (
	RestartBudget Budget = iota
	FailureBudget
	HealthBudget
	NoBudget
)

var causes = map[Cause]struct {
	phrase string
	budget Budget
	// spares means that the guard ends the attempt to spare its nodes, which a site wants to know.
	spares bool
}{
	Timeout:    {"it reached its time limit", RestartBudget, false},
	Preemption: {"it was preempted", RestartBudget, false},
	Memory:     {"it ran out of memory", RestartBudget, true},
	Requested:  {"the script asked for a requeue", RestartBudget, false},
	Launch:     {"its first step could not be launched", RestartBudget, false},
	Stall:      {"it showed no sign of life", FailureBudget, true},
	Failure:    {"a task or the script failed", FailureBudget, true},
	Health:     {"a node failed its health check", HealthBudget, true},
	DeadNode:   {"a node stopped answering", FailureBudget, true},
	Manual:     {"xctl checkpoint asked for a requeue", NoBudget, false},
	ManualStop: {"xctl checkpoint asked it to stop", NoBudget, false},
	Requeue:    {"it was requeued", RestartBudget, false},
	Cancel:     {"it was cancelled", RestartBudget, false},
	Unknown:    {"of something that left no record, such as a preemption or a failed node", RestartBudget, false},
}

// Causes lists them all.
func Causes() []Cause { return slices.Sorted(maps.Keys(causes)) }

// Phrase puts the cause into words that complete "the attempt ended because".
func (c Cause) Phrase() string {
	if row, known := causes[c]; known {
		return row.phrase
	}
	return causes[Unknown].phrase
}

// Budget says what a requeue for the cause counts against.
func (c Cause) Budget() Budget { return causes[c].budget }
