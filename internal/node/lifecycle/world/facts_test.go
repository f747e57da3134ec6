package world

import (
	"errors"
	"reflect"
	"slices"
	"time"

	"xbatch/internal/job"
	"xbatch/internal/node/lifecycle/action"
	"xbatch/internal/node/lifecycle/event"
	"xbatch/internal/record"
	"xbatch/internal/settings"
)

// lasting are the facts that a restart in place does not change.
type lasting struct {
	// isEventful is false for a healthy job.
	isEventful                bool
	limitWasNear, limitWasCut bool
	// lastTrouble is when the controller last failed to answer, or the job was suspended.
	lastTrouble time.Time
	// wasLongAway means that it has been silent for longer than the guards insist.
	wasLongAway  bool
	knowsOfGrace bool
}

// facts are what has really happened in an attempt, whatever the guards make of it.
type facts struct {
	lasting

	// What has befallen the job.
	crashed, hangs, failedToSave, lostNode  bool
	isUnhealthy, launchFailed, daemonFailed bool
	ownerSignalled, hadOwnWarning           bool
	wasObjectedTo                           bool
	orders                                  []record.Cause
	victims                                 []*process
	bareKills                               map[string]int
	pausedSince                             time.Time
	// signalIsHidden means that a signal of the owner's has become a plain status, where no guard reports on it.
	signalIsHidden bool

	// What has become of the work.
	lastWork                            time.Time
	cutByRequest, cutByKill, cutByGrace bool
	savedInGrace                        bool
	// lastSign is the launch until the work hasStarted. unitsDone counts by node.
	lastSign   time.Time
	hasStarted bool
	unitsDone  map[string]uint64
	// wentOn means that the script has begun its next command, and notDone that done-command has failed.
	wentOn, notDone bool

	// What the batch guard has said and done.
	wasStoppedAsStalled, gaveUp bool
	requeuedFor                 record.Cause
	// memory and limit are what the job had when the guard announced that requeue.
	memory int
	limit  time.Duration
	// needsAnswer lasts from a requeue that got no reply until the guard has heard of the job again.
	needsAnswer bool
	// wasRefused means that something has failed which the guard needed for a requeue.
	wasRefused, wasRequeued bool
	// endedByItself means that the guard has left while Slurm let the job run.
	endedByItself bool
}

func (w *world) noteEvent(g *guard, e event.Event) {
	w.seen[reflect.TypeOf(e)] = true
	f := &w.facts
	switch e := e.(type) {
	case event.Answered:
		g.knowsOfEnd = g.knowsOfEnd || e.Err == nil && !e.Info.Running
		if e.Err == nil && g == w.batch.guard {
			f.needsAnswer, f.knowsOfGrace = false, !e.Info.Preempted.IsZero()
		}
	case event.Requeued:
		f.needsAnswer = errors.Is(e.Err, job.ErrAway)
		f.wasRefused = f.wasRefused || errors.Is(e.Err, errRefused)
	case event.Inspected:
		f.wasRefused = f.wasRefused || errors.Is(e.Err, errRefused)
	case event.Reviewed:
		f.notDone = e.Unfinished
		f.isEventful = f.isEventful || e.Unfinished
	case event.Visited:
		f.isEventful = f.isEventful || e.Err != nil
	}
}

// noteAction keeps a requeue for health apart from any that the script comes to need.
func (w *world) noteAction(g *guard, a action.Action) {
	if _, launches := a.(action.Launch); launches && g == w.batch.guard {
		w.facts.wasRefused, w.facts.gaveUp, w.facts.lastWork = false, false, w.now
		w.facts.lastSign, w.facts.hasStarted = w.now, false
	}
}

func (w *world) noteLine(e record.Event) {
	f := &w.facts
	switch e.Kind {
	case record.Requeued:
		f.requeuedFor, f.memory, f.limit = e.Cause, w.slurm.memory, w.slurm.limit
	case record.GaveUp:
		f.gaveUp = true
	case record.Stalled:
		f.wasStoppedAsStalled = e.Cause != ""
	default:
	}
}

// noteEndOfWork finds work that has ended unfinished, for something that a guard must see to.
func (w *world) noteEndOfWork(k *worker) {
	p, f := w.job.plan, &w.facts
	if k.hasFinished || !w.slurm.info.Running || !p.Acts() {
		return
	}
	isInStep := k.guard != w.batch.guard
	switch {
	case slices.Contains(f.victims, k.process):
		isLeftToScript := p.OnOOM == settings.Warn || p.Script.CopiesFromScratch || w.job.Script == supervised
		isWatched := k.guard != nil && p.Gated() && !w.processes[k.guard.child.PID].hasEnded
		f.cutByKill = f.cutByKill || isWatched && !isLeftToScript
	case k.wasAsked:
		f.cutByRequest, f.savedInGrace = true, f.savedInGrace || w.inGrace()
	case isInStep && w.inGrace() && p.OnPreempt != settings.Stop:
		f.cutByGrace = f.cutByGrace || !f.ownerSignalled && !f.crashed && len(f.victims) == 0
	}
}

// isCutShort leaves out a kill whose guard may have been ended too, by the owner or with its node.
func (w *world) isCutShort() bool {
	return w.facts.cutByRequest || w.facts.cutByKill && !w.facts.ownerSignalled && !w.facts.lostNode
}

// couldKnowOfGrace reports whether the controller has told the guards all that they need.
func (w *world) couldKnowOfGrace() bool {
	return w.facts.lastTrouble.IsZero() || w.facts.knowsOfGrace && w.hasExposedStep()
}

// couldKnowOfGraceInTime is the same before the script's next command, which waits if a step has died of TERM.
func (w *world) couldKnowOfGraceInTime() bool {
	last := w.steps[len(w.steps)-1]
	diedOfTerm := w.hasExposedStep() && last.worst == exitTerminated
	return w.facts.lastTrouble.IsZero() || diedOfTerm && !w.facts.wasLongAway
}

func (w *world) hasExposedStep() bool {
	return slices.ContainsFunc(w.steps, func(s *step) bool { return s.isExposed })
}

func (w *world) wasPreempted() bool { return !w.slurm.info.Preempted.IsZero() }

func (w *world) inGrace() bool { return w.slurm.info.Running && w.wasPreempted() }

// hasFailed reports whether anything has gone wrong by itself.
func (w *world) hasFailed() bool {
	f := &w.facts
	inWork := f.crashed || f.failedToSave || w.job.Status != 0 || len(f.victims) > 0
	return inWork || f.launchFailed || f.daemonFailed || w.hasDeadNode()
}

// hasProgressed reports whether this attempt has started further on than the last, and has more to do.
func (w *world) hasProgressed() bool {
	n := len(w.startedFrom)
	return w.job.Resumes && !w.facts.notDone && n > 1 && w.startedFrom[n-1] > w.startedFrom[n-2]
}
