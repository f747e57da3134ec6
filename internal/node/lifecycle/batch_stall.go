package lifecycle

import (
	"time"

	"xbatch/internal/node/oom"
	"xbatch/internal/record"
	"xbatch/internal/settings"
	"xbatch/internal/survey"
)

const (
	// signsToLearn is how many signs of life stall-factor needs to know a job's rhythm.
	signsToLearn = 10
	// maxWarnings bounds the reports of stalls that stop nothing.
	maxWarnings = 10
	// visitsAtOnePace is how many visits double the time between them. Each is a step, and Slurm
	// refuses a job's own steps once it has had MaxStepCount.
	visitsAtOnePace = 200
)

// watchState is how far the stall watch is with a silence.
type watchState string

const (
	unwatched watchState = "Off"
	watching  watchState = "Watching"
	visiting  watchState = "Visiting"
	reporting watchState = "Reporting" // the job has stalled, and stack-command runs
	warned    watchState = "Warned"    // it goes on, and the next silence is awaited
)

var watchStates = machine[watchState]{
	{unwatched, []watchState{watching}},
	{watching, []watchState{visiting}},
	{visiting, []watchState{watching, reporting}},
	{reporting, []watchState{warned}},
	{warned, []watchState{watching}},
}

// trace follows a number that changes with each sign of life. A silence is proven only from since.
type trace struct {
	mark  uint64
	since time.Time // zero until the first look
}

// see reports whether mark is a sign of life.
func (t *trace) see(now time.Time, mark uint64) bool {
	first, changed := t.since.IsZero(), mark != t.mark
	if first || changed {
		*t = trace{mark, now}
	}
	return changed && !first
}

type watch struct {
	state watchState
	// output follows the log or progress-files, here this node's processes, and there all others.
	output, here, there trace
	// quiet is when the present silence began, as far as is known.
	quiet time.Time
	// due is when the next look should come, and visited when the last visit began.
	due, visited            time.Time
	signs, visits, warnings int
	longest                 time.Duration
	noFiles, afterKill      bool
	// found is what the last visit found.
	found survey.Survey
}

// restart forgets a silence that proves nothing.
func (w *watch) restart(now time.Time) { w.quiet, w.here, w.there = now, trace{}, trace{} }

func (w *watch) sign(now time.Time) {
	w.signs, w.longest, w.quiet = w.signs+1, max(w.longest, now.Sub(w.quiet)), now
	if w.state == warned {
		watchStates.move(&w.state, watching)
	}
}

func (b *Batch) stallLimit() time.Duration {
	return max(b.plan.StallTimeout, time.Duration(b.plan.StallFactor*float64(b.watch.longest)))
}

func (b *Batch) lookInterval() time.Duration {
	return min(max(b.plan.StallTimeout/20, 100*time.Millisecond), 30*time.Second)
}

func (b *Batch) startWatch() {
	if b.plan.StallTimeout > 0 {
		watchStates.move(&b.watch.state, watching)
		b.watch.restart(b.now)
		b.lookLater()
	}
}

func (b *Batch) lookLater() {
	b.watch.due = b.now.Add(b.lookInterval())
	b.do(SetTimer{Watch, b.lookInterval()})
}

func (b *Batch) watches() bool { return b.phase == running && b.watch.state != reporting }

func (b *Batch) look() {
	if !b.watches() {
		return
	}
	if b.now.Sub(b.watch.due) > b.lookInterval()+2*time.Second { // we have been frozen, with the job
		b.watch.restart(b.now)
	}
	b.do(Look{b.watch.output.mark})
}

// excused reports whether a job has a reason to be silent: it is saving, or it waits for work.
func (b *Batch) excused(supervisor string) bool {
	return b.save.state == saving || b.save.waitsForSteps() || b.slurm != letsRun || supervisor != "" && !b.plan.Job.OwnStall
}

func (b *Batch) looked(e Looked) {
	if !b.watches() {
		return
	}
	w := &b.watch
	w.noFiles, w.afterKill = e.NoFiles, e.AfterKill
	b.lookLater()
	switch known := w.output.mark; {
	case w.output.see(b.now, e.Output):
		w.sign(b.now)
		w.restart(b.now)
	case e.Output != known: // it was the first look, and has not gone as far as the processes
	case b.excused(e.Supervisor):
		w.restart(b.now)
	case w.here.see(b.now, e.Activity):
		w.sign(b.now)
		w.there = trace{}
	case w.state == watching && b.visitIsDue():
		watchStates.move(&w.state, visiting)
		w.visited, w.visits = b.now, w.visits+1
		b.do(Visit{survey.Request{Purpose: survey.Watch}})
	}
}

