package lifecycle

import (
	"fmt"

	"xbatch/internal/job"
	"xbatch/internal/record"
)

// mayFail reports whether what fails now has done so by itself, and not for a stop or a checkpoint.
func (b *Batch) mayFail() bool {
	return b.plan.Acts() && b.stoppedFor == "" && b.slurm == letsRun && b.grace.IsZero() && b.save.asked == 0 && !b.isLeaving()
}

// traceFailure takes a task's report, which it sends only if its own on-failure says to stop. The
// task waits for the Halt, so its srun cannot return meanwhile.
func (b *Batch) traceFailure() {
	if b.mayFail() {
		b.do(Trace{})
	}
}

func (b *Batch) taskFailed(failure record.Event) {
	if !b.mayFail() {
		return
	}
	if b.now.Sub(b.kill.stepLost) < echoTime { // it has most likely given up on the victim
		b.stopForStep()
		return
	}
	e := record.Event{Kind: record.Failed, Cause: record.Failure, Status: 1, Text: "a task has failed, and could not record how"}
	if task := failure.Task; task != nil {
		e.Status, e.Signal, e.Suspects = max(failure.Status, 1), failure.Signal, []string{task.Node}
		e.Text = fmt.Sprintf("step %s, rank %d: %s", task.Step, task.Rank, failure.Text)
	}
	e.Text += "; " + b.consequence(record.Failure)
	b.failure = job.Status{Code: e.Status}
	b.stop(e)
}

// scriptFailed reports whether the script, which has just ended, has failed.
func (b *Batch) scriptFailed() bool {
	return !b.status.OK() && b.mayFail() && b.cause() == "" && !b.disturbed && !b.asking.any(forTerm|forStep)
}

// blameScript follows the answer that the job is neither ending nor preempted.
func (b *Batch) blameScript() {
	b.stoppedFor, b.suspects = record.Failure, []string{b.plan.Job.Node}
	b.do(Say{Event: record.Event{
		Kind: record.Failed, Cause: record.Failure, Status: b.status.Number(), Signal: int(b.status.Signal), Suspects: b.suspects,
		Text: "the script has ended with " + b.status.String() + " on " + b.plan.Job.Node,
	}})
}
