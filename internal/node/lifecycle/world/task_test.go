package world

import (
	"syscall"
	"time"

	"xbatch/internal/job"
	"xbatch/internal/node/lifecycle"
	"xbatch/internal/node/lifecycle/action"
	"xbatch/internal/node/lifecycle/event"
	"xbatch/internal/node/wire"
	"xbatch/internal/plan"
	"xbatch/internal/record"
)

// taskGuard is the guard around one task.
type taskGuard struct {
	*guard
	of          *step
	start       starter
	stamp       *record.Task
	isDismissed bool
	// graceTerms counts the TERMs that it has passed on in a grace time.
	graceTerms int
}

func (w *world) startTaskGuard(s *step, stepd *process, p plan.Plan, start starter) *taskGuard {
	where := lifecycle.Where{Node: stepd.node, Rank: len(s.guards), First: len(s.guards) == 0}
	t := &taskGuard{of: s, start: start, stamp: &record.Task{Step: "0", Node: where.Node, Rank: where.Rank}}
	t.guard = w.newGuard(stepd, stepd.node, p, t)
	t.child.Daemon = p.Step.Token != ""
	t.machine = lifecycle.ForTask(p, where, w.memoryOfGuard())
	t.emit(event.Started{})
	return t
}

func (t *taskGuard) poll() {}

func (t *taskGuard) perform(a action.Action) {
	w := t.w
	switch a := a.(type) {
	case action.Launch:
		t.child.PID = t.start(w, t.process).PID
	case action.Say:
		t.write(a.News, t.stamp)
	case action.Note:
		t.write(a.News, t.stamp)
	case action.Query:
		read(w, w.status, func(info job.Info, err error) { t.emit(event.Answered{Info: info, Err: err}) })
	case action.Report:
		t.report(a)
	case action.Excuse:
		if t.node == w.batch.node {
			w.batch.emit(event.StepInterrupted{Signal: a.Signal})
		}
	case action.Probe:
		t.probe()
	case action.Release:
		t.of.release(a.Status)
	default:
		panic(cannotPerform(a))
	}
}

func (t *taskGuard) probe() {
	var e event.Probed
	if t.w.oneIn(6) {
		t.w.facts.isEventful, t.w.facts.daemonFailed = true, true
		e.Err = errFailed
	}
	t.emitLater(3*time.Second, e)
}

// report reaches the batch guard directly on its node, and from any other through the controller.
func (t *taskGuard) report(a action.Report) {
	w := t.w
	send := func() { w.batch.emit(event.Signalled{Signal: a.Signal}) }
	switch {
	case !t.plan.Supervised():
		w.soon(func() { t.reported(a, errRefused) })
	case t.node == w.batch.node:
		w.soon(func() {
			send()
			t.reported(a, nil)
		})
	case a.Signal == wire.StepAsked && w.refusal() != nil:
		w.soon(func() { t.reported(a, errRefused) })
	default:
		w.insist(neverRefused(send), func(err error) { t.reported(a, err) })
	}
}

// reported ends the step itself if the report asks for that, or has not reached one who would.
func (t *taskGuard) reported(a action.Report, err error) {
	e := event.Reported{Signal: a.Signal, Lost: err != nil}
	var order syscall.Signal
	switch {
	case a.EndsStep || e.Lost && a.Signal == wire.StepOOM:
		order = wire.Abort
	case e.Lost && a.Signal == wire.StepFailed:
		order = wire.Quit
	default:
		t.emit(e)
		return
	}
	serve := neverRefused(func() { t.of.signal(order) })
	t.w.insist(serve, func(error) { t.emit(e) })
}
