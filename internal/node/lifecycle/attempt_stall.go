package lifecycle

import (
	"xbatch/internal/node/lifecycle/action"
	"xbatch/internal/node/lifecycle/event"
	"xbatch/internal/node/oom"
	"xbatch/internal/record"
	"xbatch/internal/record/news"
	"xbatch/internal/settings"
	"xbatch/internal/survey"
)

// watchForStall hands an event to the stall watch, and acts on what that finds.
func (a *Attempt) watchForStall(e event.Event) {
	if a.phase != running {
		return
	}
	found := a.watch.Step(a.now, e, a.save.IsUnderWay() || a.slurm.intention != letsRun)
	switch {
	case found == nil:
	case a.plan.OnStall == settings.Warn:
		found.News.Sequel = news.GoesOn
		a.say(found.News)
		a.watch.GoOn(a.now)
	case found.AfterKill:
		a.triaged(event.Triaged{Fate: oom.Hung})
	default:
		found.News.Sequel = a.sequel(record.Stall)
		a.stopped, a.look.standOut = a.now.Add(-found.News.Silence), found.News.Suspects
		if a.plan.ReviewsStalls() {
			a.do(action.Appraise{})
		}
		a.stop(record.Stall, found.News)
		a.abandon(found.News.Found.With(survey.NoAnswer))
	}
}
