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
	}
	return t.excuse() == 0
}

// excuse is the signal from outside to which the task's end can be put down, if there is one.
func (t *Task) excuse() syscall.Signal {
	for _, sig := range []syscall.Signal{syscall.SIGTERM, syscall.SIGINT, signalOf(t.status())} {
		if t.received.Has(sig) {
			return sig
		}
	}
	if t.now.Sub(t.last.time) < echoTime {
		return t.last.signal
	}
	return 0
}

func (t *Task) stopsOnFailure() bool { return t.plan.StopsOnFailure() && !t.plan.Step.AfterKill }

func (t *Task) failure(sequel news.Sequel) news.TaskFailed {
	return news.TaskFailed{Status: t.status(), Node: t.node, Rank: t.where.Rank, Sequel: sequel}
}

func (t *Task) checkFailure() {
	switch {
	case !t.status().OK() && t.excuse() != 0 && t.plan.Job.ComesBack && !t.plan.Step.HasTimedOut(t.now.Sub(t.began)):
		t.do(action.Excuse{Signal: t.excuse()})
		return
	case !t.hasFailed():
		return
	case !t.stopsOnFailure():
		t.do(action.Note{News: t.failure(news.Untold)})
		return
	case t.plan.Supervised() && t.plan.Step.Try == "":
		failure := t.failure(news.Untold)
		failure.IsCause = true
		t.do(action.Note{News: failure})
	default:
		t.sayOnce("failure", t.failure(news.StepStops))
	}
	t.report(wire.StepFailed)
	t.abortAs(unconfirmedAbort, record.Failure, t.status()) // srun must not return before the batch guard knows
}
