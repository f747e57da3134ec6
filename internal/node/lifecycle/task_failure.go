package lifecycle

import (
	"fmt"
	"syscall"

	"xbatch/internal/node/wire"
	"xbatch/internal/record"
)

// hasFailed reports whether a task that has just ended did so badly, and by itself.
func (t *Task) hasFailed() bool {
	status := t.end.Status
	switch {
	case status.OK() || t.isDaemon() || t.kills > 0 || t.save.wasTold():
		return false
	case status.Code == wire.ExitSaved && t.plan.Checkpoints():
		return false
	}
	// A shell passes the signal that killed its command on as a status.
	return !t.received.Has(syscall.SIGTERM) && !t.received.Has(syscall.SIGINT) && !t.received.Has(syscall.Signal(status.Number()-128))
}

func (t *Task) checkFailure() {
	if !t.hasFailed() {
		return
	}
	status := t.end.Status
	e := record.Event{
		Kind: record.TaskFailed, Status: status.Number(), Signal: int(status.Signal),
		Text: "the task has ended with " + status.String() + " on " + t.where.Node,
	}
	line := func(consequence string) Say {
		said := e
		said.Text = fmt.Sprintf("rank %d has ended with %s on %s; %s", t.where.Rank, status, t.where.Node, consequence)
		return Say{said, "failure"}
	}
	switch {
	case !t.plan.StopsOnFailure() || t.plan.Step.AfterKill:
		t.do(Note{e})
		return
	case !t.plan.Acts():
		e.Would = record.Failure
		t.do(line(wouldStop))
		return
	case t.plan.Supervised():
		e.Cause = record.Failure
		t.do(Note{e})
	default:
		t.do(line("the step stops on every node"))
	}
	t.report(wire.StepFailed)
	t.abortAs(unconfirmedAbort, record.Failure, status) // srun must not return before the batch guard knows
}
