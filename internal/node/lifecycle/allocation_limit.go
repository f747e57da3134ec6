package lifecycle

import (
	"time"

	"xbatch/internal/job"
	"xbatch/internal/node/lifecycle/action"
	"xbatch/internal/node/lifecycle/restart"
	"xbatch/internal/record"
	"xbatch/internal/record/news"
	"xbatch/internal/settings"
)

// queryAgainTime is the pause before a query that got no answer is repeated.
const queryAgainTime = 5 * time.Second

// limit is what is known of the job's time limit.
type limit struct {
	end     time.Time
	warning time.Duration
	// length is 0 unless Slurm has said it.
	length time.Duration
}

func (l limit) isNear(now time.Time) bool { return !l.end.IsZero() && l.end.Sub(now) <= l.warning }

func (a *Allocation) noteLimit(info job.Info) {
	if a.slurm.inGrace() { // a grace time pulls the end in
		return
	}
	length := max(info.End.Sub(info.Start), 0)
	a.premises.limit = limit{info.End, a.plan.Warning(length), length}
}

// Margin is how long before the limit a job with that warning is requeued at the latest. Slurm
// declines once the limit has struck.
func Margin(warning time.Duration) time.Duration { return min(10*time.Second, warning/3) }

func (a *Allocation) watchesLimit() bool { return a.plan.OnTimeout != settings.Stop }

// watchLimit acts on a fresh end time. Slurm's warning comes up to a minute early and an
// administrator may move the limit, so every step is taken by our own clock, after a query.
func (a *Allocation) watchLimit(info job.Info) {
	a.noteLimit(info)
	limit := a.premises.limit
	left := limit.end.Sub(a.now)
	switch {
	case !a.watchesLimit() || a.attempt.isGivenUp():
	case limit.end.IsZero():
		a.limitIsFar()
	case left > limit.warning+time.Second:
		a.limitIsFar()
		a.setTimer(action.Limit, left-limit.warning)
	default:
		a.limitIsNear(left - Margin(limit.warning))
	}
}

// limitIsNear has the job save, and requeues it if it is still running when no time is left to spare.
func (a *Allocation) limitIsNear(spare time.Duration) {
	a.warnOfLimit()
	if spare > 0 {
		a.setTimer(action.Limit, spare)
	}
	if restart.IsWanted(record.Timeout, a.plan.Settings) && !a.slurm.inGrace() && !a.attempt.save.MustStop() {
		a.followUp.nearLimit(spare <= 0)
	}
}

// limitIsFar takes back what was done for a limit that has since been extended.
func (a *Allocation) limitIsFar() {
	a.followUp.withdraw()
	if a.attempt.save.Withdraw() {
		a.say(news.LimitExtended{})
	}
}

func (a *Allocation) warnOfLimit() {
	save := a.attempt.save
	if a.plan.OnTimeout == settings.Retry || save.HasBegun() && (!save.MayBeginAgain() || !a.attempt.scriptRuns()) {
		return
	}
	a.say(news.LimitNear{Left: a.premises.limit.end.Sub(a.now)})
	if a.plan.OnTimeout == settings.Requeue && a.plan.MaxRestarts > 0 && a.past.Requeues >= a.plan.MaxRestarts {
		a.do(action.Forbid{})
	}
	a.attempt.checkpoint(record.Timeout)
}

// unanswered queries again soon, but does not let a silent controller cost the checkpoint.
func (a *Allocation) unanswered(why reasons) {
	if !a.plan.Checkpoints() && !a.watchesLimit() && a.slurm.intention != inDoubt && a.slurm.later == 0 {
		return
	}
	if why.has(forWarning) && a.premises.limit.end.IsZero() {
		a.premises.limit = limit{end: a.now.Add(a.plan.WarnBefore), warning: a.plan.WarnBefore}
	}
	if a.premises.limit.isNear(a.now) && a.watchesLimit() && !a.attempt.isGivenUp() {
		a.warnOfLimit()
	}
	a.setTimer(action.Retry, queryAgainTime)
}
