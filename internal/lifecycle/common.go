package lifecycle

import (
	"fmt"
	"strings"
	"time"

	"xbatch/internal/plan"
	"xbatch/internal/record"
	"xbatch/internal/settings"
	"xbatch/internal/slurm"
)

// The statuses with which a guard ends a script.
const (
	ExitSaved      = 85
	ExitOOM        = 137
	ExitTerminated = 143
	ExitNotReady   = 124
)

// maxWarnings bounds the lines about kills that stop nothing.
const maxWarnings = 10

// Memory is what a job or step may use on this node.
type Memory struct {
	Limit settings.Megabytes // of the cgroup, or 0 if unknown
	// Option and Request are how it was asked for, such as --mem-per-cpu and 200.
	Option  string
	Request settings.Megabytes
}

func (m Memory) limit() string {
	if m.Limit == 0 {
		return ""
	}
	return " (limit " + m.Limit.String() + ")"
}

func (m Memory) advice() string {
	if m.Request == 0 {
		return "--mem"
	}
	return fmt.Sprintf("%s=%s", m.Option, 2*m.Request)
}

// core is what both machines have.
type core struct {
	plan   plan.Plan
	memory Memory
	now    time.Time
	out    []Action

	// warned means that a program has been asked to save, by us or by the user's --signal.
	warned bool
	kills  int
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

func (c *core) stopsOnOOM() bool { return c.plan.Acts() && c.plan.OnOOM != settings.Warn }

const adviceMark = "; ask for more, as with "

// oomLine spells an out-of-memory kill of what, and its consequence.
func (c *core) oomLine(what, consequence string) record.Event {
	return record.Event{
		Kind: record.OutOfMemory, Advice: c.memory.advice(),
		Text: fmt.Sprintf("out of memory%s: %s; %s", c.memory.limit(), what, consequence) + adviceMark + c.memory.advice(),
	}
}

// warnOfOOM reports a kill that stops nothing.
func (c *core) warnOfOOM(what, topic string) {
	consequence := "the job goes on"
	if !c.plan.Acts() && c.plan.OnOOM != settings.Warn {
		consequence = "with guard=on the job would stop here"
	}
	if c.kills++; c.kills == maxWarnings {
		consequence += ", and further kills are not logged"
	}
	if c.kills <= maxWarnings {
		c.do(Say{c.oomLine(what, consequence), topic})
	}
}

// stopTimeout is the time from TERM to KILL.
func (c *core) stopTimeout(oom, requeued bool) time.Duration {
	patient := c.plan.Site.Patience()
	switch {
	case c.plan.StopTimeout != settings.Auto:
		return c.plan.StopTimeout
	case oom:
		return 3 * time.Second
	case c.warned && requeued:
		return min(5*time.Second, patient)
	}
	return patient
}

// reportKills says what did not go quietly.
func (c *core) reportKills(e Cleared, where, topic string) {
	note := func(text string) { c.do(Say{record.Event{Kind: record.Noted, Text: text}, topic}) }
	if len(e.Survivors) > 0 {
		topic = "" // each is a reason for the node to drain
		note("even KILL has not ended " + list(e.Survivors) + where + ", which may hang in a file system or driver")
	} else if len(e.Killed) > 0 {
		note("killed what was left" + where + " at stop-timeout: " + list(e.Killed))
	}
}

func inGrace(s slurm.Status) bool {
	return s.Running && !s.Preempted.IsZero() && !s.Preempted.Before(s.Start)
}

func graceLeft(s slurm.Status, now time.Time) string {
	if s.End.IsZero() {
		return "preempted"
	}
	return "preempted, with " + settings.FormatDuration(max(s.End.Sub(now), 0).Round(time.Second)) + " of grace time"
}

// list joins names, and counts those beyond the first few.
func list(names []string) string {
	const shown = 4
	if len(names) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
	}
	return strings.Join(names, ", ")
}
