package lifecycle

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"time"

	"xbatch/internal/job"
	"xbatch/internal/record"
	"xbatch/internal/settings"
	"xbatch/internal/survey"
)

// requeueState is how far the guard's own requeue has got.
type requeueState string

const (
	noRequeue  requeueState = "None"
	inspecting requeueState = "Inspecting" // what Slurm allows
	inFlight   requeueState = "InFlight"
	updating   requeueState = "Updating" // it is known to be requeued, and is being changed
	accepted   requeueState = "Accepted"
	// unconfirmed is a request that got no reply. It may have been carried out, or be so yet.
	unconfirmed requeueState = "Unconfirmed"
	gaveUp      requeueState = "GaveUp"
)

var requeueStates = machine[requeueState]{
	{noRequeue, []requeueState{inspecting, inFlight, gaveUp}},
	{inspecting, []requeueState{noRequeue}},
	{inFlight, []requeueState{updating, accepted, unconfirmed, gaveUp}},
	{updating, []requeueState{accepted}},
	{unconfirmed, []requeueState{inspecting, inFlight, updating, gaveUp}},
	{gaveUp, []requeueState{inspecting, updating}},
}

type requeue struct {
	state requeueState
	// cause is what it is wanted for.
	cause record.Cause
	// since is when the last process went.
	since time.Time
	// requests counts those for the present cause.
	requests int
	// updates follow the requeue, since Slurm changes only a job that waits.
	updates []job.Update
}

func (r requeue) isOrdered() bool { return is(r.state, inFlight, updating, accepted) }

// withdraw forgets requests that came to nothing, once their cause has gone.
func (r *requeue) withdraw() {
	if !r.isOrdered() {
		r.requests = 0
	}
}

// bar says what forbids a requeue for that cause, if anything does.
func (b *Batch) bar(cause record.Cause) (why string, bound record.Bound) {
	switch {
	case b.plan.Job.NoRequeue:
		return "it was submitted with --no-requeue", ""
	case cause == record.Manual:
	case is(cause, record.Timeout, record.Requested) && b.headway != nil && b.headway.Stuck != "":
		return "two attempts have made no progress, since " + b.headway.Stuck, record.NoProgress
	case b.past.Requeues >= b.plan.MaxRestarts:
		return fmt.Sprintf("it has reached max-restarts (%d)", b.plan.MaxRestarts), record.MaxRestarts
	case cause == record.Health && b.past.Unhealthy >= maxUnhealthy:
		return fmt.Sprintf("health-command has already had it requeued %d times", maxUnhealthy), ""
	case is(cause, record.Stall, record.Failure) && b.past.Failures >= b.plan.MaxFailures:
		return fmt.Sprintf("it has reached max-failures (%d)", b.plan.MaxFailures), record.MaxFailures
	}
	return "", ""
}

func (b *Batch) mayRequeue(cause record.Cause) bool {
	why, _ := b.bar(cause)
	return why == ""
}

// comeBack requeues the job, once it is known what the next attempt can get.
func (b *Batch) comeBack(cause record.Cause) {
	change := ruleFor(cause).change
	if change == otherNodes && b.suspects == nil || change == moreTime && (b.plan.OnTimeout != settings.Retry || b.requeue.state == gaveUp) {
		change = nothing
	}
	switch b.requeue.cause = cause; {
	case b.requeue.state == inspecting:
	case change == nothing || b.requeue.updates != nil || !b.mayRequeue(cause):
		b.requestRequeue(cause)
	default:
		b.inspect(Inspect{change.about, b.suspects})
	}
}

func (b *Batch) leaveOut(e job.Exclusion) {
	if e.List == "" {
		b.say(record.Noted, "", "the next attempt may get "+survey.List(b.suspects)+" again, since "+e.Obstacle)
	} else {
		b.requeue.updates = []job.Update{{Field: job.ExcludedNodes, Value: e.List, Option: "--exclude=" + e.List}}
	}
	b.suspects = nil
	b.requestRequeue(b.cause())
}

// offer is the memory that a retry would ask for, and what keeps that from being more.
type offer struct {
	size   int
	allows string
	bound  record.Bound
}

func (b *Batch) moreMemory(m job.Memory) offer {
	size := min(2*m.Size, m.Ceiling)
	if most := int(b.plan.MaxMem) / m.Units; most <= size {
		return offer{most, "max-mem allows", record.MaxMem}
	}
	return offer{size, m.Allows, ""}
}

func (b *Batch) retry(m job.Memory) {
	more := b.moreMemory(m)
	size := more.size
	if size <= m.Size {
		b.giveUp(fmt.Sprintf("it has %s, and %s no more", job.Megabytes(m.Size*m.Units), more.allows), more.bound)
		return
	}
	b.requeue.updates = []job.Update{{Field: m.Field, Value: strconv.Itoa(size), Option: fmt.Sprintf("%s=%s", b.memory.Option, job.Megabytes(size))}}
	b.requestRequeue(record.Memory)
}

