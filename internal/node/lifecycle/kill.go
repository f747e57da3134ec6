package lifecycle

import (
	"cmp"
	"fmt"

	"xbatch/internal/job"
	"xbatch/internal/node/oom"
	"xbatch/internal/record"
	"xbatch/internal/settings"
)

// maxKillLines bounds the lines about kills that stop nothing, so that a record can still be read whole.
const maxKillLines = 1000

// Memory is what a job or step may use on this node.
type Memory struct {
	Limit job.Megabytes // of the cgroup, or 0 if unknown
	// Option and Request are how it was asked for, such as --mem-per-cpu and 200.
	Option  string
	Request job.Megabytes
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

// oomEvent reports an out-of-memory kill of what, and its consequence.
func (m Memory) oomEvent(what, consequence string) record.Event {
	return record.Event{Kind: record.OutOfMemory, Advice: m.advice(), Text: fmt.Sprintf("out of memory%s: %s; %s", m.limit(), what, consequence)}
}

// advised ends an event's text with its advice.
func advised(e record.Event) record.Event {
	e.Text += "; ask for more, as with " + e.Advice
	return e
}

// reaction is what a guard does about a kill.
type reaction uint8

const (
	logsIt reaction = iota
	triagesIt
	stopsAtOnce
)

// reactionTo says what the settings ask for, were the guard to act.
func (c *core) reactionTo(e OOMKilled) reaction {
	switch on := c.plan.OnOOM; {
	case on == settings.Auto && e.LacksGate && e.IsUnattended && c.plan.Script.Tested == "" && !c.plan.Script.CopiesFromScratch:
		return stopsAtOnce
	case on == settings.Auto:
		return triagesIt
	case on == settings.Warn || e.Supervisor != "" && !c.plan.Job.OwnOnOOM:
		return logsIt
	case on == settings.Retry && !e.LacksGate: // nothing else would keep that shell from writing a marker
		return triagesIt
	}
	return stopsAtOnce
}

func (c *core) onlyLogs(e OOMKilled) bool { return !c.plan.Acts() || c.reactionTo(e) == logsIt }

func (c *core) leaveToTriage(e OOMKilled) {
	c.kills++
	c.supervisor = cmp.Or(e.Supervisor, c.supervisor)
	c.do(Triage{Kills: e.Count, Supervised: e.Supervisor != "" && c.plan.OnOOM == settings.Auto})
}

// warnOfOOM reports a kill about which the guard does nothing.
func (c *core) warnOfOOM(e OOMKilled, what, topic string) {
	consequence, would := "the job goes on", record.Cause("")
	switch {
	case c.plan.OnOOM == settings.Warn:
	case c.reactionTo(e) == stopsAtOnce:
		consequence, would = wouldStop, record.Memory
	case e.Supervisor != "":
		consequence = leftTo(e.Supervisor)
	case !c.plan.Script.CopiesFromScratch: // only the gate could tell more
		consequence, would = wouldStop+", unless the script or a program takes charge of that", record.Memory
	}
	c.kills++
	line := c.memory.oomEvent(what, consequence)
	line.Would = would
	c.logKill(line, topic)
}

func (c *core) logKill(line record.Event, topic string) {
	line = advised(line)
	if c.killLines++; c.killLines == maxKillLines {
		line.Text += "; further kills are not logged"
	}
	if c.killLines <= maxKillLines {
		c.do(Say{line, topic})
	}
}

func leftTo(supervisor string) string {
	return "the job goes on, since " + supervisor + " looks after its own processes"
}

// wordFate words a fate after which the job goes on.
func (c *core) wordFate(fate oom.Fate) string {
	switch fate {
	case oom.Supervised:
		return leftTo(c.supervisor)
	case oom.Tested:
		return "the script tests its status, and goes on"
	case oom.InScratch:
		return "the script goes on, since it copies files out of scratch"
	case oom.Deferred:
		return "its shell stops once it has waited for its background commands"
	case oom.ShellStops, oom.ScriptStops:
		return "that shell stops"
	default:
		return "the job goes on for now"
	}
}

// victim says what the kills have hit.
func (e Triaged) victim() string {
	switch e.Fate {
	case oom.TooMany:
		return fmt.Sprintf("%d or more processes were killed in a row, and nothing was seen to finish", oom.MaxRow)
	case oom.Hung:
		return "a process was killed, and what is left has long done nothing"
	default:
		return e.Place.victim()
	}
}
