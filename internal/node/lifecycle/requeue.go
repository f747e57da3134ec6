package lifecycle

import (
	"errors"
	"slices"

	"xbatch/internal/job"
	"xbatch/internal/node/lifecycle/action"
	"xbatch/internal/node/lifecycle/restart"
	"xbatch/internal/record"
	"xbatch/internal/record/news"
	"xbatch/internal/settings"
)

// requeueState is how far the guard's own requeue has got.
type requeueState uint8

const (
	unordered requeueState = iota
	inFlight
	// unconfirmed is a request that got no reply. It may have been carried out, or be so yet.
	unconfirmed
	updating // the job is known to be requeued, and is being changed
	restoring
	accepted
)

// requeue is one request of the guard's, with its repeats.
type requeue struct {
	state requeueState
	cause record.Cause
	// updates follow it, since Slurm changes only a job that waits.
	updates []job.Update
	// restores follows them, and the next attempt can do without it.
	restores *job.Update
	// lostReply means that the request before this one got no reply, and so may be why Slurm refuses this.
	lostReply bool
}

func (r requeue) isOrdered() bool { return is(r.state, inFlight, updating, restoring, accepted) }

func (r requeue) awaitsReply() bool { return is(r.state, inFlight, updating, restoring) }

// order requeues the job. The log has it first, because Slurm may kill us before it replies.
func (f *followUp) order(facts restart.Facts, d restart.Requeue) {
	isRepeat := f.requeue.state == unconfirmed && f.requeue.cause == facts.Cause
	if !isRepeat {
		f.announce(facts, d)
	}
	f.requeue, f.gaveUpFor = requeue{inFlight, facts.Cause, d.Updates, d.Restores, f.requeue.lostReply}, ""
	f.do(action.Requeue{})
}

func (f *followUp) announce(facts restart.Facts, d restart.Requeue) {
	if d.Kept != nil {
		f.say(news.NotExcluded{Obstacle: *d.Kept})
	}
	if !f.attempt.save.Failure().OK() && facts.Cause != record.Failure {
		f.reportSave(facts.Cause, news.Resumes)
	}
	line := news.Requeuing{Cause: facts.Cause, Tally: facts.Tally(), Updates: d.Updates, Course: facts.Course}
	if d.Restores != nil {
		line.Updates = append(slices.Clone(d.Updates), *d.Restores)
	}
	if f.headway != nil && f.plan.OnTimeout == settings.Requeue && restart.NeedsHeadway(facts.Cause) {
		line.Work = &f.headway.Work
	}
	f.say(line)
}

func (f *followUp) requeued(err error) {
	switch {
	case err == nil:
		f.update()
	case f.slurm.isEnding():
		f.requeue.state = unconfirmed
	case errors.Is(err, job.ErrAway) || f.requeue.lostReply:
		// The next answer shows whether it was carried out, before we ask again.
		f.requeue.state, f.requeue.lostReply = unconfirmed, errors.Is(err, job.ErrAway)
		f.failed(job.ErrAway)
	case f.attempt.phase == over && f.attempt.cause() == f.requeue.cause:
		f.requeue = requeue{}
		f.answers.Failure = news.Refused{Err: err}
	default: // that leaves the attempt's own end to be decided afresh
		f.giveUp(news.GaveUp{Cause: f.requeue.cause, Obstacle: news.Refused{Err: err}})
		f.requeue = requeue{}
	}
}

// update follows a requeue that is known to have happened. The next attempt cannot start before the
// credentials of this one expire.
func (f *followUp) update() {
	switch {
	case f.requeue.updates != nil:
		f.requeue.state = updating
		f.do(action.Update{Updates: f.requeue.updates})
	case f.requeue.restores != nil:
		f.requeue.state = restoring
		f.do(action.Update{Updates: []job.Update{*f.requeue.restores}})
	default:
		f.requeue.state = accepted
	}
}

func (f *followUp) updated(err error) {
	defer f.update()
	wasRestoring := f.requeue.state == restoring
	f.requeue.updates = nil
	if wasRestoring {
		f.requeue.restores = nil
	}
	switch {
	case err == nil:
	case wasRestoring:
		f.say(news.Cannot{Chore: news.RestoreLimit, Err: err})
	case restart.RuleFor(f.requeue.cause).Change == restart.OtherNodes:
		f.say(news.ExclusionRefused{Err: err})
	default: // the same attempt again would end in the same way
		f.say(news.UpdateRefused{Cause: f.requeue.cause, Err: err})
		f.finish(f.requeue.cause, news.CannotBeChanged)
	}
}