func (b *Batch) requestRequeue(cause record.Cause) {
	if b.requeue.isOrdered() {
		return
	}
	b.requeue.cause = cause
	if why, bound := b.bar(cause); why != "" || b.requeue.state == gaveUp {
		b.giveUp(why, bound)
		return
	}
	if b.requeue.requests++; b.requeue.requests == 1 { // first, because Slurm may kill us before it replies
		if b.save.someEnded() && b.save.asked != byTerm && b.save.failed() {
			b.reportSave(record.Checkpointed, cause, "the next attempt resumes from what there is")
		}
		text := fmt.Sprintf("requeuing the job because %s (%s)", cause.Phrase(), b.tally(cause))
		for _, update := range b.requeue.updates {
			text += ", with " + update.Option
		}
		e := record.Event{Kind: record.Requeued, Cause: cause, Text: text}
		if b.headway != nil && is(cause, record.Timeout, record.Requested) {
			e.Work = &b.headway.Work
		}
		b.do(Say{Event: e})
	}
	requeueStates.move(&b.requeue.state, inFlight)
	b.do(Requeue{})
}

// tally counts this requeue against the bound that it will meet first.
func (b *Batch) tally(cause record.Cause) string {
	if cause == record.Manual {
		return "which does not count as a restart"
	}
	most := b.plan.MaxRestarts
	if is(cause, record.Stall, record.Failure) {
		most = min(most, b.past.Requeues+b.plan.MaxFailures-b.past.Failures)
	}
	return fmt.Sprintf("restart %d of at most %d", b.past.Requeues+1, most)
}

func (b *Batch) requeued(err error) {
	switch {
	case err == nil:
		b.update()
	case b.slurm.isEnding():
		requeueStates.move(&b.requeue.state, unconfirmed)
	case errors.Is(err, job.ErrAway) && (b.phase != deciding || b.now.Sub(b.requeue.since) < maxWait):
		// The next answer shows whether it was carried out, before we ask again.
		requeueStates.move(&b.requeue.state, unconfirmed)
		b.do(SetTimer{Retry, 2 * time.Second})
		return
	default:
		b.giveUp(err.Error(), "")
		return
	}
	if b.phase == deciding {
		b.leave()
	}
}

// update follows a requeue that is known to have happened. The next attempt cannot start before the
// credentials of this one expire.
func (b *Batch) update() {
	if b.requeue.updates == nil {
		requeueStates.move(&b.requeue.state, accepted)
		return
	}
	requeueStates.move(&b.requeue.state, updating)
	b.do(Update{b.requeue.updates})
}

func (b *Batch) updated(err error) {
	requeueStates.move(&b.requeue.state, accepted)
	switch {
	case err == nil:
	case ruleFor(b.requeue.cause).change == otherNodes:
		b.say(record.Noted, "", "Slurm refuses to exclude a node, so the next attempt may get it again: "+err.Error())
	default: // the same attempt again would end in the same way
		b.do(Say{Event: record.Event{Kind: record.GaveUp, Cause: b.requeue.cause, Text: "Slurm has requeued the job, but refuses to change it: " + err.Error()}})
		b.finish(b.requeue.cause, "the script will not run again")
	}
	if b.phase == deciding {
		b.leave()
	}
}

// leave ends a job that Slurm is ending or requeuing.
func (b *Batch) leave() {
	// A requeue that got no reply has been carried out after all.
	if b.slurm == returning && !b.requeue.isOrdered() && b.requeue.updates != nil {
		b.update()
	}
	if !is(b.requeue.state, inFlight, updating) {
		b.exit(b.outcome())
	}
}

// giveUp forgoes a requeue. bound is what stands in the way, if it is one of those.
func (b *Batch) giveUp(why string, bound record.Bound) {
	if b.stoppedFor == record.Health && b.slurm == letsRun {
		requeueStates.move(&b.requeue.state, gaveUp)
		b.runAnyway("the job is not requeued: " + why)
		return
	}
	if b.requeue.state != gaveUp {
		requeueStates.move(&b.requeue.state, gaveUp)
		e := record.Event{Kind: record.GaveUp, Cause: cmp.Or(b.cause(), b.requeue.cause), Bound: bound, Text: "the job is not requeued: " + why}
		if bound == record.NoProgress {
			e.Advice = b.headway.Advice
		}
		b.do(Say{Event: e})
	}
	if b.phase != deciding {
		return
	}
	if b.past.Marked && b.mayRerun() {
		b.finish(record.Preemption, "if Slurm requeues the job for its earlier preemption, it will not run again")
	}
	b.exit(b.outcome())
}
