package oom

import (
	"cmp"
	"slices"
	"time"

	"xbatch/internal/node/proctree"
)

const (
	// MaxRow is how many kills in a row end a job in which nothing else gets finished.
	MaxRow = 5
	// idleTime is how long a job may do nothing after a kill, unless it has a stall-timeout.
	idleTime = 10 * time.Minute
	// idleShare is the part of one core that counts as no use of it. Threads that poll take a little.
	idleShare = 100
	// slackShare is the part below which background commands are taken for monitors.
	slackShare = 10
)

// row is the kills since anything was last seen to get finished.
type row struct {
	kills int
	// elders were at work at the first of them, and may yet finish.
	elders  []proctree.ID
	written uint64
}

// sawEnd takes a child that no kill has hit. The commands of an item's own script are no items.
func (r *row) sawEnd(report Report) {
	if report.IsLauncher || report.Child.Status.OK() && (report.IsScript || !report.Child.InForeground) {
		r.kills = 0
	}
}

// sawOutput is for a kill below a program without the gate, of whose other children only output shows.
func (r *row) sawOutput(written uint64) {
	if written != r.written {
		r.kills = 0
		r.written = written
	}
}

// countKill adds a kill to the row, and returns its fate. reaper has reported it, or is 0.
func (t *Triage) countKill(fate Fate, reaper int) Fate {
	t.row.kills++
	if t.row.kills > 1 && t.row.kills < MaxRow {
		return fate
	}
	trees := t.processes.Trees()
	if t.row.kills == 1 {
		t.row.elders = workBeside(trees, reaper)
		return fate
	}
	victims := t.processes.Victims()
	isAtWork := func(p *proctree.Process) bool {
		_, isDying := victims[p.PID]
		return slices.Contains(t.row.elders, p.ID) && !isDying && !t.blamed[p.PID]
	}
	if t.isExcused(trees) || slices.ContainsFunc(proctree.All(trees...), isAtWork) {
		return fate
	}
	return TooMany
}

// workBeside lists the other items and background commands of a process and of its ancestors. The rest of
// their pipelines only feeds or follows them.
func workBeside(trees []*proctree.Process, pid int) (ids []proctree.ID) {
	leadsThere := func(top *proctree.Process) bool {
		return slices.ContainsFunc(proctree.All(top), func(p *proctree.Process) bool { return p.PID == pid })
	}
	for _, parent := range trees {
		if !leadsThere(parent) {
			continue
		}
		for _, p := range parent.Children {
			isOtherWork := !parent.IsShell() || p.InBackground() && !servesStreamsOf(parent, p)
			if isOtherWork && !leadsThere(p) {
				ids = append(ids, p.ID)
			}
		}
		ids = append(ids, workBeside(parent.Children, pid)...)
	}
	return ids
}

// isExcused reports whether the backstops must let the job be.
func (t *Triage) isExcused(trees []*proctree.Process) bool {
	return t.script.CopiesFromScratch || proctree.Supervisor(trees, t.settings) != nil
}

// Pulse is what the processes have done so far.
type Pulse struct {
	// Activity changes with each sign of life.
	Activity uint64
	CPU      time.Duration
}

// stretch is a time in which little has happened.
type stretch struct {
	start Pulse
	since time.Time
}

// IdleTime is how long a job may do nothing after a kill.
func (t *Triage) IdleTime() time.Duration { return cmp.Or(t.settings.StallTimeout, idleTime) }

// PulseInterval is the time between two calls of IsHung.
func (t *Triage) PulseInterval() time.Duration { return t.IdleTime() / 10 }

// IsOpen reports whether anything runs that a kill may have left waiting for its victim.
func (t *Triage) IsOpen() bool {
	if len(t.fresh) > 0 || t.lostDaemon {
		return true
	}
	return slices.ContainsFunc(proctree.All(t.processes.Trees()...), func(p *proctree.Process) bool {
		_, isSuspect := t.suspects[p.PID]
		return t.blamed[p.PID] || isSuspect && !p.IsFilter(t.settings) && !p.IsStep()
	})
}

// IsHung reports whether nothing has happened for IdleTime. A step may be at work on another node.
//
// It also stops holding a shell whose background commands have hardly used the CPU for that long. They
// may be waiting for a word that the shell was to give them.
func (t *Triage) IsHung(now time.Time, p Pulse) bool {
	trees := t.processes.Trees()
	limit := t.IdleTime()
	hasStep := slices.ContainsFunc(proctree.Steps(trees), func(step *proctree.Process) bool { return !step.IsKeeper() })
	wasFrozen := now.Sub(t.pulsed) > 2*t.PulseInterval()+2*time.Second
	t.pulsed = now
	if hasStep || wasFrozen || (p.CPU-t.slack.start.CPU).Abs() > limit/slackShare || !t.holds {
		t.slack = stretch{p, now}
	}
	if now.Sub(t.slack.since) >= limit {
		t.hurried = true
	}
	t.holds = false
	hasWorked := p.Activity != t.idle.start.Activity || (p.CPU-t.idle.start.CPU).Abs() > limit/idleShare
	if hasStep || wasFrozen || hasWorked || t.isExcused(trees) {
		t.idle = stretch{p, now}
	}
	return now.Sub(t.idle.since) >= limit
}
