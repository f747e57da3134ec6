package world

import (
	"slices"
	"syscall"
	"time"

	"xbatch/internal/node/lifecycle/action"
	"xbatch/internal/node/lifecycle/event"
	"xbatch/internal/record"
	"xbatch/internal/settings"
)

// An incident is planned for one of that many attempts, and for more if a setting is about it.
type incident struct {
	name       string
	oneIn      int
	hasSetting bool
	happen     func()
}

func (w *world) planIncidents() {
	p := w.job.plan
	all := []incident{
		{"scancel", 8, false, w.cancel},
		{"scontrol requeue", 30, false, w.requeueByOwner},
		{"a preemption", 15, p.OnPreempt != settings.Stop, w.beginGrace},
		{"the time limit moves", 20, p.OnTimeout != settings.Stop, w.moveLimit},
		{"the controller goes away", 12, false, w.loseController},
		{"a suspension", 40, p.Watches(), w.suspend},
		{"the owner pauses the work", 60, p.Watches(), w.pause},
		{"xctl checkpoint", 8, false, w.orderCheckpoint},
		{"the owner sends a signal", 12, p.OnFailure.Repeats(), w.signalByOwner},
		{"memory runs out", 10, p.OnOOM == settings.Retry, w.runOutOfMemory},
		{"the work crashes", 16, p.StopsOnFailure(), w.crash},
		{"a node is lost", 60, p.StopsOnFailure(), w.loseNode},
		{"a node dies", 12, p.SpareNodes > 0, w.killNode},
		{"a pulse stops", 30, p.SpareNodes > 0, w.losePulse},
		{"the work hangs", 12, p.Watches(), w.hang},
	}
	misfortune := pick(w, 1, 1, 2, 3)
	for _, i := range all {
		odds := misfortune
		if i.hasSetting {
			odds *= 3
		}
		if w.IntN(i.oneIn) < odds {
			w.incidents = append(w.incidents, i)
			w.after(w.upTo(pick(w, 5*time.Second, 30*time.Second, 2*time.Minute)), w.nextIncident)
		}
	}
}

// provoke brings an incident forward to when a guard is in the middle of something.
func (w *world) provoke(a action.Action) {
	if len(w.incidents) > 0 && !isRoutine(a) && w.oneIn(8) {
		w.after(w.upTo(pick(w, 10*time.Millisecond, 3*time.Second)), w.nextIncident)
	}
}

func (w *world) nextIncident() {
	if len(w.incidents) == 0 || !w.slurm.info.Running {
		return
	}
	i := w.IntN(len(w.incidents))
	next := w.incidents[i]
	w.incidents = slices.Delete(w.incidents, i, i+1)
	w.facts.isEventful = true
	w.tell("world", next.name)
	next.happen()
}

func (w *world) requeueByOwner() {
	if w.slurm.info.Running && !w.slurm.forbidsRequeue {
		w.requeue("the owner's requeue is carried out")
	}
}

func (w *world) moveLimit() {
	s := &w.slurm
	if s.limit == 0 || !s.info.Preempted.IsZero() {
		return
	}
	limit := pick(w, 0, s.limit+time.Minute, s.limit+3*time.Minute, s.limit-time.Minute)
	w.facts.limitWasCut = w.facts.limitWasCut || 0 < limit && limit < s.limit
	w.facts.limitWasNear = true // as far as the guard may know
	w.setLimit(limit)
}

func (w *world) loseController() {
	length := w.upTo(pick(w, 20*time.Second, 20*time.Second, 10*time.Minute))
	w.slurm.awayUntil, w.facts.wasLongAway = w.now.Add(length), length > insistTime-time.Minute
}

func (w *world) suspend() {
	send := func(sig syscall.Signal) {
		w.facts.lastTrouble, w.facts.pausedSince = w.now, time.Time{}
		w.signalSteps(sig)
		for _, p := range w.batch.family() {
			w.signal(p, sig)
		}
	}
	send(syscall.SIGSTOP)
	w.after(w.upTo(time.Minute), func() { send(syscall.SIGCONT) })
}

