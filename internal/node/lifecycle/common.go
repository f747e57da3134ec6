package lifecycle

import (
	"syscall"
	"time"

	"xbatch/internal/job"
	"xbatch/internal/node/wire"
	"xbatch/internal/plan"
	"xbatch/internal/record"
	"xbatch/internal/settings"
	"xbatch/internal/survey"
)

// wouldStop ends a line in observe mode.
const wouldStop = "with guard=on the job would stop here"

// core is what both machines have.
type core struct {
	plan   plan.Plan
	memory Memory
	now    time.Time
	out    []Action

	// kills counts those that have not ended everything, and killLines the lines about them.
	kills, killLines int
	// supervisor is the last that ran at one of them.
	supervisor string
}

func (c *core) do(actions ...Action) { c.out = append(c.out, actions...) }

func (c *core) say(kind record.Kind, cause record.Cause, text string) {
	c.do(Say{Event: record.Event{Kind: kind, Cause: cause, Text: text}})
}

// flush returns the actions of one step.
func (c *core) flush() []Action {
	out := c.out
	c.out = nil
	return out
}

// signalAhead returns the signal that has ended the guard's child, if it may be on its way to the
// guard too. Where Slurm signals every process, the child can be first.
func (c *core) signalAhead(status job.Status) syscall.Signal {
	if sig := syscall.Signal(status.Number() - 128); c.plan.Site.SignalsAll && c.plan.Acts() && is(sig, syscall.SIGTERM, wire.Abort, wire.Quit) {
		return sig
	}
	return 0
}

// slurmsTeardown follows Slurm's final TERM.
func (c *core) slurmsTeardown(reach Reach) Teardown {
	return Teardown{Timeout: patiently.timeout(c.plan), Reach: reach, BySlurm: true}
}

func (c *core) reportStragglers(e Overdue, where, topic string) {
	text := "still running" + where + ", and left to Slurm's KILL: " + survey.List(e.Stragglers)
	c.do(Say{record.Event{Kind: record.Noted, Text: text}, topic})
}

// reportKills says what did not go quietly.
func (c *core) reportKills(e Cleared, where, topic string) {
	note := func(text string) { c.do(Say{record.Event{Kind: record.Noted, Text: text}, topic}) }
	if len(e.Survivors) > 0 {
		topic = "" // each is a reason for the node to drain
		note("even KILL has not ended " + survey.List(e.Survivors) + where + ", which may hang in a file system or driver")
	} else if len(e.Killed) > 0 {
		note("killed what was left" + where + " at stop-timeout: " + survey.List(e.Killed))
	}
}

func inGrace(s job.Info) bool {
	return s.Running && !s.Preempted.IsZero() && !s.Preempted.Before(s.Start)
}

func graceLeft(s job.Info, now time.Time) string {
	if s.End.IsZero() {
		return "preempted"
	}
	return "preempted, with " + settings.FormatDuration(max(s.End.Sub(now), 0).Round(time.Second)) + " of grace time"
}
