// Package stall proves that a job has shown no sign of life for as long as it may. It does no I/O.
package stall

import (
	"slices"
	"time"

	"xbatch/internal/node/lifecycle/action"
	"xbatch/internal/node/lifecycle/event"
	"xbatch/internal/plan"
	"xbatch/internal/record/news"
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

// state is how far a Watch is with a silence.
type state uint8

const (
	off state = iota
	watching
	visiting
	reporting // the job has stalled, and stack-command runs
	warned    // it goes on, and the next silence is awaited
)

// Watch is the stall watch of one attempt. It is given events only while the script runs.
type Watch struct {
	plan  plan.Plan
	out   *action.List
	state state
	stage stage
	// output follows the log or progress-files, here this node's processes, and there all others.
	output, here, there       gauge
	daemonsHere, daemonsThere daemonSigns
	// printed follows what all but the monitors have written to the log, as of its last growth.
	printed gauge
	// place is how far progress-pattern has been tried.
	place action.LogPlace
	// began is when the attempt did, and quiet when the present silence has, as far as is known.
	began, quiet time.Time
	// due is when the next sample should come, and visited when the last visit began.
	due, visited time.Time
	longest      time.Duration

	signs, visits, warnings int
	toNodes, toLog          blindness
	// sample and found are the last sample, and what the last visit found.
	sample event.Sampled
	found  survey.Survey
}

// Finding is a stall. Its News still needs a Sequel.
type Finding struct {
	News news.Stall
	// AfterKill means that the job may be waiting for the victim of a kill.
	AfterKill bool
}

// New returns a Watch that adds its actions to out.
func New(p plan.Plan, out *action.List) *Watch { return &Watch{plan: p, out: out} }

// Start begins to watch, if the job has a timeout for that. It comes just before the script's launch.
func (w *Watch) Start(now time.Time) {
	if !w.plan.Watches() {
		return
	}
	w.state, w.began = watching, now
	if w.plan.StartupTimeout == 0 {
		w.stage = started
	}
	if w.plan.DefinesProgress() {
		w.out.Do(action.Sample{IsBaseline: true})
	}
	w.Restart(now)
	w.sampleLater(now)
}

// Restart forgets a silence that proves nothing.
func (w *Watch) Restart(now time.Time) { w.quiet, w.here, w.there = now, gauge{}, gauge{} }

// Step takes the Rang of its timer, Sampled and Visited. isExcused means that the job has a reason to be silent.
func (w *Watch) Step(now time.Time, e event.Event, isExcused bool) *Finding {
	if w.state == off {
		return nil
	}
	switch e := e.(type) {
	case event.Rang:
		w.takeSample(now)
	case event.Sampled:
		w.sampled(now, e, isExcused)
	case event.Visited:
		if e.Purpose == survey.Stacks {
			return w.finding(e.Survey)
		}
		return w.surveyed(now, e, isExcused)
	}
	return nil
}

// GoOn watches for the next stall of a job that this one has not stopped.
func (w *Watch) GoOn(now time.Time) {
	w.warnings++
	if w.warnings < maxWarnings {
		w.state = warned
		w.output, w.here, w.there = gauge{}, gauge{}, gauge{} // the report is no sign of life
		w.sampleLater(now)
	}
}

func (w *Watch) limit() time.Duration {
	return max(w.timeout(), time.Duration(w.plan.StallFactor*float64(w.longest)))
}

func (w *Watch) interval() time.Duration {
	return min(max(w.timeout()/20, 100*time.Millisecond), 30*time.Second)
}

func (w *Watch) sampleLater(now time.Time) {
	pause := w.interval()
	if left := w.here.since.Add(w.limit()).Sub(now); left > 0 { // one falls on the moment that decides
		pause = min(pause, left)
	}
	w.due = now.Add(pause)
	w.out.Do(action.SetTimer{Timer: action.Watch, After: pause})
}

func (w *Watch) takeSample(now time.Time) {
	if w.state == reporting {
		return
	}
	if now.Sub(w.due) > w.interval()+2*time.Second { // we have been frozen, with the job
		w.Restart(now)
	}
	w.out.Do(action.Sample{Output: w.output.reading, From: w.place})
}

// sign takes a sign of life, which shows that the attempt has got to that stage.
func (w *Watch) sign(now time.Time, shown stage) {
	w.signs++
	w.longest = max(w.longest, now.Sub(w.quiet))
	w.quiet = now
	if w.state == warned {
		w.state = watching
	}
	w.reach(shown)
}

// waitsForWork reports whether a supervisor excuses the job.
func (w *Watch) waitsForWork(supervisor string) bool { return supervisor != "" && !w.plan.Job.OwnStall }

func (w *Watch) visitIsDue(now time.Time) bool {
	first := w.limit() / 5
	pause := first << min(w.visits/visitsAtOnePace, 10)
	waited := now.Sub(w.visited)
	if w.isSilentAt(now) && !w.isSilentAt(w.visited) { // this one decides
		return waited >= pause-first
	}
	return now.Sub(w.quiet) >= first && waited >= pause
}

// isSilentAt reports whether a visit at that time, which finds nothing new, proves a stall.
func (w *Watch) isSilentAt(t time.Time) bool {
	proves := func(g gauge) bool { return !g.since.IsZero() && t.Sub(g.since) >= w.limit() }
	knowsRhythm := w.plan.StallFactor == 0 || w.stage == starting || w.signs >= signsToLearn
	return knowsRhythm && proves(w.here) && (proves(w.there) || !w.othersMatter())
}

// othersMatter reports whether a sign of life could come from another node.
func (w *Watch) othersMatter() bool { return len(w.found) != 1 && !w.plan.DefinesProgress() }

func (w *Watch) surveyed(now time.Time, e event.Visited, isExcused bool) *Finding {
	w.state = watching
	if e.Err == nil {
		w.found = e.Survey
	}
	switch {
	case w.isBlind(e): // the job may be waiting for the controller too
		w.Restart(now)
	case isExcused || w.waitsForWork(e.Survey.Supervisor()) || isPaused(e.Survey):
		w.Restart(now)
	case w.othersMatter() && w.sample.StepRuns && len(e.Survey.With(survey.NoAnswer)) > 0:
		// Tasks work on without their slurmd. If that stays away, Slurm sees to the job.
		w.Restart(now)
	case w.stage != started && !w.plan.DefinesProgress() && e.Survey.HasWritten(w.plan.Job.Node):
		w.sign(now, started)
		w.Restart(now)
	case w.othersMatter() && w.there.take(now, w.activityThere(e.Survey)):
		w.sign(now, w.shownByReading(now))
	case w.isSilentAt(w.visited):
		return w.stalled()
	}
	return nil
}

func (w *Watch) activityThere(s survey.Survey) uint64 {
	own := w.plan.Job.Node
	return s.Activity(own) + w.daemonsThere.take(s.Toil(own))
}

// isBlind reports whether a visit has failed to see what runs, and says so once if that goes on.
func (w *Watch) isBlind(e event.Visited) bool {
	unseen := e.Survey.With(survey.NoGuard)
	isBlind := e.Err != nil || len(unseen) > 0 && w.othersMatter()
	if w.toNodes.take(isBlind) {
		w.out.Say(news.WatchBlind{Err: e.Err, Nodes: unseen})
	}
	return isBlind
}

// isPaused reports whether somebody has sent the job's work STOP. One stopped rank among others is a fault.
func isPaused(s survey.Survey) bool {
	goesOn := func(g survey.Group) bool { return g.Ranked && g.State != survey.Stopped }
	return s.Stopped() > 0 && !slices.ContainsFunc(s.Groups(), goesOn)
}

func (w *Watch) stalled() *Finding {
	w.state = reporting
	if w.plan.StackCommand == "" {
		return w.finding(nil)
	}
	w.out.Do(action.Visit{Request: survey.Request{Purpose: survey.Stacks, PIDs: w.found.Samples()}})
	return nil
}

func (w *Watch) finding(stacks survey.Survey) *Finding {
	stall := news.Stall{Silence: w.visited.Sub(w.quiet), Found: w.found, Stacks: stacks}
	stall.Suspects = w.found.Suspects()
	stall.Files, stall.NoneMatch = w.plan.ProgressFiles, w.sample.NoFiles
	stall.Pattern = w.plan.ProgressPattern
	stall.AtStart = w.stage != started && w.timeout() == w.plan.StartupTimeout
	return &Finding{News: stall, AfterKill: w.sample.AfterKill}
}