func (b *Batch) visitIsDue() bool {
	first := b.stallLimit() / 5
	pause, waited := first<<min(b.watch.visits/visitsAtOnePace, 10), b.now.Sub(b.watch.visited)
	if b.isSilentAt(b.now) && !b.isSilentAt(b.watch.visited) { // this one decides
		return waited >= pause-first
	}
	return b.now.Sub(b.watch.quiet) >= first && waited >= pause
}

// isSilentAt reports whether a look at that time, which finds nothing new, proves a stall.
func (b *Batch) isSilentAt(t time.Time) bool {
	w := &b.watch
	proves := func(tr trace) bool { return !tr.since.IsZero() && t.Sub(tr.since) >= b.stallLimit() }
	return proves(w.here) && (proves(w.there) || !b.othersMatter()) && (b.plan.StallFactor == 0 || w.signs >= signsToLearn)
}

// othersMatter reports whether a sign of life could come from another node.
func (b *Batch) othersMatter() bool { return len(b.watch.found) != 1 && len(b.plan.ProgressFiles) == 0 }

func (b *Batch) surveyed(e Visited) {
	w := &b.watch
	if e.Err == nil {
		w.found = e.Survey
		b.bareKilled(BareKilled{Count: e.Survey.Kills(), Supervisor: e.Survey.Supervisor()})
	}
	switch {
	case b.phase != running:
	case e.Err != nil || b.excused(e.Survey.Supervisor()): // the job may be waiting for the controller too
		w.restart(b.now)
	case b.othersMatter() && len(e.Survey.With(survey.NoGuard)) > 0: // what runs there cannot be seen
		w.restart(b.now)
	case b.othersMatter() && w.there.see(b.now, e.Survey.Activity(b.plan.Job.Node)):
		w.sign(b.now)
	case b.isSilentAt(w.visited):
		b.stalled()
		return
	}
	watchStates.move(&w.state, watching)
}

func (b *Batch) stalled() {
	watchStates.move(&b.watch.state, reporting)
	if b.plan.StackCommand == "" {
		b.reportStall(nil)
		return
	}
	b.do(Visit{survey.Request{Purpose: survey.Stacks, PIDs: b.watch.found.Samples()}})
}

func (b *Batch) reportStall(stacks survey.Survey) {
	w := &b.watch
	if b.phase != running {
		return
	}
	silence := w.visited.Sub(w.quiet).Truncate(time.Second)
	e := record.Event{
		Kind: record.Stalled, Silence: int(silence / time.Second), Suspects: w.found.Suspects(), Details: w.found.Report(stacks),
		Text: "no sign of life for " + settings.FormatDuration(silence) + "; ",
	}
	if w.noFiles {
		e.Text = "no file has matched progress-files (" + survey.List(b.plan.ProgressFiles) + ") for " + settings.FormatDuration(silence) + "; "
		e.Advice = "if it was at work, check that progress-files names what it writes, from the directory in which the job starts"
	} else if len(b.plan.ProgressFiles) > 0 {
		e.Text = "no change to progress-files for " + settings.FormatDuration(silence) + "; "
	}
	switch {
	case b.plan.OnStall == settings.Warn:
		e.Text += "the job goes on"
	case !b.plan.Acts() && !b.plan.Job.OwnStall: // a policy's stall-timeout alone only warns
		e.Would, e.Text = record.Stall, e.Text+wouldStop+", given on-stall="+string(b.plan.OnStall)
	case !b.plan.Acts():
		e.Would, e.Text = record.Stall, e.Text+wouldStop
	case w.afterKill:
		b.triaged(Triaged{Fate: oom.Hung})
		return
	default:
		e.Cause, e.Text = record.Stall, e.Text+b.consequence(record.Stall)
		b.stop(e)
		return
	}
	b.do(Say{Event: e})
	if w.warnings++; w.warnings < maxWarnings {
		// The report is no sign of life, so all is looked at afresh.
		watchStates.move(&w.state, warned)
		w.output, w.here, w.there = trace{}, trace{}, trace{}
		b.lookLater()
	}
}
