package lifecycle

import (
	"cmp"
	"errors"
	"time"

	"xbatch/internal/job"
	"xbatch/internal/node/lifecycle/action"
	"xbatch/internal/node/lifecycle/event"
	"xbatch/internal/node/lifecycle/restart"
	"xbatch/internal/node/wire"
	"xbatch/internal/record"
	"xbatch/internal/record/news"
	"xbatch/internal/settings"
)

const (
	// maxWait is how long a job that should come back waits for the controller.
	maxWait = 5 * time.Minute
	// pauseTime is the time between two tries in that wait.
	pauseTime = 2 * time.Second
)

// awaited is what must come before the next decision.
type awaited uint8

const (
	nothing awaited = iota
	inspection
	limitInspection // for a script that still runs
	staleInspection // of a limit that has since been extended
	nextTry
	graceEnd
)

// turn is what the allocation does next.
type turn uint8

const (
	waits turn = iota
	leaves
	runsAgain
	restarts
)

// followUp gathers what restart.Decide needs to know of one attempt, and carries out the decision.
type followUp struct {
	*core
	slurm    *controller
	premises *premises
	attempt  *Attempt
	// since is when the attempt was over.
	since  time.Time
	awaits awaited
	// isDue means that the time limit is about to strike.
	isDue   bool
	answers restart.Answers
	headway *event.Headway // nil until a requeue for lack of time is in sight
	requeue requeue
	// gaveUpFor keeps the log from saying twice that a cause brings no requeue.
	gaveUpFor record.Cause
	hasBlamed bool
	// restart is the decision behind the turn restarts.
	restart struct {
		restart.Restart
		facts restart.Facts
	}
}

func (f *followUp) handle(e event.Event) {
	switch e := e.(type) {
	case event.Inspected:
		f.inspected(e)
	case event.Requeued:
		f.requeued(e.Err)
	case event.Updated:
		f.updated(e.Err)
	}
}

func (f *followUp) advance() turn {
	if f.slurm.intention == returning && f.requeue.state == unconfirmed { // it was carried out after all
		f.update()
	}
	if f.attempt.phase != over {
		return waits
	}
	if f.since.IsZero() {
		f.since, f.answers = f.now, restart.Answers{}
	}
	switch {
	case f.requeue.awaitsReply():
		return waits
	case f.slurm.isEnding() || f.requeue.state == accepted:
		return leaves
	case f.awaits != nothing || f.slurm.awaits(toDecide|forTerm):
		return waits
	case f.awaitsNodes():
		return waits
	}
	return f.decide(f.attempt.cause())
}

// awaitsNodes looks at them if a fault is to bring another attempt, and that has not been done. An order to
// the steps must be over by then, since it would end the look's step, or one of the next attempt.
func (f *followUp) awaitsNodes() bool {
	a, hasOrders := f.attempt, f.premises.orders.underWay > 0
	isFault := a.stoppedFor.Budget() == record.FailureBudget && !a.isUnstarted() && a.review != foundFinishedAnyway
	switch {
	case !isFault || !restart.IsWanted(a.stoppedFor, f.plan.Settings):
		return false
	case !hasOrders && a.look.sight == nil:
		a.lookAround(0)
	}
	if !hasOrders && !a.look.isUnderWay {
		return false
	}
	f.answers.Runs = false // it will be stale
	return true
}

// nearLimit decides for a script that is still running, once that is due. Before, it only finds out what
// it will need to know, since that can take longer than the last seconds allow.
func (f *followUp) nearLimit(isDue bool) {
	f.isDue = isDue
	if f.requeue.isOrdered() || f.awaits != nothing || f.gaveUpFor == record.Timeout {
		return
	}
	f.answers.Runs = true
	_, inspects := restart.Decide(f.facts(record.Timeout)).(restart.Inspect)
	if inspects || isDue {
		f.decide(record.Timeout)
	}
}

// withdraw forgets what has come of that, unless it has been a requeue.
func (f *followUp) withdraw() {
	if f.awaits == limitInspection {
		f.awaits = staleInspection
	}
	if !f.requeue.isOrdered() {
		f.requeue, f.answers = requeue{}, restart.Answers{}
		f.gaveUpFor, f.isDue = "", false
	}
}

func (f *followUp) facts(cause record.Cause) restart.Facts {
	facts := f.attempt.facts(cause)
	facts.Slurm = f.answers
	facts.MayOweUpdates = f.requeue.state == unconfirmed && f.requeue.updates != nil && f.slurm.intention == inDoubt
	if f.headway != nil && f.plan.OnTimeout == settings.Requeue {
		facts.Stuck = f.stuck()
	}
	facts.Course, facts.Limit = f.course(), f.premises.limit.length
	facts.Place = f.premises.place(f.now, f.attempt)
	if restart.RuleFor(cause).Change == restart.OtherNodes {
		facts.Blame = f.attempt.blame(cause, facts.Course.Progressed)
	}
	if f.answers.Unhealthy != nil && len(*f.answers.Unhealthy) > 0 {
		facts.Blame = news.Blame{Nodes: *f.answers.Unhealthy, Ground: record.FailsCheck}
	}
	return facts
}

// stuck takes two attempts that are alike for proof only if more time would not have helped them.
func (f *followUp) stuck() *news.NoProgress {
	limit := f.premises.limit.length
	if f.headway.IsAlike && (limit == 0 || f.attempt.length() < limit/2) {
		return &news.NoProgress{EndedAlike: true}
	}
	return f.headway.Stuck
}

func (f *followUp) course() (c record.Course) {
	a := f.attempt
	filesChanged := f.headway != nil && f.headway.FilesChanged
	c.Progressed = !a.isUnstarted() && restart.IsProgress(f.plan.Settings, filesChanged, a.length())
	if a.look.sight != nil {
		c.FailedFirst = a.look.sight.FailedFirst()
	}
	return c
}

