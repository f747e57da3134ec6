package world

import (
	"syscall"

	"xbatch/internal/node/lifecycle/action"
	"xbatch/internal/node/lifecycle/event"
	"xbatch/internal/node/lifecycle/save"
	"xbatch/internal/node/proctree"
)

// courier carries a request to save to the processes, and follows them.
type courier struct {
	save.Watch
	frozen []proctree.ID
}

func (g *guard) deliver(a action.Deliver) {
	held := 0
	if a.GateHolds {
		held = g.child.PID
	}
	g.emit(g.courier.deliver(g.w, save.Choose(g.Trees(), g.plan.Settings, held)))
	g.checkProgress()
}

func (g *guard) checkProgress() {
	if !g.courier.IsBusy() {
		return
	}
	progress, hasChanged := g.courier.Check(g.w.lookUp)
	if hasChanged {
		g.emit(progress)
	}
}

func (c *courier) deliver(w *world, d *save.Delivery) event.Delivered {
	c.frozen = append(c.frozen, d.Freeze...)
	w.signalAll(d.Freeze, syscall.SIGSTOP)
	for _, r := range d.Requests {
		if r.Signal == 0 && w.oneIn(5) && !c.Follows(r.Process.ID) { // its stop file cannot be made
			d.Miss(r)
		}
	}
	for _, p := range d.Programs() {
		for _, k := range w.workersBelow(w.processes[p.PID]) {
			k.wasAsked = true
			if k.Name == "by-file" {
				k.run(k.save)
			}
		}
	}
	for _, r := range d.Requests {
		if r.Signal != 0 {
			w.signal(w.processes[r.Process.PID], r.Signal)
		}
	}
	c.Watch = d.Watch()
	e := d.Event()
	if len(e.Asked) == 0 && e.Steps == 0 {
		c.thaw(w, action.Thaw{})
	}
	return e
}

func (c *courier) thaw(w *world, a action.Thaw) {
	if a.Stop {
		w.signalAll(c.frozen, syscall.SIGTERM)
	}
	w.signalAll(c.frozen, syscall.SIGCONT)
	c.frozen = nil
}
