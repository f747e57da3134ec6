package lifecycle

import (
	"errors"
	"fmt"
	"time"

	"xbatch/internal/proc"
	"xbatch/internal/record"
	"xbatch/internal/settings"
	"xbatch/internal/slurm"
)

// patience is how long a job that wants a requeue waits for the controller.
const patience = 5 * time.Minute

// launch is how the steps of a restarted job fared.
type launch struct {
	any, failed bool
	lost        bool // the controller stayed away, so the script is stopped
}

// fate is the progress of deciding what becomes of the job.
type fate struct {
	since      time.Time
	inspecting bool
	// requeuing is set from our request on, unless that fails. inFlight lasts until its reply.
	requeuing, inFlight bool
	announced, gaveUp   bool
	// update goes with the requeue. It is worked out once, since it may have been applied unseen.
	update string
	// returning means that Slurm has shown the job as requeued.
	returning bool
}

func (b *Batch) stepEnded(e StepEnded) {
	if b.launch.any = b.launch.any || e.Launched; b.launch.any || b.launch.lost || !b.plan.Acts() {
		return
	}
	// What fails at once may be the script's own mistake, which a second requeue will not mend.
	if b.past.Attempt > 1 && b.mayRequeue() && (e.Away || b.past.LastCause != record.Launch) {
		b.launch.failed, b.launch.lost = true, e.Away
		b.say(record.LaunchFailed, record.Launch, "the first step of this attempt could not be launched")
	}
}

func (b *Batch) mayRequeue() bool {
	return !b.plan.Job.NoRequeue && b.past.Requeues < b.plan.MaxRestarts
}

// unfinished reports whether the script stopped for a checkpoint, ours or its own.
func (b *Batch) unfinished() bool {
	return b.save.saved() || b.save.trap || b.plan.Checkpoints() && b.status == proc.Status{Code: ExitSaved}
}

// outcome is the job's status. Unfinished work never exits 0.
func (b *Batch) outcome() proc.Status {
	switch {
	case b.oom.killed:
		return proc.Status{Code: ExitOOM}
	case b.unfinished() || b.fate.requeuing || b.fate.announced && (b.final || b.doubt) || b.wish() != "":
		return proc.Status{Code: ExitSaved}
	}
	return b.status
}

// wish is why the job should come back, or "".
func (b *Batch) wish() record.Cause {
	switch {
	case b.oom.killed && b.plan.OnOOM == settings.Retry:
		return record.Memory
	case b.oom.killed:
		return ""
	case b.launch.lost || b.launch.failed && !b.launch.any && !b.status.OK():
		return record.Launch
	case !b.unfinished():
		return ""
	case !b.grace.IsZero():
		return record.Preemption
	case b.plan.OnTimeout != settings.Requeue:
		return ""
	case b.save.cause == "":
		return record.Requested
	}
	return record.Timeout
}

