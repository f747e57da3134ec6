package lifecycle

import (
	"cmp"

	"xbatch/internal/node/lifecycle/action"
	"xbatch/internal/node/lifecycle/event"
	"xbatch/internal/node/oom"
	"xbatch/internal/record/news"
	"xbatch/internal/settings"
)

// maxKillLines bounds the lines about kills that stop nothing, so that a record can still be read whole.
const maxKillLines = 1000

// reaction is what the settings make of an out-of-memory kill.
type reaction uint8

const (
	logsIt reaction = iota
	triagesIt
	stopsAtOnce
)

// killLog keeps count of the out-of-memory kills of one attempt or task, and tells of them.
type killLog struct {
	*core
	memory news.Memory
	// count is of those that have not ended everything, and lines of what has been said about them.
	count, lines int
	// supervisor is the last that ran at one of them.
	supervisor string
	// bare is how many have been seen in steps without a guard.
	bare int
}

func (k *killLog) reactionTo(e event.OOMKilled) reaction {
	on, script := k.plan.OnOOM, k.plan.Script
	switch {
	case on == settings.Auto && e.LacksGate && e.IsUnattended && script.Tested == "" && !script.CopiesFromScratch:
		return stopsAtOnce
	case on == settings.Auto:
		return triagesIt
	case on == settings.Warn || e.Supervisor != "" && !k.plan.Job.OwnOnOOM:
		return logsIt
	case on == settings.Retry && !e.LacksGate: // nothing else would keep that shell from writing a marker
		return triagesIt
	}
	return stopsAtOnce
}

// isNew reports whether a count of kills in steps without a guard has grown.
func (k *killLog) isNew(e event.BareKilled) bool {
	before := k.bare
	k.bare = max(before, e.Count)
	return k.bare > before
}

func (k *killLog) leaveToTriage(e event.OOMKilled) {
	k.count++
	k.supervisor = cmp.Or(e.Supervisor, k.supervisor)
	k.do(action.Triage{Kills: e.Count, Supervised: e.Supervisor != "" && k.plan.OnOOM == settings.Auto})
}

func (k *killLog) line(victim news.Victim, sequel news.Sequel) news.OutOfMemory {
	return news.OutOfMemory{Memory: k.memory, Victim: victim, Node: k.node, Sequel: sequel, Supervisor: k.supervisor}
}

// triagedLine says what Triage has found.
func (k *killLog) triagedLine(e event.Triaged) news.OutOfMemory {
	line := k.line(news.AtPlace, news.GoesOnForNow)
	line.Place = e.Place
	switch e.Fate {
	case oom.TooMany:
		line.Victim, line.Row = news.ManyInARow, oom.MaxRow
	case oom.Hung:
		line.Victim = news.AwaitedInVain
	case oom.Supervised:
		line.Sequel = news.LeftToSupervisor
	case oom.Tested:
		line.Sequel = news.LeftToTest
	case oom.InScratch:
		line.Sequel = news.LeftToCopy
	case oom.Deferred:
		line.Sequel = news.ShellStopsLater
	case oom.ShellStops, oom.ScriptStops:
		line.Sequel = news.ShellStops
	default:
	}
	return line
}

// passedOver is the sequel of a kill about which the settings want nothing done.
func (k *killLog) passedOver(e event.OOMKilled) news.Sequel {
	if e.Supervisor == "" || k.plan.OnOOM == settings.Warn {
		return news.GoesOn
	}
	return news.LeftToSupervisor
}

// onlyLog reports a kill about which the guard does nothing.
func (k *killLog) onlyLog(e event.OOMKilled, victim news.Victim, sequel news.Sequel) {
	k.count++
	k.supervisor = cmp.Or(e.Supervisor, k.supervisor)
	k.log("oom", k.line(victim, sequel))
}

func (k *killLog) log(topic string, line news.OutOfMemory) {
	k.lines++
	line.IsLast = k.lines == maxKillLines
	if k.lines <= maxKillLines {
		k.sayOnce(topic, line)
	}
}
