package world

import (
	"errors"
	"slices"
	"syscall"
	"time"

	"xbatch/internal/job"
	"xbatch/internal/node/lifecycle/action"
	"xbatch/internal/node/lifecycle/event"
	"xbatch/internal/record"
	"xbatch/internal/settings"
)

type brokenPromise string

func (w *world) promise(isKept bool, otherwise string) {
	if !isKept {
		panic(brokenPromise(otherwise))
	}
}

// facts are what has really happened in an attempt, whatever the guards make of it.
type facts struct {
	// isEventful is false for a healthy job.
	isEventful                              bool
	crashed, hangs, ownerSignalled          bool
	isUnhealthy, launchFailed, daemonFailed bool
	orders                                  []record.Cause
	victims                                 []*process
	bareKills                               map[string]int
	limitWasCut                             bool
	// lastTrouble is when the controller last failed to answer, or the job was suspended.
	lastTrouble, lastWork time.Time

	// cutShort means that work has ended unfinished, for something that a guard must see to.
	cutShort bool
	// wentOn means that the script has begun the command after the work.
	wentOn bool
	// notDone means that done-command has failed.
	notDone bool

	// needsAnswer lasts from a request to requeue until the guard has heard of the job again.
	needsAnswer bool
	// wasRefused means that Slurm has turned down something that the guard needed for a requeue.
	wasRefused bool
	// requeuedFor is the cause that the guard has given, and wasRequeued means that Slurm has done it.
	requeuedFor record.Cause
	wasRequeued bool
	gaveUp      bool
	// memory and limit are what the job had when the guard asked for its requeue.
	memory int
	limit  time.Duration
	// endedByItself means that the batch guard has left while Slurm let the job run.
	endedByItself bool
}

func (w *world) inGrace() bool { return w.slurm.info.Running && !w.slurm.info.Preempted.IsZero() }

func (w *world) noteEndOfWork(k *worker) {
	p, f := w.job.plan, &w.facts
	if k.hasFinished || !w.slurm.info.Running || !p.Acts() {
		return
	}
	isVictim := slices.Contains(f.victims, k.process)
	isLeftToScript := p.OnOOM == settings.Warn || p.Script.CopiesFromScratch || w.job.Script == "jupyter work"
	killedByGrace := w.inGrace() && p.OnPreempt != settings.Stop && !f.ownerSignalled && !f.crashed && len(f.victims) == 0 && f.lastTrouble.IsZero()
	switch {
	case isVictim:
		f.cutShort = f.cutShort || !isLeftToScript && k.guard != nil && p.Gated()
	case k.wasAsked || killedByGrace:
		f.cutShort = true
	}
}

func (w *world) noteNewLimit(limit time.Duration) {
	f := &w.facts
	if limit != 0 && limit < w.slurm.limit {
		f.limitWasCut = true
	}
}

func (w *world) noteEvent(g *guard, e event.Event) {
	f := &w.facts
	switch e := e.(type) {
	case event.Answered:
		g.knowsOfEnd = g.knowsOfEnd || e.Err == nil && !e.Info.Running
		f.needsAnswer = f.needsAnswer && (e.Err != nil || g != w.batch.guard)
	case event.Requeued:
		f.needsAnswer = errors.Is(e.Err, job.ErrAway)
		f.wasRefused = f.wasRefused || e.Err != nil
	case event.Inspected:
		f.wasRefused = f.wasRefused || e.Err != nil
	case event.Reviewed:
		f.notDone = e.Unfinished
		f.isEventful = f.isEventful || f.notDone
	case event.Visited:
		f.isEventful = f.isEventful || e.Err != nil
	}
}

func (w *world) noteLine(e record.Event) {
	f := &w.facts
	w.promise(f.isEventful, "a healthy job's log has a line of ours")
	switch e.Kind {
	case record.Requeued:
		f.requeuedFor, f.memory, f.limit = e.Cause, w.slurm.memory, w.slurm.limit
	case record.GaveUp:
		f.gaveUp = true
		w.promise(e.Bound != record.NoProgress || !w.hasProgressed(), "a job that progresses is given up")
	case record.Stalled:
		w.promise(w.now.Sub(f.lastWork) >= w.job.plan.StallTimeout, "a job at work is taken for stalled")
	}
}

