package world

import (
	"cmp"
	"syscall"
	"time"

	"xbatch/internal/job"
	"xbatch/internal/node/lifecycle"
	"xbatch/internal/node/lifecycle/action"
	"xbatch/internal/node/lifecycle/event"
	"xbatch/internal/node/lifecycle/sweep"
	"xbatch/internal/node/proctree"
)

// sweepInterval is longer than the real one, to save time.
const sweepInterval = 450 * time.Millisecond

func (g *guard) tearDown(a action.Teardown) {
	var orders sweep.Orders
	below := sweep.Job{Child: g.child, Trees: g.Trees()}
	g.sweeper, orders = sweep.NewTeardown(g.w.now, a, g.sweeper, g.plan.Settings, below)
	if g.triage != nil {
		g.triage.Hurry()
	}
	g.carryOut(orders)
	g.courier.thaw(g.w, action.Thaw{})
	g.tickSoon(0)
}

func (g *guard) clear(a action.Clear) {
	var orders sweep.Orders
	g.sweeper, orders = sweep.NewClear(g.w.now, a, g.Trees())
	g.carryOut(orders)
	g.sweepOn()
}

func (g *guard) sweepOn() {
	if g.sweeper == nil {
		return
	}
	g.releasePipes() // the real guard ends their readers
	orders, progress := g.sweeper.Sweep(g.w.now, g.child, g.view)
	alive := g.carryOut(orders)
	switch {
	case progress == sweep.ShellsStay:
		g.tearDown(g.sweeper.Escalation())
	case progress == sweep.KillIsNear:
		g.expectKill()
	case progress == sweep.Swept || g.sweeper.Killed(g.w.now, alive):
		g.cleared(g.sweeper.Cleared(alive))
	default:
		g.tickSoon(sweepInterval)
	}
}

func (g *guard) expectKill() {
	stragglers := sweep.Stragglers(g.Trees())
	if len(stragglers) > 0 {
		g.emit(event.Overdue{Stragglers: stragglers})
	}
	g.tickSoon(sweepInterval)
}

func (g *guard) carryOut(orders sweep.Orders) (killed []*proctree.Process) {
	if orders.Halt != nil {
		verdict := g.machine.Verdict(lifecycle.Shell{IsScript: true})
		g.isHalted = verdict.Status == 0
		g.script.halt(cmp.Or(verdict.Status, exitTerminated))
	}
	g.w.signalAll(orders.Term, syscall.SIGTERM)
	for _, p := range proctree.All(g.Read(orders.Abandon)...) {
		g.w.signal(g.w.processes[p.PID], syscall.SIGKILL)
	}
	for _, p := range proctree.All(g.Read(orders.Kill)...) {
		if !orders.SpareSteps || !p.IsOurs() {
			g.w.signal(g.w.processes[p.PID], syscall.SIGKILL)
			killed = append(killed, p)
		}
	}
	return killed
}

func (g *guard) cleared(e event.Cleared) {
	if !g.child.Ended {
		g.child.Ended = true
		g.emit(event.Ended{Status: job.Status{Signal: syscall.SIGKILL}})
	}
	g.sweeper = nil
	g.emit(e)
}
