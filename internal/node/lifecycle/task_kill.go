package lifecycle

import (
	"xbatch/internal/job"
	"xbatch/internal/node/lifecycle/action"
	"xbatch/internal/node/lifecycle/event"
	"xbatch/internal/node/oom"
	"xbatch/internal/node/wire"
	"xbatch/internal/record"
	"xbatch/internal/record/news"
	"xbatch/internal/settings"
)

// Stance says how Triage is to treat a shell that could go on after a kill.
func (t *Task) Stance() oom.Stance {
	if t.plan.OnOOM == settings.Retry {
		return oom.Strict
	}
	return oom.Lenient
}

func (t *Task) oomKilled(e event.OOMKilled) {
	reaction := t.kills.reactionTo(e)
	switch {
	case t.abort != notAborted:
	case reaction == logsIt:
		t.kills.onlyLog(e, news.InThisStep, t.kills.passedOver(e))
	case t.isStopping():
		t.sayOnce("oom", t.kills.line(news.InThisStep, news.StepWasEnding))
	case reaction == triagesIt:
		if t.kills.count == 0 && t.plan.OnOOM == settings.Retry {
			t.report(wire.StepKilled)
		}
		t.kills.leaveToTriage(e)
	default:
		line := t.kills.line(news.InThisStep, news.StepStops)
		line.IsCause = true
		t.sayOnce("oom", line)
		t.report(wire.StepOOM)
		t.abortForKill()
	}
}

func (t *Task) triaged(e event.Triaged) {
	switch {
	case t.abort != notAborted:
	case e.Fate.EndsAll():
		t.loseStep(t.kills.triagedLine(e))
	default:
		t.kills.log("oom", t.kills.triagedLine(e))
	}
}

// checkKill deals with a task that has ended after a kill. Its peers would wait for it for ever.
func (t *Task) checkKill() {
	line := t.kills.line(news.InThisStep, news.LeftToCopy)
	switch {
	case !t.end.Killed || t.end.Status.OK():
	case t.plan.Script.CopiesFromScratch && t.Stance() == oom.Lenient:
		t.kills.log("lost", line)
		t.report(wire.StepLost)
	default:
		t.loseStep(line)
	}
}

// loseStep ends this step alone. The batch guard decides what that means for the job.
func (t *Task) loseStep(line news.OutOfMemory) {
	if t.isStopping() {
		return
	}
	line.Sequel, line.IsCause = news.StepStops, !t.plan.Supervised()
	t.sayOnce("lost", line)
	t.reports++
	t.do(action.Report{Signal: wire.StepLost, EndsStep: true})
	t.abortForKill()
}

// abortForKill waits for its receipt, since srun must not return before the batch guard knows.
func (t *Task) abortForKill() {
	t.abortAs(unconfirmedAbort, record.Memory, job.Status{Code: wire.ExitOOM})
}
