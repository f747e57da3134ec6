package lifecycle

import (
	"syscall"
	"time"

	"xbatch/internal/record"
	"xbatch/internal/settings"
	"xbatch/internal/slurm"
)

// reportTime is how long tasks have to say that they told a program.
const reportTime = 5 * time.Second

// save is a checkpoint.
type save struct {
	cause record.Cause // "" until one is asked for

	told, trap, stepTold, command bool // who was asked
	steps                         bool // steps were running
	awaiting                      bool // their reports
	timed                         bool // that wait
	progress                      Progressed

	thawed bool
}

func (s save) anybody() bool { return s.told || s.trap || s.stepTold || s.command }

// saved reports whether work has been cut short for the checkpoint. A checkpoint-command gives
// no way to tell, so whatever ends after it counts.
func (s save) saved() bool { return s.command || s.someEnded() }

func (s save) someEnded() bool {
	return s.progress.Ended > 0 || s.stepTold && s.progress.StepsEnded > 0
}

func (s save) busy() bool { return s.progress.Left > 0 || s.stepTold && s.progress.StepsLeft > 0 }

// holds reports whether the script must wait: for a program that is still saving, or to learn
// whether a step that has ended was told.
func (s save) holds() bool {
	return (s.saved() || s.trap) && s.busy() || s.awaiting && s.progress.StepsEnded > 0
}

func (s save) over() bool { return s.someEnded() && !s.busy() }

// limit is what is known of the job's time limit.
type limit struct {
	end     time.Time
	warning time.Duration
}

// Margin is how long before the limit a job with that warning is requeued at the latest. Slurm
// declines once the limit has struck.
func Margin(warning time.Duration) time.Duration { return min(10*time.Second, warning/3) }

func (b *Batch) watchesLimit() bool { return b.plan.Acts() && b.plan.OnTimeout != settings.Stop }

// watchLimit acts on a fresh end time. Slurm's warning comes up to a minute early and an
// administrator may move the limit, so every step is taken by our own clock, after asking.
func (b *Batch) watchLimit(s slurm.Status) {
	if b.grace.IsZero() { // a grace time pulls the end in
		b.limit = limit{s.End, b.plan.Warning(s.End.Sub(s.Start))}
	}
	if !b.watchesLimit() || b.phase != running || b.oom.killed {
		return
	}
	if b.limit.end.IsZero() {
		b.reprieve()
		return
	}
	if early := b.limit.end.Add(-b.limit.warning).Sub(b.now); early > time.Second {
		b.reprieve()
		b.do(SetTimer{Clock, early})
		return
	}
	b.warnOfLimit()
	switch left := b.limit.end.Sub(b.now) - Margin(b.limit.warning); {
	case left > 0:
		b.do(SetTimer{Clock, left})
	case b.plan.OnTimeout == settings.Requeue && b.grace.IsZero():
		b.requeue(record.Timeout)
	}
}

// reprieve forgets a warning that has cut nothing short. A trap may do so yet, since it waits for
// the script's foreground command.
func (b *Batch) reprieve() {
	if b.save.cause == record.Timeout && !b.save.saved() && !b.save.trap {
		b.save, b.fate.announced = save{}, b.fate.requeuing
		b.say(record.Noted, "", "the time limit was extended, so the job goes on")
		b.do(Thaw{})
	}
}

func (b *Batch) warnOfLimit() {
	if b.save.cause == "" {
		left := max(b.limit.end.Sub(b.now), 0).Round(time.Second)
		b.say(record.Warned, record.Timeout, "the time limit is "+settings.FormatDuration(left)+" away")
		b.checkpoint(record.Timeout)
	}
}

// unanswered asks again soon, but does not let a silent controller cost the checkpoint.
func (b *Batch) unanswered(q question) {
	if !b.plan.Acts() || !b.plan.Checkpoints() {
		return
	}
	if q.warning && b.limit.end.IsZero() {
		b.limit = limit{b.now.Add(b.plan.WarnBefore), b.plan.WarnBefore}
	}
	if b.watchesLimit() && b.phase == running && !b.limit.end.IsZero() && b.limit.end.Sub(b.now) <= b.limit.warning {
		b.warnOfLimit()
	}
	b.do(SetTimer{Clock, 5 * time.Second})
}

