// Package lifecycle makes every decision of the guards. Its machines take an event and return actions.
// They read no clock, and call nothing.
package lifecycle

import (
	"time"

	"xbatch/internal/node/lifecycle/action"
	"xbatch/internal/node/lifecycle/event"
	"xbatch/internal/node/lifecycle/restart"
	"xbatch/internal/node/oom"
	"xbatch/internal/plan"
	"xbatch/internal/record"
	"xbatch/internal/record/news"
)

// Machine decides for one guard.
type Machine interface {
	// Step says what to do about an event.
	Step(now time.Time, e event.Event) []action.Action
	// GateRaised reports whether shells must ask before each command.
	GateRaised() bool
	// Verdict says what a shell at the gate must do.
	Verdict(shell Shell) Verdict
	// Stance says how Triage is to treat a shell that could go on after a kill.
	Stance() oom.Stance
}

// Batch decides for the guard around a job's script.
type Batch interface {
	Machine
	// IsRequeued reports whether the job is on its way back into the queue, as far as is known.
	IsRequeued() bool
}

// ForBatch returns the machine for the guard around a job's script.
func ForBatch(p plan.Plan, past record.Past, memory news.Memory, roster restart.Roster) Batch {
	if p.Acts() {
		return newAllocation(p, past, memory, roster)
	}
	return newObserver(p, past, memory)
}

// ForTask returns the machine for the guard around a task.
func ForTask(p plan.Plan, where Where, memory news.Memory) Machine {
	if p.Acts() {
		return newTask(p, where, memory)
	}
	return taskObserver{newTask(p, where, memory)}
}

// Position is what a shell at the gate knows of itself. The order is that in gate.c.
type Position uint8

// The positions.
const (
	BetweenCommands Position = iota
	// InTrap is a shell that runs a trap of the user's, or is about to. It stops only after that.
	InTrap
	// UnknownPosition is any shell but bash, which may be in a trap.
	UnknownPosition
)

// Shell is one that waits at the gate.
type Shell struct {
	// IsScript means the guard's own child or a subshell of that, and not a script that it calls.
	IsScript bool
	Position Position
}

// Verdict is the answer to a Shell. The zero Verdict lets it go on.
type Verdict struct {
	// Status is what it must exit with.
	Status int
	// Hold makes it wait for another verdict.
	Hold bool
}