// pause is a STOP for the work alone, which the guards live through.
func (w *world) pause() {
	paused := w.liveWorkers()
	if len(paused) > 0 {
		w.facts.pausedSince = w.now
	}
	for _, k := range paused {
		w.signal(k.process, syscall.SIGSTOP)
	}
	w.after(w.upTo(2*time.Minute), func() {
		w.facts.pausedSince = time.Time{}
		for _, k := range paused {
			w.signal(k.process, syscall.SIGCONT)
		}
	})
}

func (w *world) orderCheckpoint() {
	if w.job.plan.Guard == settings.Off || w.batch.isStopped {
		return
	}
	cause := pick(w, record.Manual, record.ManualStop)
	w.facts.orders = append(w.facts.orders, cause)
	w.batch.emit(event.Ordered{Cause: cause})
}

// signalByOwner is scancel --signal: to the steps, with --batch, or with --full.
func (w *world) signalByOwner() {
	sig := pick(w, syscall.SIGTERM, syscall.SIGTERM, syscall.SIGINT, syscall.SIGUSR1)
	reach := pick(w, "steps", "batch", "full")
	if reach == "steps" && w.oneIn(4) { // scancel JOB.STEP
		sig = syscall.SIGKILL
	}
	w.tell("world", sig.String()+" to "+reach)
	w.facts.ownerSignalled = true
	if reach == "batch" {
		w.signalBatch(sig)
		return
	}
	for _, s := range w.steps {
		isStarting := s.caller != nil && !s.caller.hasEnded
		w.facts.signalIsHidden = w.facts.signalIsHidden || isStarting || s.srun.Bare && w.job.Program.SavedStatus != 0
	}
	w.signalSteps(sig)
	if reach == "full" {
		w.signalGroup(sig)
	}
}

// someWorker returns nil if none runs.
func (w *world) someWorker() *worker {
	live := w.liveWorkers()
	if len(live) == 0 {
		return nil
	}
	return pick(w, live...)
}

// runOutOfMemory kills a worker, or a child of one, which may then wait for that for ever.
func (w *world) runOutOfMemory() {
	k := w.someWorker()
	if k == nil || k.survivesKill {
		return
	}
	victim := k.process
	if w.oneIn(3) {
		victim = w.spawn(k.process, "child")
		k.hangs = k.hangs || w.oneIn(2)
		w.facts.hangs = w.facts.hangs || k.hangs
	}
	w.facts.victims = append(w.facts.victims, victim)
	if g := k.guard; g != nil {
		g.kills++
		g.post(w.upTo(10*time.Millisecond), g.checkKills)
	} else {
		w.killInBareStep(k)
	}
	w.signal(victim, syscall.SIGKILL)
}

// killInBareStep has the batch guard find the kill at its next look, or srun's stand-in report it.
func (w *world) killInBareStep(k *worker) {
	if w.facts.bareKills == nil {
		w.facts.bareKills = map[string]int{}
	}
	w.facts.bareKills[k.node]++
	srun := w.steps[0].srun
	w.after(w.upTo(2*time.Second), func() {
		e := event.BareKilled{Count: 1}
		if k.hasEnded {
			e.Lost = &srun.ID
		}
		if !srun.hasEnded {
			w.batch.emit(e)
		}
	})
}

func (w *world) crash() {
	k := w.someWorker()
	if k != nil && !k.survivesKill {
		w.facts.crashed = true
		w.exit(k.process, exitBroken)
	}
}

// loseNode ends the steps of a job that has --no-kill.
func (w *world) loseNode() {
	if len(w.job.nodes) > 1 && len(w.steps) > 0 {
		w.facts.crashed, w.facts.lostNode = true, true
		w.signalSteps(syscall.SIGKILL)
	}
}

// hang stops all the work, some of it in a driver, where KILL does not reach.
func (w *world) hang() {
	for _, k := range w.liveWorkers() {
		w.facts.hangs, k.hangs, k.survivesKill = true, true, w.oneIn(6)
	}
}