// checkAction holds each action against what is true when the guard takes it.
func (w *world) checkAction(g *guard, a action.Action) {
	p, f := g.plan, &w.facts
	if p.Guard == settings.Observe {
		w.promise(onlyObserves(a), "an observed job is interfered with")
	}
	switch a := a.(type) {
	case action.Launch:
		if g == w.batch.guard { // a requeue for health is another than any that the script comes to need
			f.wasRefused, f.gaveUp = false, false
		}
	case action.Query:
		needsClock := p.OnTimeout != settings.Stop && !p.Job.OurWarning
		mayAsk := needsClock || p.HealthCommand != "" || p.Prelude != "" || p.OnPreempt == settings.Continue || len(w.steps) > 0 && p.OnPreempt != settings.Stop && (p.Site.SignalsAll || w.steps[0].srun.Bare)
		w.promise(f.isEventful || mayAsk, "a healthy job makes a request")
	case action.Deliver:
		w.promise(p.Checkpoints() || len(f.orders) > 0, "a program is signalled, and no setting asks for that")
	case action.SignalSteps:
		isPreempted := !w.slurm.info.Preempted.IsZero()
		w.promise(a.Signal != syscall.SIGTERM || isPreempted, "steps get a TERM that Slurm would not have sent")
	case action.Forward:
		if t, isTask := g.role.(*taskGuard); isTask && a.Signal == syscall.SIGTERM {
			w.checkTermToTask(t)
		}
	case action.Teardown:
		w.promise(w.mayBeStopped(g), "a job that is not being stopped is torn down")
	case action.Requeue:
		w.checkRequeue()
	case action.Exit:
		if g == w.batch.guard {
			w.promise(g.child.PID == 0 || g.child.Ended, "the guard leaves before the script")
		}
	}
}

// onlyObserves allows what finds things out, and what plain Slurm does too.
func onlyObserves(a action.Action) bool {
	switch a.(type) {
	case action.Launch, action.Forward, action.Say, action.Note, action.Exit:
		return true
	case action.Prepare, action.Refuse, action.SetTimer, action.Sample, action.Visit:
		return true
	}
	return false
}

// checkTermToTask is about the TERM that starts a grace time. In doubt a guard passes any TERM on.
func (w *world) checkTermToTask(t *taskGuard) {
	f := &w.facts
	if !w.inGrace() || f.ownerSignalled || !f.lastTrouble.IsZero() || !t.plan.Acts() || t.plan.OnPreempt == settings.Stop {
		return
	}
	workers := w.workersBelow(t.process)
	if len(workers) == 0 || f.crashed || f.hangs {
		return
	}
	t.graceTerms++
	w.promise(t.plan.OnPreempt != settings.Continue, "TERM is not held back in a grace time")
	w.promise(t.graceTerms == 1 && !workers[0].wasAsked, "TERM cuts a save short")
}

func (w *world) mayBeStopped(g *guard) bool {
	p, f := g.plan, &w.facts
	t, isTask := g.role.(*taskGuard)
	hasFailed := f.crashed || w.job.Status != 0 || f.ownerSignalled || f.daemonFailed || len(f.victims) > 0
	switch {
	case g.knowsOfEnd || g.child.Ended:
		return true
	case isTask && (t.mayStop || f.daemonFailed || w.batch.hasEndedSteps):
		return true
	}
	return len(f.victims) > 0 && p.OnOOM != settings.Warn ||
		hasFailed && p.StopsOnFailure() ||
		w.now.Sub(f.lastWork) >= p.StallTimeout && p.StallTimeout > 0 && p.OnStall != settings.Warn
}

func (w *world) checkRequeue() {
	p, f := w.job.plan, &w.facts
	w.promise(!w.batch.knowsOfEnd, "a job that has ended is requeued")
	w.promise(!f.needsAnswer, "a requeue is repeated without asking, and may be made twice")
	w.promise(!p.Job.NoRequeue, "a job with --no-requeue is requeued")
	w.promise(w.isCalledFor(f.requeuedFor), "a requeue that nothing calls for: "+string(f.requeuedFor))
	w.promise(f.requeuedFor == record.Manual || w.requeues < p.MaxRestarts, "a requeue beyond max-restarts")
}

// isCalledFor reports whether that cause is true, and the settings want a requeue for it.
func (w *world) isCalledFor(cause record.Cause) bool {
	p, f := w.job.plan, &w.facts
	switch cause {
	case record.Timeout:
		return p.OnTimeout == settings.Requeue || p.OnTimeout == settings.Retry
	case record.Requested:
		return p.OnTimeout == settings.Requeue
	case record.Preemption:
		return !w.slurm.info.Preempted.IsZero() && w.slurm.Requeues && w.slurm.Release < job.MarksGrace
	case record.Memory:
		return p.OnOOM == settings.Retry && len(f.victims) > 0
	case record.Stall:
		return p.OnStall == settings.Requeue
	case record.Failure: // which no signal of the owner's is
		hasFailed := f.crashed || w.job.Status != 0 || f.launchFailed || f.daemonFailed || len(f.victims) > 0
		return p.OnFailure == settings.Requeue && hasFailed
	case record.Health:
		return f.isUnhealthy
	case record.Launch:
		return f.launchFailed
	}
	return slices.Contains(f.orders, cause) && cause == record.Manual
}

