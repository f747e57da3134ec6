package lifecycle

import (
	"errors"
	"fmt"
	"strconv"
	"time"

	"xbatch/internal/job"
	"xbatch/internal/record"
	"xbatch/internal/settings"
)

// askAgainTime is the pause before a question that got no answer is repeated.
const askAgainTime = 5 * time.Second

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
func (b *Batch) watchLimit(info job.Info) {
	if b.grace.IsZero() { // a grace time pulls the end in
		b.limit = limit{info.End, b.plan.Warning(info.End.Sub(info.Start))}
	}
	if !b.watchesLimit() || b.isLeaving() || b.stoppedFor != "" {
		return
	}
	if b.limit.end.IsZero() {
		b.limitExtended()
		return
	}
	if early := b.limit.end.Add(-b.limit.warning).Sub(b.now); early > time.Second {
		b.limitExtended()
		b.do(SetTimer{Limit, early})
		return
	}
	b.warnOfLimit()
	switch left := b.limit.end.Sub(b.now) - Margin(b.limit.warning); {
	case left > 0:
		b.do(SetTimer{Limit, left})
	case b.save.cause == record.ManualStop && b.save.asked != 0: // the user wants no requeue
	case b.comesBack(record.Timeout) && b.grace.IsZero():
		b.comeBack(record.Timeout)
	}
}

// lengthen requeues a job that is about to reach its limit, with twice the time.
func (b *Batch) lengthen(e Inspected) {
	most, allows, bound := b.plan.MaxTime.Truncate(time.Minute), "max-time allows", record.MaxTime
	if e.Time.Ceiling > 0 && e.Time.Ceiling < most {
		most, allows, bound = e.Time.Ceiling, e.Time.Allows, ""
	}
	switch limit := min(2*e.Time.Limit, most); {
	case b.phase == deciding: // the script has ended meanwhile
		b.ask(toKnow)
	case b.phase != running:
	case errors.Is(e.Err, job.ErrAway):
		b.do(SetTimer{Retry, time.Second})
	case e.Err != nil:
		b.giveUp(e.Err.Error(), "")
	case limit <= e.Time.Limit:
		b.giveUp(fmt.Sprintf("it has %s, and %s no more", settings.FormatDuration(e.Time.Limit), allows), bound)
	default:
		minutes := strconv.Itoa(int(limit / time.Minute))
		b.requeue.updates = []job.Update{{Field: job.TimeLimit, Value: minutes, Option: "--time=" + minutes}}
		b.requestRequeue(record.Timeout)
	}
}

// limitExtended withdraws a warning that has cut nothing short yet. A program that was asked stays
// watched, since its end may be that of a slow save. A trap may still have to run, since it waits
// for the script's foreground command.
func (b *Batch) limitExtended() {
	if b.save.cause != record.Timeout || b.save.state == extended || b.save.cutShort() || b.save.asked&byTrap != 0 {
		return
	}
	b.requeue.withdraw()
	b.say(record.Noted, "", "the time limit was extended, so the job goes on")
	if b.save.state != unsaved {
		saveStates.move(&b.save.state, extended)
		return
	}
	saveStates.move(&b.save.state, noSave)
	b.save = save{state: noSave}
}

func (b *Batch) warnOfLimit() {
	afresh := b.save.state == extended && !b.save.cutShort() || b.save.state == unsaved && isManual(b.save.cause)
	if b.plan.OnTimeout == settings.Retry || b.save.state != noSave && (!afresh || !b.scriptRuns()) {
		return
	}
	left := max(b.limit.end.Sub(b.now), 0).Round(time.Second)
	b.say(record.Warned, record.Timeout, "the time limit is "+settings.FormatDuration(left)+" away")
	if b.plan.OnTimeout == settings.Requeue && b.plan.MaxRestarts > 0 && b.past.Requeues >= b.plan.MaxRestarts {
		b.do(Forbid{})
	}
	b.checkpoint(record.Timeout)
}

// unanswered asks again soon, but does not let a silent controller cost the checkpoint.
func (b *Batch) unanswered(asked reasons) {
	if !b.plan.Acts() || !b.plan.Checkpoints() && !b.watchesLimit() && b.slurm != inDoubt {
		return
	}
	if asked&forWarning != 0 && b.limit.end.IsZero() {
		b.limit = limit{b.now.Add(b.plan.WarnBefore), b.plan.WarnBefore}
	}
	if b.watchesLimit() && !b.isLeaving() && !b.limit.end.IsZero() && b.limit.end.Sub(b.now) <= b.limit.warning {
		b.warnOfLimit()
	}
	b.do(SetTimer{Retry, askAgainTime})
}
