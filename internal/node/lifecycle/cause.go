package lifecycle

import (
	"slices"
	"strings"
	"time"

	"xbatch/internal/node/wire"
	"xbatch/internal/plan"
	"xbatch/internal/record"
	"xbatch/internal/settings"
)

// ownStatus stands for that of what has failed.
const ownStatus = 0

// rule is all that follows when the guard ends an attempt for one cause. The ends that Slurm orders,
// such as scancel, need none: the script keeps its status, and the guard never requeues it.
type rule struct {
	cause record.Cause
	// status is the job's, and what the script's EXIT trap sees.
	status int
	// stopTime is how long programs have from TERM to KILL, unless stop-timeout is set.
	stopTime stopTime
	// requeue says when the job comes back, within max-restarts.
	requeue requeueRule
	// change is what the next attempt gets.
	change change
}

// rules has a row for each cause.
var rules = []rule{
	{record.Memory, wire.ExitOOM, briefly, when("on-oom", settings.Retry), moreMemory},
	{record.Timeout, wire.ExitSaved, patiently, when("on-timeout", settings.Requeue, settings.Retry), moreTime},
	{record.Requested, wire.ExitSaved, patiently, when("on-timeout", settings.Requeue), nothing},
	{record.Preemption, wire.ExitSaved, patiently, byPreemptMode, nothing},
	{record.Launch, wire.ExitSaved, patiently, always, nothing},
	{record.Stall, wire.ExitStalled, patiently, when("on-stall", settings.Requeue), otherNodes},
	{record.Failure, ownStatus, patiently, when("on-failure", settings.Requeue), otherNodes},
	{record.Health, wire.ExitSaved, patiently, always, otherNodes},
	{record.Manual, wire.ExitSaved, patiently, always, nothing},
	{record.ManualStop, wire.ExitSaved, patiently, never, nothing},
}

// ruleFor returns the zero rule for no cause.
func ruleFor(cause record.Cause) rule {
	if i := slices.IndexFunc(rules, func(r rule) bool { return r.cause == cause }); i >= 0 {
		return rules[i]
	}
	return rule{}
}

type stopTime string

const (
	briefly   stopTime = "3 s"
	patiently stopTime = "KillWait less 2 s"
	// afterSave is for the daemons of a job whose programs have nothing left to save.
	afterSave stopTime = "5 s"
)

// timeout is the time from TERM to KILL.
func (t stopTime) timeout(p plan.Plan) time.Duration {
	switch {
	case p.StopTimeout != settings.AutoTimeout:
		return p.StopTimeout
	case t == briefly:
		return 3 * time.Second
	case t == afterSave:
		return min(5*time.Second, p.Site.StopTime())
	}
	return p.Site.StopTime()
}

// requeueRule says in words and in code when a cause brings a requeue.
type requeueRule struct {
	text    string
	applies func(settings.Settings) bool
}

var (
	always = requeueRule{"Always", func(settings.Settings) bool { return true }}
	never  = requeueRule{"Never", func(settings.Settings) bool { return false }}
	// byPreemptMode wants one, and then asks Slurm whether the preemption allows it.
	byPreemptMode = requeueRule{"If PreemptMode is REQUEUE", always.applies}
)

func when(name string, values ...settings.Reaction) requeueRule {
	setting, _ := settings.Find(name) // the test of the table would meet a wrong name
	var options []string
	for _, value := range values {
		options = append(options, name+"="+string(value))
	}
	return requeueRule{"With " + strings.Join(options, " or "), func(s settings.Settings) bool { return slices.Contains(values, settings.Reaction(setting.Get(s))) }}
}

// change is what a requeue alters, once the guard has found out about its subject.
type change struct {
	text  string
	about Subject
}

var (
	nothing    = change{text: "Nothing"}
	moreMemory = change{"Twice the memory", AboutMemory}
	moreTime   = change{"With retry, twice the time", AboutTime}
	otherNodes = change{"Other nodes than the suspect", AboutNodes}
)
