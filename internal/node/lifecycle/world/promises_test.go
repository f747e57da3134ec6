package world

import (
	"slices"
	"syscall"
	"time"

	"xbatch/internal/job"
	"xbatch/internal/node/lifecycle/action"
	"xbatch/internal/record"
	"xbatch/internal/settings"
	"xbatch/internal/survey"
)

type brokenPromise string

func (w *world) promise(isKept bool, otherwise string) {
	if !isKept {
		panic(brokenPromise(otherwise))
	}
}

// checkAction holds each action against what is true when a guard takes it.
func (w *world) checkAction(g *guard, a action.Action) {
	p, f := g.plan, &w.facts
	w.promise(p.Guard != settings.Observe || onlyObserves(a), "an observed job is interfered with")
	switch a := a.(type) {
	case action.Query:
		w.promise(f.isEventful || w.mustKeepAsking(), "a healthy job makes a request")
	case action.Deliver:
		w.promise(p.Checkpoints() || len(f.orders) > 0, "a program is signalled, and nothing asks for that")
	case action.SignalSteps:
		w.promise(a.Signal != syscall.SIGTERM || w.wasPreempted(), "steps get a TERM that Slurm would not have sent")
	case action.Forward:
		if task, isTask := g.role.(*taskGuard); isTask && a.Signal == syscall.SIGTERM {
			w.checkTermToTask(task)
		}
	case action.Teardown:
		w.promise(w.mayBeStopped(g), "a job that is not being stopped is torn down")
	case action.Launch:
		if g == w.batch.guard {
			w.checkLaunch()
		}
	case action.Requeue:
		w.checkRequeue()
	case action.Exit:
		w.promise(g.child.PID == 0 || g.child.Ended, "a guard leaves before its child")
	}
}

// onlyObserves allows what plain Slurm does too, lines, and what finds things out.
func onlyObserves(a action.Action) bool {
	switch a := a.(type) {
	case action.Launch:
		return !a.Listen
	case action.Prepare:
		return a.OnlyChecks
	case action.Forward:
		return !a.SparesRelay
	case action.Exit, action.Say, action.Note, action.Refuse:
		return true
	case action.Visit:
		return a.Request.Purpose != survey.Save
	}
	return isRoutine(a)
}

// mustKeepAsking reports whether a setting depends on something of which Slurm sends the job no word.
func (w *world) mustKeepAsking() bool {
	p := w.job.plan
	startsLate := p.HealthCommand != "" || p.Prelude != ""
	needsClock := p.OnTimeout != settings.Stop && (startsLate || !p.Job.OurWarning)
	mayMissGrace := p.OnPreempt != settings.Stop && (startsLate || w.hasExposedStep())
	return needsClock || mayMissGrace || p.OnPreempt == settings.Continue
}

func (w *world) checkLine(e record.Event) {
	f := &w.facts
	w.promise(f.isEventful, "a healthy job's log has a line of ours")
	w.promise(e.Bound != record.NoProgress || !w.hasProgressed(), "a job that progresses is given up")
	if e.Kind == record.Restarted {
		w.checkRestart(e)
	}
	if e.Kind == record.Stalled {
		w.promise(w.hasStalled(), "a job at work is taken for stalled")
		isPaused := !f.pausedSince.IsZero() && w.now.Sub(f.pausedSince) > 2*job.QueryTimeout+2*time.Second
		w.promise(!isPaused || len(w.liveWorkers()) == 0, "a paused job is taken for stalled")
	}
}

// checkTermToTask is about the TERM that starts a grace time. In doubt a guard passes any TERM on.
func (w *world) checkTermToTask(t *taskGuard) {
	f, workers := &w.facts, w.workersBelow(t.process)
	usesGrace := t.plan.Acts() && t.plan.OnPreempt != settings.Stop
	isOnlyGrace := !f.ownerSignalled && !f.crashed && !f.hangs && f.lastTrouble.IsZero()
	if !w.inGrace() || !usesGrace || !isOnlyGrace || len(workers) == 0 {
		return
	}
	t.graceTerms++
	w.promise(t.plan.OnPreempt != settings.Continue, "TERM is not held back in a grace time")
	w.promise(t.graceTerms == 1 && !workers[0].wasAsked, "TERM cuts a save short")
}

