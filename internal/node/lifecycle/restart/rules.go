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
	Change  Change
}

// Rules has a row for each cause.
var Rules = []Rule{
	{record.Memory, wire.ExitOOM, sweep.Short, when("on-oom", settings.Retry), MoreMemory},
	{record.Timeout, wire.ExitSaved, sweep.Full, when("on-timeout", settings.Requeue, settings.Retry), MoreTime},
	{record.Requested, wire.ExitSaved, sweep.Full, when("on-timeout", settings.Requeue), NoChange},
	{record.Preemption, wire.ExitSaved, sweep.Full, Condition{Kind: ByPreemptMode}, NoChange},
	{record.Launch, wire.ExitSaved, sweep.Full, Condition{Kind: Always}, NoChange},
	{record.Stall, wire.ExitStalled, sweep.Full, when("on-stall", settings.Requeue), OtherNodes},
	{record.Failure, OwnStatus, sweep.Full, when("on-failure", settings.Requeue), OtherNodes},
	{record.Health, wire.ExitSaved, sweep.Full, Condition{Kind: Always}, OtherNodes},
	{record.Manual, wire.ExitSaved, sweep.Full, Condition{Kind: Always}, NoChange},
	{record.ManualStop, wire.ExitSaved, sweep.Full, Condition{Kind: Never}, NoChange},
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
)

func when(setting string, values ...settings.Reaction) Condition {
	return Condition{BySetting, setting, values}
}

// IsWanted reports whether the settings want the job back after that cause.
func IsWanted(cause record.Cause, s settings.Settings) bool {
	c := RuleFor(cause).Returns
	if c.Kind != BySetting {
		return c.Kind != Never
	}
	setting, _ := settings.Find(c.Setting) // the test of the table would meet a wrong name
	return slices.Contains(c.Values, settings.Reaction(setting.Get(s)))
}
