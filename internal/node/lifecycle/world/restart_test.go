package world

import (
	"slices"
	"syscall"
	"time"

	"xbatch/internal/node/lifecycle/action"
	"xbatch/internal/node/lifecycle/blame"
	"xbatch/internal/node/lifecycle/event"
	"xbatch/internal/node/lifecycle/restart"
	"xbatch/internal/record"
	"xbatch/internal/record/news"
	"xbatch/internal/survey"
)

// roster gives a job its spare, and the script its nodes.
func (w *world) roster() restart.Roster {
	w.working = w.job.nodes
	if w.job.plan.SpareNodes == 0 {
		return restart.Roster{}
	}
	return restart.NewRoster(append(slices.Clone(w.job.nodes), "n3"), "n1", len(w.job.nodes))
}

func (w *world) hasDeadNode() bool { return slices.Contains(w.working, w.dead) }

// renew forgets what the real guard does. What has been running stays, unless somebody ends it.
func (b *batchGuard) renew(a action.Renew) {
	w := b.w
	if len(a.Working) > 0 {
		w.working = a.Working
	}
	if a.Past.Attempt > b.number {
		w.startedFrom = append(w.startedFrom, w.saved)
	}
	b.forget()
	b.number, b.exposed, b.hasEndedSteps, b.found = a.Past.Attempt, nil, false, w.findWork()
	w.earlierSteps, w.steps, w.workers = slices.Concat(w.earlierSteps, w.steps), nil, nil
	w.facts = facts{lasting: w.facts.lasting}
}

// leftovers lists what runs on the script's nodes, but for Slurm and the batch guard.
func (w *world) leftovers() (all []*process) {
	for pid := 1; pid <= len(w.processes); pid++ {
		p := w.processes[pid]
		if !p.hasEnded && p.parent != nil && slices.Contains(w.working, p.node) {
			all = append(all, p)
		}
	}
	return all
}

// vacate stands for the hook that goes before the others in a restart.
func (b *batchGuard) vacate(then func()) {
	w := b.w
	object := func(found news.Blame) {
		w.facts.wasObjectedTo = true
		objection := &event.Objection{Cause: record.DeadNode, Blame: found}
		b.emitLater(time.Second, event.Prepared{TookTime: true, Objection: objection})
	}
	w.call(w.refusal, func(err error) {
		if err != nil {
			object(news.Blame{Ground: record.Unchecked})
			return
		}
		for _, p := range w.leftovers() {
			w.signal(p, syscall.SIGKILL)
		}
		left := w.leftovers()
		switch {
		case w.hasDeadNode():
			object(news.Blame{Nodes: []string{w.dead}, Ground: record.NoAnswer})
		case len(left) > 0:
			object(news.Blame{Nodes: []string{left[0].node}, Ground: record.HoldsLeftovers})
		default:
			b.post(w.upTo(time.Second), then)
		}
	})
}

func (b *batchGuard) look(a action.Look) {
	w, emit := b.w, b.emitter()
	look := func(err error) {
		var sight blame.Sight
		for _, node := range w.working {
			switch {
			case err != nil:
			case node == w.dead:
				sight.Nodes = append(sight.Nodes, survey.Node{Name: node, Fault: survey.NoAnswer})
			default:
				sight.Nodes = append(sight.Nodes, survey.Node{Name: node, Groups: w.groupsOn(node)})
			}
		}
		for _, line := range w.record {
			if line.Kind == record.TaskFailed && line.Cause != "" && line.Attempt == b.number {
				sight.Failures = append(sight.Failures, line)
			}
		}
		b.post(w.upTo(pick(w, time.Second, 12*time.Second)), func() { emit(event.Looked{Sight: sight}) })
	}
	b.post(a.After, func() { w.call(w.refusal, look) })
}

// abandon ends the sruns once nothing is left of their tasks on the nodes that live.
func (b *batchGuard) abandon(a action.Abandon) {
	w := b.w
	hasTask := func(stepd *process) bool { return stepd.node != w.dead && len(stepd.children) > 0 }
	for _, s := range w.steps {
		var check func()
		check = func() {
			if slices.ContainsFunc(s.stepds, hasTask) {
				w.act(s.srun, time.Second, check)
				return
			}
			w.signal(s.srun, syscall.SIGKILL)
		}
		if a.Daemons || !s.srun.IsKeeper() {
			w.act(s.srun, time.Second, check)
		}
	}
}

// killNode takes one without a word. Tasks on the others wait for it, give up on it, or notice nothing.
func (w *world) killNode() {
	if w.job.plan.SpareNodes == 0 || w.dead != "" {
		return
	}
	w.dead = pick(w, "n2", "n2", "n3")
	w.tell("world", w.dead+" dies")
	w.after(5*time.Second, func() { w.batch.emit(event.PulseChanged{Silent: []string{w.dead}}) })
	for _, p := range w.processes {
		p.hasEnded = p.hasEnded || p.node == w.dead && p.parent != nil
	}
	if w.hasDeadNode() {
		pick(w, w.hang, w.crash, func() {})()
	}
}

// losePulse is a fault of the step that gives it, on a node that lives.
func (w *world) losePulse() {
	if w.job.plan.SpareNodes > 0 && w.dead == "" {
		w.batch.emit(event.PulseChanged{Silent: []string{"n2"}})
	}
}

// findUnhealthy follows a fault.
func (w *world) findUnhealthy() *[]string {
	if w.oneIn(4) {
		return &[]string{pick(w, w.working...)}
	}
	return new([]string)
}

// checkRestart holds the announcement of a restart in place against the manual.
func (w *world) checkRestart(e record.Event) {
	p, f := w.job.plan, &w.facts
	w.promise(!w.batch.knowsOfEnd, "a job that was cancelled, or has otherwise ended, is restarted")
	w.promise(!f.knowsOfGrace, "a preempted job is restarted in place")
	isWanted := restart.IsInPlace(e.Cause, p.Settings) && w.isCalledFor(e.Cause)
	w.promise(isWanted, "nothing calls for this restart: "+string(e.Cause))
	if len(p.ProgressFiles) == 0 || w.files() == w.batch.found.Files {
		w.fruitless++
	}
	w.promise(w.fruitless <= p.MaxFailures, "a restart goes beyond max-failures")
}

func (w *world) checkLaunch() {
	w.promise(len(w.leftovers()) == 0, "a process of one attempt reaches the next")
	hasItsNodes := len(w.working) == len(w.job.nodes) && slices.Contains(w.working, "n1")
	w.promise(hasItsNodes, "the script gets other nodes than it has asked for")
}

// checkBlame leaves out the grounds that the world makes up.
func (w *world) checkBlame(b news.Blame) {
	switch b.Ground {
	case record.NoAnswer, record.Down:
		w.promise(slices.Equal(b.Nodes, []string{w.dead}), "a node that lives is taken for dead")
	case record.FailedFirstTwice, record.DiedOfSignal:
		w.promise(w.hasFailed() || w.facts.ownerSignalled || w.dead != "", "a node is blamed though nothing has failed")
	default:
	}
}