func (w *world) mayBeStopped(g *guard) bool {
	p, f := g.plan, &w.facts
	task, isTask := g.role.(*taskGuard)
	isTold := isTask && (task.isDismissed || f.daemonFailed || w.batch.hasEndedSteps)
	isKilled := len(f.victims) > 0 && p.OnOOM != settings.Warn
	hasFailed := (w.hasFailed() || f.ownerSignalled) && p.StopsOnFailure()
	hasStalled := w.hasStalled() && p.OnStall != settings.Warn
	return g.knowsOfEnd || g.child.Ended || isTold || isKilled || hasFailed || hasStalled || w.dead != ""
}

func (w *world) checkRequeue() {
	p, f := w.job.plan, &w.facts
	w.promise(!w.batch.knowsOfEnd, "a job that was cancelled, or has otherwise ended, is requeued")
	w.promise(!f.needsAnswer, "a requeue is repeated without asking, and may be made twice")
	w.promise(!p.Job.NoRequeue, "a job with --no-requeue is requeued")
	isFree := f.requeuedFor == record.Manual || f.wasRequeued // Slurm refuses the repeat of one that it has carried out
	w.promise(isFree || w.requeues < p.MaxRestarts, "a requeue goes beyond max-restarts")
	w.promise(w.isCalledFor(f.requeuedFor), "nothing calls for this requeue: "+string(f.requeuedFor))
}

// isCalledFor reports whether that cause is true, and brings a requeue. No signal of the owner's is one.
func (w *world) isCalledFor(cause record.Cause) bool {
	p, f := w.job.plan, &w.facts
	switch cause {
	case record.Timeout:
		return wantsMoreTime(p.Settings) && f.limitWasNear
	case record.Requested:
		return p.OnTimeout == settings.Requeue
	case record.Preemption:
		return w.wasPreempted() && w.slurm.Requeues && w.slurm.Release < job.RemembersGrace
	case record.Memory:
		return p.OnOOM == settings.Retry && len(f.victims) > 0
	case record.Stall:
		return p.OnStall.Repeats() && f.wasStoppedAsStalled
	case record.DeadNode:
		return w.dead != "" || f.wasObjectedTo
	case record.Failure:
		return p.OnFailure.Repeats() && (w.hasFailed() || f.signalIsHidden)
	case record.Health:
		return f.isUnhealthy
	case record.Launch:
		return f.launchFailed
	default:
		return cause == record.Manual && slices.Contains(f.orders, cause)
	}
}

func wantsMoreTime(s settings.Settings) bool {
	return s.OnTimeout == settings.Requeue || s.OnTimeout == settings.Retry
}

// checkNextCommand is called when the script starts the command after its work. Only the gate is sure to stop it.
func (w *world) checkNextCommand() {
	mustStop := w.isCutShort() || w.facts.cutByGrace && w.couldKnowOfGraceInTime()
	w.promise(!mustStop || !w.job.plan.Gated(), "the script goes on after unfinished work")
}

// watchForIdleness finds a job in which nothing runs any more, and that does not end.
func (w *world) watchForIdleness() {
	const patience = 2 * time.Minute
	lastBusy := w.now
	var check func()
	check = func() {
		script := w.batch.script
		isInTrap := script != nil && script.farewell != nil && !script.hasEnded
		if len(w.liveWorkers()) > 0 || w.inGrace() || isInTrap {
			lastBusy = w.now
		}
		allowed := patience
		if w.dead != "" { // a save that waits for it gets all of its time
			allowed *= 2
		}
		isIdle := w.now.Sub(lastBusy) > allowed && w.now.Sub(w.facts.lastTrouble) > allowed
		w.promise(!isIdle, "the guard waits for nothing")
		w.after(patience/4, check)
	}
	check()
}

