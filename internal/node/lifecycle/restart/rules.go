package restart

import (
	"slices"

	"xbatch/internal/node/lifecycle/sweep"
	"xbatch/internal/node/wire"
	"xbatch/internal/record"
	"xbatch/internal/settings"
)

// OwnStatus stands for that of what has failed.
const OwnStatus = 0

// Rule is all that follows when the guard ends an attempt for one cause. The ends that Slurm orders,
// such as scancel, need none: the script keeps its status, and the guard never requeues it.
type Rule struct {
	Cause record.Cause
	// Status is the job's, and what the script's EXIT trap sees.
	Status   int
	Patience sweep.Patience
	// Returns says when the job comes back, within its budget.
	Returns Condition
	// Stays says when that is tried in the same allocation first.
	Stays  Condition
	Change Change
}

// Rules has a row for each cause.
var Rules = []Rule{
	{record.Memory, wire.ExitOOM, sweep.Short, when("on-oom", settings.Retry), never, MoreMemory},
	{record.Timeout, wire.ExitSaved, sweep.Full, when("on-timeout", settings.Requeue, settings.Retry), never, MoreTime},
	{record.Requested, wire.ExitSaved, sweep.Full, when("on-timeout", settings.Requeue), never, NoChange},
	{record.Preemption, wire.ExitSaved, sweep.Full, Condition{Kind: ByPreemptMode}, never, NoChange},
	{record.Launch, wire.ExitSaved, sweep.Full, always, never, NoChange},
	{record.Stall, wire.ExitStalled, sweep.Full, repeats("on-stall"), when("on-stall", settings.Restart), OtherNodes},
	{record.Failure, OwnStatus, sweep.Full, repeats("on-failure"), when("on-failure", settings.Restart), OtherNodes},
	{record.DeadNode, wire.ExitSaved, sweep.Full, always, always, OtherNodes},
	{record.Health, wire.ExitSaved, sweep.Full, always, Condition{Kind: WithSpares}, OtherNodes},
	{record.Manual, wire.ExitSaved, sweep.Full, always, never, NoChange},
	{record.ManualStop, wire.ExitSaved, sweep.Full, never, never, NoChange},
}

// RuleFor returns the zero rule for no cause.
func RuleFor(cause record.Cause) Rule {
	for _, rule := range Rules {
		if rule.Cause == cause {
			return rule
		}
	}
	return Rule{}
}

// Change is what the next attempt gets.
type Change uint8

// The changes.
const (
	NoChange Change = iota
	MoreMemory
	MoreTime // under on-timeout=retry
	OtherNodes
)

// Condition says when a cause brings the job back.
type Condition struct {
	Kind ConditionKind
	// Setting must have one of Values, for BySetting.
	Setting string
	Values  []settings.Reaction
}

// ConditionKind is what a Condition depends on.
type ConditionKind uint8

// The kinds of condition.
const (
	Never ConditionKind = iota
	Always
	BySetting
	ByPreemptMode
	WithSpares
)

var never, always = Condition{Kind: Never}, Condition{Kind: Always}

func when(setting string, values ...settings.Reaction) Condition {
	return Condition{BySetting, setting, values}
}

func repeats(setting string) Condition { return when(setting, settings.Requeue, settings.Restart) }

// IsWanted reports whether the settings want the job back after that cause.
func IsWanted(cause record.Cause, s settings.Settings) bool {
	return RuleFor(cause).Returns.holds(s)
}

func (c Condition) holds(s settings.Settings) bool {
	if c.Kind == WithSpares {
		return s.SpareNodes > 0
	}
	if c.Kind != BySetting {
		return c.Kind != Never
	}
	setting, _ := settings.Find(c.Setting) // the test of the table would meet a wrong name
	return slices.Contains(c.Values, settings.Reaction(setting.Get(s)))
}
