package lifecycle

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"xbatch/internal/job"
	"xbatch/internal/node/wire"
	"xbatch/internal/record"
	"xbatch/internal/settings"
)

// maxWait is how long a job that should come back waits for the controller.
const maxWait = 5 * time.Minute

// unfinished reports whether the script stopped for a checkpoint, ours or its own.
func (b *Batch) unfinished() bool {
	return b.done == notDone || b.cutByGrace || b.save.cutShort() || b.save.asked&byTrap != 0 || b.plan.Checkpoints() && b.status == job.Status{Code: wire.ExitSaved}
}

// cause is why the guard counts the attempt as unfinished, or "" if the script has run its course.
func (b *Batch) cause() record.Cause {
	switch {
	case b.stoppedFor != "":
		return b.stoppedFor
	case b.launch == lost || b.launch == refused && !b.status.OK():
		return record.Launch
	case !b.failure.OK() && b.grace.IsZero(): // otherwise a preemption has killed its steps
		return record.Failure
	case !b.unfinished():
		return ""
	case !b.grace.IsZero():
		return record.Preemption
	}
	if b.save.state == unsaved && isManual(b.save.cause) { // that order came to nothing
		return record.Requested
	}
	return cmp.Or(b.save.cause, record.Requested)
}

// comesBack reports whether the settings want a requeue for that cause.
func (b *Batch) comesBack(cause record.Cause) bool {
	return cause != "" && ruleFor(cause).requeue.applies(b.plan.Settings)
}

// outcome is the job's status. Unfinished work never exits 0.
func (b *Batch) outcome() job.Status {
	switch cause := b.cause(); {
	case cause != "":
		return b.statusFor(cause)
	case b.requeue.isOrdered() || b.requeue.requests > 0 && b.slurm != letsRun:
		return job.Status{Code: wire.ExitSaved}
	}
	return b.status
}

func (b *Batch) statusFor(cause record.Cause) job.Status {
	if status := ruleFor(cause).status; status != ownStatus {
		return job.Status{Code: status}
	}
	return b.failure
}

func (b *Batch) cleared(e Cleared) {
	b.reportKills(e, "", "")
	phases.move(&b.phase, deciding)
	b.requeue.since = b.now
	switch {
	case b.slurm.isEnding() || b.requeue.isOrdered():
		b.leave()
	case b.comesBack(b.cause()) || b.plan.OnPreempt == settings.Continue || b.mayRerun():
		// The job may have been cancelled, preempted or requeued by itself in the meantime.
		b.ask(toKnow)
	default:
		b.conclude()
	}
}

// mayRerun reports whether Slurm could take a job that has ended by itself for a preempted one.
func (b *Batch) mayRerun() bool {
	if b.plan.OnPreempt == settings.Stop || b.plan.Job.NoRequeue {
		return false
	}
	if b.grace.IsZero() {
		return b.past.Marked
	}
	return b.outcome().OK() // a script that failed may well have been cut short
}

// decide follows the question whether the job still runs, which it does unless err is set.
func (b *Batch) decide(err error) {
	cause := b.cause()
	switch back := b.comesBack(cause); {
	case b.asking.asked != 0 || b.requeue.state == inspecting || b.requeue.isOrdered():
	case err != nil:
		b.decideLater(err)
	case cause == record.Preemption || !back && b.mayRerun():
		b.inspect(Inspect{About: AboutPreemption})
	case back:
		if cause == record.Failure && b.stoppedFor == "" {
			b.blameScript()
		}
		b.comeBack(cause)
	default:
		b.conclude()
	}
}

func (b *Batch) inspect(a Inspect) {
	requeueStates.move(&b.requeue.state, inspecting)
	b.do(a)
}

func (b *Batch) decideLater(err error) {
	switch back := b.comesBack(b.cause()); {
	case errors.Is(err, job.ErrAway) && b.now.Sub(b.requeue.since) < maxWait && (back || b.mayRerun()):
		b.do(SetTimer{Retry, 2 * time.Second})
	case b.cause() == record.Preemption:
		b.stay("it cannot be found out whether the job would come back (" + err.Error() + ")")
	case back:
		b.giveUp(err.Error(), "")
	default:
		b.conclude()
	}
}