func (b *Batch) cleared(e Cleared) {
	b.reportKills(e, "", "")
	b.phase, b.fate.since = concluding, b.now
	switch {
	case b.fate.inFlight:
	case b.final || b.fate.requeuing:
		b.exit(b.outcome())
	case b.wish() != "" || b.plan.OnPreempt == settings.Continue || b.mayRerun():
		// The job may have been cancelled, preempted or requeued by itself in the meantime.
		b.ask(question{})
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
	// A script that failed, or whose steps got the TERM, may well have been cut short.
	return b.outcome().OK() && !b.exposed
}

// decide follows the question whether the job still runs, which it does unless err is set.
func (b *Batch) decide(err error) {
	switch wish := b.wish(); {
	case b.pending.asked || b.fate.inspecting || b.fate.requeuing:
	case err != nil:
		b.tryAgain(err)
	case wish == record.Preemption || wish == "" && b.mayRerun() || wish == record.Memory && b.mayRequeue() && b.fate.update == "":
		b.fate.inspecting = true
		b.do(Inspect{Memory: wish == record.Memory})
	case wish != "":
		b.requeue(wish)
	default:
		b.conclude()
	}
}

func (b *Batch) tryAgain(err error) {
	switch {
	case b.wish() == "" && !b.mayRerun():
		b.conclude()
	case errors.Is(err, slurm.ErrAway) && b.now.Sub(b.fate.since) < patience:
		b.do(SetTimer{Clock, 2 * time.Second})
	case b.wish() == "":
		b.conclude()
	default:
		b.giveUp(err.Error(), "")
	}
}

func (b *Batch) inspected(e Inspected) {
	b.fate.inspecting = false
	slurmDecides := e.Preemption.Release >= slurm.MarksGrace
	returns := e.Preemption.Requeues && !b.plan.Job.NoRequeue
	b.exposed = b.exposed || e.Preemption.StepFailed // the script may have called the real srun
	switch wish := b.wish(); {
	case e.Err != nil:
		b.tryAgain(e.Err)
	case wish == record.Memory:
		b.retry(e.Memory)
	case wish == "" && slurmDecides && returns && b.mayRerun():
		status := b.outcome().Number()
		b.do(Finish{record.Event{
			Kind: record.Finished, Cause: record.Preemption, Status: status,
			Text: fmt.Sprintf("the script has ended with status %d; Slurm will requeue the job for having been preempted, but it will not run again", status),
		}})
		b.exit(b.outcome())
	case wish == "":
		b.conclude()
	case slurmDecides || !returns:
		// From 24.05 a requeue of ours would be followed by one of Slurm's.
		next := "this preemption does not requeue the job, so submit it again to resume"
		if returns {
			next = "Slurm requeues the job"
		}
		b.say(record.Yielded, record.Preemption, "the work is saved and the nodes go back early; "+next)
		b.exit(b.outcome())
	case b.mayRequeue():
		b.requeue(record.Preemption)
	default:
		b.say(record.Noted, "", "the work is saved, but max-restarts allows no requeue of ours; Slurm requeues the job when the grace time ends")
	}
}

func (b *Batch) retry(m slurm.Memory) {
	size, allows, bound := min(2*m.Size, m.Ceiling), "its nodes and partition allow", record.Bound("")
	if most := int(b.plan.MaxMem) / m.Units; most <= size {
		size, allows, bound = most, "max-mem allows", record.MaxMem
	}
	if size <= m.Size {
		b.giveUp(fmt.Sprintf("it has %s, and %s no more", settings.Megabytes(m.Size*m.Units), allows), bound)
		return
	}
	b.memory.Request, b.fate.update = settings.Megabytes(size), fmt.Sprintf("%s=%d", m.Field, size)
	b.requeue(record.Memory)
}

func (b *Batch) requeue(cause record.Cause) {
	switch {
	case b.fate.requeuing:
		return
	case b.fate.gaveUp:
		b.giveUp("", "")
		return
	case b.plan.Job.NoRequeue:
		b.giveUp("it was submitted with --no-requeue", "")
		return
	case !b.mayRequeue():
		b.giveUp(fmt.Sprintf("it has reached max-restarts (%d)", b.plan.MaxRestarts), record.MaxRestarts)
		return
	}
	if !b.fate.announced { // first, because Slurm may kill us before it replies
		text := fmt.Sprintf("requeuing the job because %s (restart %d of at most %d)", cause.Phrase(), b.past.Requeues+1, b.plan.MaxRestarts)
		if b.fate.update != "" {
			text += fmt.Sprintf(", with %s=%s", b.memory.Option, b.memory.Request)
		}
		b.say(record.Requeued, cause, text)
	}
	b.fate.requeuing, b.fate.inFlight, b.fate.announced = true, true, true
	b.do(Requeue{b.fate.update})
}

func (b *Batch) requeued(err error) {
	b.fate.inFlight, b.fate.requeuing = false, err == nil
	switch {
	case err == nil || b.final:
		if b.phase == concluding {
			b.leave()
		}
	case errors.Is(err, slurm.ErrAway) && (b.phase != concluding || b.now.Sub(b.fate.since) < patience):
		// It may have been carried out. The next answer shows that, before we ask again.
		b.do(SetTimer{Clock, 2 * time.Second})
	default:
		b.giveUp(err.Error(), "")
	}
}

// leave ends a job that Slurm is ending or requeuing.
func (b *Batch) leave() {
	// A requeue that got no reply may have been carried out after its update was refused.
	if b.fate.returning && !b.fate.requeuing && b.fate.update != "" {
		b.do(Update{b.fate.update})
	}
	b.exit(b.outcome())
}

// giveUp forgoes a requeue. bound is the setting that stands in the way, if one does.
func (b *Batch) giveUp(why string, bound record.Bound) {
	if !b.fate.gaveUp {
		b.fate.gaveUp = true
		b.do(Say{Event: record.Event{Kind: record.GaveUp, Cause: b.wish(), Bound: bound, Text: "the job is not requeued: " + why}})
	}
	if b.phase != concluding {
		return
	}
	if b.past.Marked && b.mayRerun() {
		b.do(Finish{record.Event{Kind: record.Finished, Cause: record.Preemption, Status: b.outcome().Number(), Text: "if Slurm requeues the job for its earlier preemption, it will not run again"}})
	}
	b.exit(b.outcome())
}

// conclude ends a job that is not coming back.
func (b *Batch) conclude() {
	if b.unfinished() && !b.oom.killed && b.save.cause != "" {
		b.say(record.Checkpointed, b.save.cause, "the work is saved but not finished, so the job ends with status 85; submit it again to resume")
	}
	b.exit(b.outcome())
}
