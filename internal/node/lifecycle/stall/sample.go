package stall

import (
	"time"

	"xbatch/internal/node/lifecycle/action"
	"xbatch/internal/node/lifecycle/event"
	"xbatch/internal/record/news"
	"xbatch/internal/survey"
)

func (w *Watch) sampled(now time.Time, e event.Sampled, isExcused bool) {
	switch {
	case w.state == reporting:
	case e.IsBaseline:
		w.takeBaseline(now, e)
	default:
		w.sample, w.place = e, e.Lines.To
		w.weigh(now, e, isExcused)
		w.sampleLater(now)
	}
}

func (w *Watch) takeBaseline(now time.Time, e event.Sampled) {
	w.place = e.Lines.To
	w.output.take(now, e.Output)
	if len(w.plan.ProgressFiles) > 0 && e.Output == 0 { // their first change may be missed
		w.output = gauge{}
		w.reach(stirring)
	}
}

// hasOutput reports whether the log or progress-files have changed, other than by a monitor or a daemon.
func (w *Watch) hasOutput(now time.Time, e event.Sampled) bool {
	isFirst := w.output.since.IsZero()
	hasChanged := w.output.take(now, e.Output)
	if !hasChanged && !isFirst {
		return false
	}
	hasPrinted := w.printed.take(now, e.Printed)
	return hasChanged && (hasPrinted || !e.SharesLog)
}

func (w *Watch) weigh(now time.Time, e event.Sampled, isExcused bool) {
	hasSeenProcesses := e.Output == w.output.reading || e.SharesLog
	mayHaveMissedLine := !e.Lines.Matched && e.Lines.Err != nil
	if w.toLog.take(mayHaveMissedLine) {
		w.out.Say(news.LogUnread{Err: e.Lines.Err})
	}
	switch {
	case w.hasOutput(now, e) || e.Lines.Matched || w.stage != started && e.HasWritten:
		w.sign(now, started)
		w.Restart(now)
		if w.plan.DefinesProgress() { // its processes do not count, so the silence is proven from here
			w.here.take(now, e.Activity)
		}
	case mayHaveMissedLine:
		if e.Lines.To != e.Lines.From { // otherwise it is yet to be tried
			w.reach(stirring)
		}
		w.Restart(now)
	case !hasSeenProcesses: // it was the first sample
	case isExcused || w.waitsForWork(e.Supervisor):
		w.Restart(now)
	case w.here.take(now, e.Activity+w.daemonsHere.take(e.Toil)):
		w.sign(now, w.shownByReading(now))
		w.there = gauge{}
	case w.state == watching && w.visitIsDue(now):
		w.state, w.visited = visiting, now
		w.visits++
		w.out.Do(action.Visit{Request: survey.Request{Purpose: survey.Watch}})
	}
}