// beginGrace acts on a preemption. byWarning means that Slurm sent our --signal in place of its
// TERM to the steps, as it does with send_user_signal.
func (b *Batch) beginGrace(s slurm.Status, byWarning bool) {
	b.grace = s.Preempted
	b.say(record.Preempted, record.Preemption, graceLeft(s, b.now))
	switch {
	case b.phase != running || b.oom.killed:
	case b.plan.OnPreempt == settings.Checkpoint:
		b.checkpoint(record.Preemption)
	case b.plan.OnPreempt == settings.Stop && byWarning:
		b.do(SignalSteps{syscall.SIGTERM})
	}
}

func (b *Batch) checkpoint(cause record.Cause) {
	switch {
	case b.ended:
	case b.save.anybody() || b.save.awaiting: // nobody is asked twice
		b.save.cause = cause
	default:
		b.save = save{cause: cause, command: b.plan.CheckpointCommand != ""}
		b.do(Deliver{})
		if b.save.command {
			b.say(record.Checkpointed, cause, "running checkpoint-command: "+b.plan.CheckpointCommand)
			b.do(RunCommand{})
		}
	}
}

func (b *Batch) delivered(e Delivered) {
	b.save.told, b.save.trap, b.save.steps, b.save.awaiting = len(e.Told) > 0, e.Trap, e.Steps, e.Steps
	b.save.progress = Progressed{Left: len(e.Told)}
	told := e.Told
	if e.Trap {
		told = append([]string{"the script's trap"}, told...)
	}
	if len(told) > 0 {
		b.say(record.Checkpointed, b.save.cause, "sent "+settings.SignalName(b.plan.CheckpointSignal)+" to "+list(told))
	}
	b.warned = b.warned || b.save.anybody()
	if e.Steps {
		b.do(SignalSteps{Warning})
	} else {
		b.reportsDue()
	}
}

// awaitReports starts the clock once the steps have had the signal, or have ended without it.
func (b *Batch) awaitReports() {
	if b.save.awaiting && !b.save.timed {
		b.save.timed = true
		b.do(SetTimer{Reports, reportTime})
	}
}

func (b *Batch) progressed(e Progressed) {
	if b.save.cause == "" { // the limit has been extended since
		return
	}
	if b.save.progress = e; e.StepsEnded > 0 && e.StepsLeft == 0 {
		b.awaitReports()
	}
}

func (b *Batch) stepTold() {
	if b.save.cause == "" {
		return
	}
	if !b.save.awaiting && !b.save.anybody() {
		b.say(record.Checkpointed, b.save.cause, "word has come late that a program of a step does catch "+settings.SignalName(b.plan.CheckpointSignal))
	}
	b.save.stepTold, b.save.awaiting, b.warned = true, false, true
}

func (b *Batch) commandFailed(err error) {
	b.say(record.Noted, "", "checkpoint-command failed: "+err.Error())
	b.save.command = false
	if !b.save.awaiting {
		b.reportsDue()
	}
}

// reportsDue deals with a checkpoint that reached nobody.
func (b *Batch) reportsDue() {
	if b.save.awaiting && !b.save.told { // the shells above the steps were frozen for nothing
		b.do(Thaw{})
	}
	b.save.awaiting = false
	if b.save.cause == "" || b.save.anybody() || b.final {
		return
	}
	nobody := "no program catches " + settings.SignalName(b.plan.CheckpointSignal) + ", so nothing is saved"
	if b.save.cause == record.Timeout {
		b.say(record.Unsaved, record.Timeout, nobody+"; the job runs on to its limit")
		return
	}
	b.exposed = b.exposed || b.save.steps
	b.say(record.Unsaved, record.Preemption, nobody+"; the preemption goes Slurm's way")
	b.do(SignalSteps{syscall.SIGTERM})
}