func (w *world) judgeAttempt() {
	f, status := &w.facts, w.batch.status
	w.promise(f.isEventful || status.OK() && f.wentOn && !w.slurm.isPending, "a healthy job fails")
	isUnfinished := w.isCutShort() || f.notDone || w.facts.cutByGrace && w.couldKnowOfGrace()
	w.promise(!f.endedByItself || !isUnfinished || !status.OK(), "unfinished work exits 0")
	if !w.slurm.isPending && w.isOwedRequeue() {
		w.promise(f.gaveUp, "a requeue is lost without a word")
		w.promise(f.wasRefused || w.mayBeBarred(), "a requeue is given up for no reason")
	}
	if f.wasRequeued && w.batch.hasEnded && !f.gaveUp && !f.wasLongAway {
		retriesTime := f.requeuedFor == record.Timeout && w.job.plan.OnTimeout == settings.Retry
		w.promise(!retriesTime || w.slurm.limit > f.limit, "a retry gets no more time")
		w.promise(f.requeuedFor != record.Memory || w.slurm.memory > f.memory, "a retry gets no more memory")
	}
}

// isOwedRequeue goes by how the job has ended, and by what the manual says follows that.
func (w *world) isOwedRequeue() bool {
	p, f, s := w.job.plan, &w.facts, &w.slurm
	switch {
	case !p.Acts() || w.batch.script == nil || slices.Contains(f.orders, record.ManualStop):
		return false
	case s.info.TimedOut:
		hadChance := f.lastTrouble.IsZero() && !f.limitWasCut
		return wantsMoreTime(p.Settings) && hadChance && !w.batch.child.Ended && w.batch.sweeper == nil
	case !f.endedByItself:
		return false
	}
	switch w.batch.status.Number() {
	case exitSaved:
		if w.wasPreempted() {
			return f.savedInGrace && p.OnPreempt != settings.Stop && s.Requeues && !s.forbidsRequeue && !f.wasLongAway
		}
		return p.OnTimeout == settings.Requeue || len(f.orders) > 0 && f.cutByRequest && !f.limitWasNear
	case exitStalled:
		return p.OnStall.Repeats() && f.wasStoppedAsStalled
	case exitKilled:
		return p.OnOOM == settings.Retry && f.cutByKill && !f.ownerSignalled && !f.lostNode && !f.wasLongAway
	case exitBroken:
		isDisturbed := w.wasPreempted() || f.ownerSignalled || f.hadOwnWarning || len(f.victims) > 0
		mayBeSave := p.CheckpointCommand != "" && (f.limitWasNear || len(f.orders) > 0)
		return p.OnFailure.Repeats() && !isDisturbed && !mayBeSave && !f.wasLongAway
	}
	return false
}

// mayBeBarred reports whether one of the documented bounds may stand in the way of a requeue.
func (w *world) mayBeBarred() bool {
	p, f, s := w.job.plan, &w.facts, &w.slurm
	restarts := s.info.Restarts
	if p.Job.NoRequeue || restarts >= p.MaxRestarts || f.wasLongAway || f.ownerSignalled {
		return true
	}
	switch {
	case w.dead != "" && w.batch.number > p.MaxFailures:
		return true
	case w.batch.status.Number() == exitStalled || w.batch.status.Number() == exitBroken:
		return w.batch.number > p.MaxFailures
	case w.batch.status.Number() == exitKilled && f.endedByItself:
		return s.memory >= min(s.MaxMemory, int(p.MaxMem))
	case p.OnTimeout == settings.Retry:
		return s.limit >= min(p.MaxTime, s.MaxTime)
	}
	mayLookInterrupted := f.notDone && len(f.victims) > 0 // the kernel's KILL and the owner's give one status
	// Long after a request to save, the TERM with which a visit ends a bare task's shell looks like the owner's.
	isLateInBareStep := w.job.Program.GoesOn && w.hasExposedStep()
	return restarts > 0 && !w.hasProgressed() || mayLookInterrupted || isLateInBareStep && len(f.orders) > 0
}