// explain says once whom a decision blames, and why it is no restart in place. A hook has said so itself.
func (f *followUp) explain(facts restart.Facts, hindrance news.Hindrance) {
	if f.hasBlamed || f.attempt.phase != over {
		return
	}
	f.hasBlamed = true
	if len(facts.Blame.Nodes) > 0 && !facts.Unstarted {
		f.say(facts.Blame)
	}
	if hindrance != 0 {
		f.say(news.NotInPlace{Hindrance: hindrance})
	}
}

func (f *followUp) decide(cause record.Cause) turn {
	facts := f.facts(cause)
	switch d := restart.Decide(facts).(type) {
	case restart.Query:
		f.slurm.query(toDecide)
	case restart.Inspect:
		f.inspect(action.Inspect(d))
	case restart.Restart:
		f.explain(facts, 0)
		f.restart.Restart, f.restart.facts = d, facts
		return restarts
	case restart.Requeue:
		f.explain(facts, d.Hindrance)
		f.order(facts, d)
	case restart.RunAgain:
		f.say(news.RunsAnyway(d))
		return runsAgain
	case restart.GiveUp:
		f.explain(facts, d.Hindrance)
		return f.doWithout(cause, d)
	case restart.Leave:
		f.leave(d.Manner)
		return leaves
	}
	return waits
}

func (f *followUp) inspect(a action.Inspect) {
	f.awaits = inspection
	if f.attempt.phase != over {
		f.awaits = limitInspection
	}
	f.do(a)
}

// answered takes the outcome of a query, after which the job still runs unless there is an error.
func (f *followUp) answered(err error) {
	if err != nil {
		f.failed(err)
		return
	}
	f.answers.Runs = true
	f.attempt.blameScript()
}

func (f *followUp) inspected(e event.Inspected) {
	forLimit, isStale := f.awaits == limitInspection, f.awaits == staleInspection
	f.awaits = nothing
	switch {
	case isStale || forLimit && (f.attempt.phase != running || f.slurm.inGrace()): // its end is decided afresh
		return
	case forLimit && !f.isDue && e.Err != nil: // it is tried again when it is due
		return
	case e.Err != nil:
		f.failed(e.Err)
	default:
		f.answers.Unhealthy = cmp.Or(e.Unhealthy, f.answers.Unhealthy)
		f.answers.Preemption, f.answers.Memory = e.Preemption, e.Memory
		f.answers.Time, f.answers.Exclusion = e.Time, e.Exclusion
	}
	if forLimit && f.answers.Runs {
		f.nearLimit(f.isDue)
	}
}

// failed takes a request that has come to nothing. It is tried again if that may help, and is worth the wait.
func (f *followUp) failed(err error) {
	isOver := f.attempt.phase == over
	isWorthIt := !isOver || f.now.Sub(f.since) < maxWait && f.facts(f.attempt.cause()).DependsOnSlurm()
	if !errors.Is(err, job.ErrAway) || !isWorthIt {
		f.answers.Failure = news.Unanswered{Err: err}
		return
	}
	f.answers.Runs = false
	if isOver {
		f.awaits = nextTry
	}
	f.setTimer(action.Retry, pauseTime)
}

func (f *followUp) doWithout(cause record.Cause, d restart.GiveUp) turn {
	if d.Manner == restart.AtGraceEnd {
		f.awaits = graceEnd
		f.say(news.Stays{Obstacle: d.Obstacle})
		return waits
	}
	_, isRefused := d.Obstacle.(news.Refused)
	inPlace := restart.IsInPlace(cause, f.plan.Settings) && d.Hindrance == 0 && !isRefused
	f.giveUp(news.GaveUp{Cause: cause, Obstacle: d.Obstacle, InPlace: inPlace})
	if f.attempt.phase != over {
		return waits
	}
	if d.Manner == restart.ForGood {
		f.finish(record.Preemption, news.PreemptedEarlier)
	}
	return leaves
}

func (f *followUp) giveUp(line news.GaveUp) {
	if f.gaveUpFor != line.Cause {
		f.gaveUpFor = line.Cause
		f.say(line)
	}
}

func (f *followUp) leave(manner restart.Manner) {
	a := f.attempt
	switch {
	case manner == restart.ForGood:
		f.finish(record.Preemption, news.EndedInGrace)
	case manner == restart.ToSlurmsRequeue:
		f.reportSave(record.Preemption, news.SlurmRequeues)
	case manner == restart.ToSlurmsCancel:
		f.reportSave(record.Preemption, news.SlurmCancels)
	case a.isUnfinished() && a.stoppedFor == "" && a.save.HasBegun():
		f.reportSave(a.save.Cause(), news.EndsUnfinished)
	}
}

func (f *followUp) reportSave(cause record.Cause, afterwards news.Afterwards) {
	line := f.attempt.save.Summary(f.attempt.steps.cutByGrace)
	line.Cause, line.Afterwards = cause, afterwards
	f.say(line)
}

// finish makes a further attempt exit at once, with the status of this one.
func (f *followUp) finish(cause record.Cause, why news.Finality) {
	f.do(action.Finish{News: news.Finished{Cause: cause, Status: f.outcome(), Finality: why}})
}

// outcome is the job's status. Unfinished work never exits 0.
func (f *followUp) outcome() job.Status {
	cause := f.attempt.cause()
	switch {
	case cause != "":
		return f.attempt.statusFor(cause)
	case f.requeue.isOrdered() || f.requeue.state == unconfirmed && f.slurm.intention != letsRun:
		return job.Status{Code: wire.ExitSaved}
	}
	return f.attempt.status
}