func (w *world) checkNextCommand() {
	w.promise(!w.facts.cutShort || !w.job.plan.Gated(), "the script goes on after unfinished work")
}

// watchForIdleness finds a job in which nothing runs any more, and that does not end.
func (w *world) watchForIdleness() {
	const patience = 2 * time.Minute
	w.facts.lastWork = w.now
	lastBusy := w.now
	var check func()
	check = func() {
		isInTrap := w.batch.script != nil && w.batch.script.farewell != nil && !w.batch.script.hasEnded
		if len(w.liveWorkers()) > 0 || w.inGrace() || isInTrap {
			lastBusy = w.now
		}
		isIdle := w.now.Sub(lastBusy) > patience && w.now.Sub(w.facts.lastTrouble) > patience
		w.promise(!isIdle, "the guard waits for nothing")
		w.after(patience/4, check)
	}
	check()
}

func (w *world) judgeAttempt() {
	f, status := &w.facts, w.batch.status
	if f.wasRequeued && f.requeuedFor != record.Manual {
		w.requeues++
	}
	w.promise(f.isEventful || status.OK() && f.wentOn && !w.slurm.isPending, "a healthy job fails")
	if f.endedByItself {
		w.promise(!f.cutShort && !f.notDone || !status.OK(), "unfinished work exits 0")
	}
	if !w.slurm.isPending && w.isOwedRequeue() {
		w.promise(f.gaveUp, "a requeue is lost without a word")
		w.promise(f.wasRefused || w.isBarred(), "a requeue is given up for no reason")
	}
	if f.wasRequeued && w.batch.hasEnded && !f.gaveUp {
		w.promise(f.requeuedFor != record.Memory || w.slurm.memory > f.memory, "a retry gets no more memory")
		isRetry := f.requeuedFor == record.Timeout && w.job.plan.OnTimeout == settings.Retry
		w.promise(!isRetry || w.slurm.limit > f.limit, "a retry gets no more time")
	}
}

// isOwedRequeue goes by how the job has ended, and by what the manual says follows that.
func (w *world) isOwedRequeue() bool {
	p, f, s := w.job.plan, &w.facts, &w.slurm
	isPreempted := !s.info.Preempted.IsZero()
	switch {
	case !p.Acts() || w.batch.child.PID == 0 || slices.Contains(f.orders, record.ManualStop):
		return false
	case s.info.TimedOut:
		wantsMore := p.OnTimeout == settings.Requeue || p.OnTimeout == settings.Retry
		return wantsMore && f.lastTrouble.IsZero() && !f.limitWasCut && !w.batch.child.Ended && w.batch.sweeper == nil
	case !f.endedByItself:
		return false
	}
	switch w.batch.status.Number() {
	case exitSaved:
		if isPreempted {
			return f.cutShort && s.Requeues && !p.Job.NoRequeue
		}
		return p.OnTimeout == settings.Requeue
	case exitStalled:
		return p.OnStall == settings.Requeue && !f.daemonFailed
	case exitKilled:
		return p.OnOOM == settings.Retry && f.cutShort && len(f.victims) > 0
	case exitBroken:
		return p.OnFailure == settings.Requeue && !isPreempted && !f.ownerSignalled && len(f.victims) == 0
	}
	return false
}

// isBarred reports whether one of the documented bounds may stand in the way of a requeue.
func (w *world) isBarred() bool {
	p, s := w.job.plan, &w.slurm
	restarts := s.info.Restarts
	hasNoMoreMemory := s.memory >= min(s.MaxMemory, int(p.MaxMem))
	hasNoMoreTime := s.limit >= p.MaxTime || s.limit >= s.MaxTime
	status := w.batch.status.Number()
	return p.Job.NoRequeue || restarts >= p.MaxRestarts ||
		(status == exitStalled || status == exitBroken) && restarts >= p.MaxFailures ||
		status == exitKilled && hasNoMoreMemory ||
		p.OnTimeout == settings.Retry && hasNoMoreTime ||
		p.OnTimeout == settings.Requeue && restarts > 0 && !w.hasProgressed() ||
		w.now.Sub(w.facts.lastTrouble) < time.Minute && w.now.Before(s.awayUntil.Add(time.Minute))
}

// hasProgressed reports whether this attempt has started further on than the last.
func (w *world) hasProgressed() bool {
	n := len(w.startedFrom)
	return w.job.Resumes && n > 1 && w.startedFrom[n-1] > w.startedFrom[n-2]
}
