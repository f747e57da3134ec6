package lifecycle

import (
	"syscall"

	"xbatch/internal/node/lifecycle/action"
	"xbatch/internal/node/wire"
	"xbatch/internal/record"
	"xbatch/internal/record/news"
)

// hasFailed reports whether a task that has just ended did so badly, and by itself.
func (t *Task) hasFailed() bool {
	status := t.status()
	switch {
	case status.OK() || t.isDaemon() || t.kills.count > 0 || is(t.save.state, asked, unreported):
		return false
	case status.Code == wire.ExitSaved && (t.plan.Checkpoints() || t.save.wasAsked()):
		return false
	case t.received.Has(syscall.SIGTERM) || t.received.Has(syscall.SIGINT) || t.received.Has(signalOf(status)):
		return false
	}
	return t.now.Sub(t.disturbed) >= echoTime
}

func (t *Task) stopsOnFailure() bool { return t.plan.StopsOnFailure() && !t.plan.Step.AfterKill }

func (t *Task) failure(sequel news.Sequel) news.TaskFailed {
	return news.TaskFailed{Status: t.status(), Node: t.node, Rank: t.where.Rank, Sequel: sequel}
}

func (t *Task) checkFailure() {
	switch {
	case !t.hasFailed():
		return
	case !t.stopsOnFailure():
		t.do(action.Note{News: t.failure(news.Untold)})
		return
	case t.plan.Supervised():
		failure := t.failure(news.Untold)
		failure.IsCause = true
		t.do(action.Note{News: failure})
	default:
		t.sayOnce("failure", t.failure(news.StepStops))
	}
	t.report(wire.StepFailed)
	t.abortAs(unconfirmedAbort, record.Failure, t.status()) // srun must not return before the batch guard knows
}
