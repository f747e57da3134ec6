package world

import (
	"slices"
	"syscall"
	"time"

	"xbatch/internal/job"
	"xbatch/internal/node/lifecycle/event"
	"xbatch/internal/plan"
	"xbatch/internal/settings"
)

// step is an srun, and a task on each node. A process that stands for slurmstepd is above each task.
type step struct {
	w      *world
	srun   *process
	stepds []*process
	guards []*taskGuard
	// left counts the tasks that run, and worst is the highest status of the others.
	left, worst int
	// releases counts the daemons' tasks that have told their caller how they started.
	releases int
	caller   *process
	// isExposed means that no guard can hold back the TERM of a grace time.
	isExposed bool
}

func (w *world) newStep(srun *process) *step {
	s := &step{w: w, srun: srun}
	srun.Caught = job.SetOf(syscall.SIGTERM, syscall.SIGINT, syscall.SIGUSR1)
	srun.onSignal = func(sig syscall.Signal) {
		if sig != syscall.SIGUSR1 {
			sig = syscall.SIGKILL
		}
		s.signal(sig)
	}
	srun.onEnd = append(srun.onEnd, func() { w.after(time.Second, func() { s.signal(syscall.SIGKILL) }) })
	w.steps = append(w.steps, s)
	return s
}

// srun runs a guarded task on each node.
func srun(start starter) command {
	return func(sh *bash) []*process {
		w := sh.w
		s := w.newStep(w.spawn(sh.process, "srun"))
		p := w.stepPlan()
		if p.Site.SignalsAll {
			s.expose()
		}
		if p.SpareNodes > 0 && w.oneIn(8) {
			w.batch.emit(event.StepsShare{})
		}
		s.launch(func(stepd *process) { s.guards = append(s.guards, w.startTaskGuard(s, stepd, p, start)) })
		return []*process{s.srun}
	}
}

// stepPlan is the job's. Where that has no guard, the step has one all the same, as after xrun.
func (w *world) stepPlan() plan.Plan {
	p := w.job.plan
	if p.Guard == settings.Off {
		p.Guard = settings.On
	}
	p.Step.AfterKill = w.batch.hasEndedSteps
	return p
}

func bareSrun(sh *bash) []*process {
	w := sh.w
	s := w.newStep(w.spawn(sh.process, "srun"))
	s.srun.Bare = true
	s.expose()
	s.launch(func(stepd *process) { pick[starter](w, startWorker, startInnerScript)(w, stepd) })
	return []*process{s.srun}
}

func (s *step) expose() {
	s.isExposed = true
	if s.w.job.plan.OnPreempt != settings.Stop {
		s.w.batch.expose(s.srun)
	}
}

// launch starts the tasks, if the controller lets it. In a restarted job it may not.
func (s *step) launch(startTask func(stepd *process)) {
	w := s.w
	isRestarted := w.slurm.info.Restarts > 0 && w.batch.epoch == 0
	if !w.slurm.info.Running || isRestarted && w.oneIn(4) {
		failure := event.StepEnded{Away: w.slurm.info.Running && w.oneIn(2)}
		w.act(s.srun, w.upTo(2*time.Second), func() {
			if isRestarted {
				w.facts.launchFailed = true
				w.batch.emit(failure)
			}
			w.exit(s.srun, 1)
		})
		return
	}
	for _, node := range w.working {
		if node == w.dead { // srun waits for that task
			s.left++
			continue
		}
		stepd := w.spawn(nil, "slurmstepd")
		stepd.node = node
		startTask(stepd)
		task := stepd.children[0]
		task.onEnd = append(task.onEnd, func() { s.taskEnded(stepd, task) })
		s.stepds, s.left = append(s.stepds, stepd), s.left+1
	}
}