func (b *Batch) inspected(e Inspected) {
	if requeueStates.move(&b.requeue.state, noRequeue); b.phase == checking {
		b.avoidUnhealthy(e)
		return
	}
	if e.About == AboutTime {
		b.lengthen(e)
		return
	}
	// A script without the gate may have called the real srun. Slurm keeps such a failure across
	// requeues, so only in a first attempt is it this one's.
	stepFailed := e.Preemption.StepFailed && b.past.Attempt == 1
	slurmDecides := e.Preemption.Release >= job.MarksGrace
	returns := e.Preemption.Requeues && !b.plan.Job.NoRequeue
	switch cause := b.cause(); {
	case e.Err != nil:
		b.decideLater(e.Err)
	case cause == record.Preemption:
		b.yield(slurmDecides, returns)
	case b.comesBack(cause) && ruleFor(cause).change == moreMemory:
		b.retry(e.Memory)
	case b.comesBack(cause) && ruleFor(cause).change == otherNodes:
		b.leaveOut(e.Exclusion)
	case b.comesBack(cause):
		b.requestRequeue(cause)
	case slurmDecides && returns && b.mayRerun() && !stepFailed:
		b.finish(record.Preemption, fmt.Sprintf("the script has ended with status %d; Slurm will requeue the job for having been preempted, but it will not run again", b.outcome().Number()))
		b.exit(b.outcome())
	default:
		b.conclude()
	}
}

// yield ends a preempted job before its grace time does.
func (b *Batch) yield(slurmDecides, returns bool) {
	switch {
	case slurmDecides || !returns:
		// From 24.05 a requeue of ours would be followed by one of Slurm's.
		next := "this preemption does not requeue the job, so submit it again to resume"
		if returns {
			next = "Slurm requeues the job"
		}
		b.reportSave(record.Yielded, record.Preemption, "the nodes go back early, and "+next)
		b.exit(b.outcome())
	case b.mayRequeue(record.Preemption):
		b.requestRequeue(record.Preemption)
	default:
		b.stay("max-restarts allows no requeue of ours")
	}
}

// stay leaves a preempted job to Slurm, which decides its fate when the grace time ends.
func (b *Batch) stay(why string) {
	b.say(record.Noted, "", why+", so the job waits for Slurm to end its grace time")
}

// reportSave says what is known of a checkpoint, and then what follows. That programs have ended is
// all that a guard can see of a save.
func (b *Batch) reportSave(kind record.Kind, cause record.Cause, next string) {
	e := record.Event{Kind: kind, Cause: cause}
	switch worst := b.save.progress.Worst; {
	case b.save.asked&^byTerm == 0 && !b.cutByGrace && !b.save.cutShort():
		e.Text = "the script says that its work is unfinished"
	case b.save.asked&^byTerm == 0:
		e.Text, e.Status = "the work is unfinished", wire.ExitTerminated
	case b.save.failed():
		e.Text, e.Status = "a program that was asked to save has ended with "+worst.String()+", so the save may have failed", worst.Number()
	default:
		e.Text = "the programs that were asked to save have ended"
	}
	e.Text += "; " + next
	b.do(Say{Event: e})
}

// finish makes a further attempt exit at once, with the status of this one.
func (b *Batch) finish(cause record.Cause, text string) {
	b.do(Finish{record.Event{Kind: record.Finished, Cause: cause, Status: b.outcome().Number(), Text: text}})
}

// conclude ends a job that is not coming back.
func (b *Batch) conclude() {
	if b.unfinished() && b.stoppedFor == "" && b.save.state != noSave {
		b.reportSave(record.Checkpointed, b.save.cause, "the job ends with status 85, so submit it again to resume")
	}
	b.exit(b.outcome())
}

// IsRequeued reports whether the job is on its way back into the queue, as far as is known.
func (b Batch) IsRequeued() bool {
	return b.slurm == returning || b.requeue.isOrdered() || b.cause() == record.Preemption
}