func (s *step) taskEnded(stepd, task *process) {
	w := s.w
	s.left, s.worst = s.left-1, max(s.worst, task.status.Number())
	for _, leftover := range stepd.family()[1:] {
		w.signal(leftover, syscall.SIGKILL)
	}
	if s.left > 0 {
		return
	}
	w.act(s.srun, w.upTo(50*time.Millisecond), func() {
		if w.batch.number > 1 {
			w.batch.emit(event.StepEnded{Launched: true})
		}
		if s.worst == exitTerminated && s.srun.Stdout != "" {
			w.batch.emit(event.StepTerminated{})
		}
		s.reportInterruption()
		w.exit(s.srun, s.worst)
	})
}

// reportInterruption is all that srun's stand-in can make of a status.
func (s *step) reportInterruption() {
	p := s.w.job.plan
	isUnexplained := s.worst != 0 && s.worst != exitSaved && !s.srun.Bare && p.StopsOnFailure()
	switch {
	case !p.Job.ComesBack || s.caller != nil:
	case s.worst > 128 && s.w.facts.lostNode:
		s.w.batch.emit(event.StepInterrupted{LostNode: true})
	case s.worst > 128:
		s.w.batch.emit(event.StepInterrupted{Signal: syscall.Signal(s.worst - 128)})
	case s.srun.Bare && p.OnFailure == settings.Restart && s.worst != 0:
		s.w.batch.emit(event.StepFailed{Launcher: "srun", Status: job.Status{Code: s.worst}})
	case isUnexplained:
		s.w.batch.emit(event.StepInterrupted{})
	}
}

// signal reaches the top of each task, or all of it.
func (s *step) signal(sig syscall.Signal) {
	reachesAll := s.w.job.plan.Site.SignalsAll || job.SetOf(syscall.SIGKILL, syscall.SIGSTOP, syscall.SIGCONT).Has(sig)
	for _, stepd := range s.stepds {
		s.w.soon(func() {
			targets := slices.Clone(stepd.children)
			if reachesAll {
				targets = stepd.family()[1:]
			}
			for _, p := range targets {
				s.w.signal(p, sig)
			}
		})
	}
}

// srunDaemon returns when the daemons have started. Their keeper stays, as an orphan.
func srunDaemon(sh *bash) []*process {
	w := sh.w
	if !w.job.plan.Acts() {
		return nil
	}
	caller := w.spawn(sh.process, "xrun")
	s := w.newStep(w.spawn(caller, "xguard", "keep"))
	s.caller = caller
	s.srun.onSignal = func(syscall.Signal) { s.dismiss() }
	s.srun.onEnd = append(s.srun.onEnd, func() { w.exit(caller, max(s.srun.status.Number(), 1)) })
	p := w.stepPlan()
	p.Step.Token = "token"
	s.launch(func(stepd *process) { s.guards = append(s.guards, w.startTaskGuard(s, stepd, p, startDaemon)) })
	return []*process{caller}
}

func (s *step) dismiss() {
	for _, g := range s.guards {
		s.w.soon(func() {
			g.isDismissed = true
			g.emit(event.Dismissed{})
		})
	}
}

func (s *step) release(status job.Status) {
	s.releases++
	if !status.OK() {
		s.dismiss()
	}
	if !status.OK() || s.releases == len(s.guards) {
		s.w.act(s.caller, time.Millisecond, func() { s.w.exit(s.caller, status.Number()) })
	}
}

// startDaemon starts a launcher that leaves a daemon behind. Either may fail.
func startDaemon(w *world, parent *process) *process {
	launcher := w.spawn(parent, "launcher")
	daemon := w.spawn(launcher, "daemon")
	if w.oneIn(4) {
		w.facts.isEventful, daemon.Ignored = true, term
	}
	code := 0
	if w.oneIn(4) {
		w.facts.isEventful, w.facts.daemonFailed = true, true
		code = pick(w, 0, 0, 1)
		w.act(daemon, w.upTo(pick(w, time.Second, 10*time.Second)), func() { w.exit(daemon, 1) })
	}
	w.act(launcher, w.upTo(time.Second), func() { w.exit(launcher, code) })
	return launcher
}
