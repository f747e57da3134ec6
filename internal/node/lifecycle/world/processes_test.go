package world

import (
	"slices"
	"syscall"
	"time"

	"xbatch/internal/job"
	"xbatch/internal/node/proctree"
)

// process is what the kernel knows of one. A shell, a program or a guard gives it its behaviour.
type process struct {
	proctree.Process // without its Children
	node             string
	parent           *process
	children         []*process
	// guard is the one above it, which adopts it if its parent goes. A bare step has none.
	guard *guard

	hasEnded, isReaped bool
	status             job.Status
	isStopped          bool
	// postponed is what it does once it is no longer stopped.
	postponed    []func()
	survivesKill bool

	onSignal   func(syscall.Signal) // one that it catches
	onChildEnd func(*process)       // without this, a child is reaped at once
	onEnd      []func()
}

var harmless = job.SetOf(syscall.SIGCONT, syscall.SIGWINCH, syscall.SIGURG)

func (w *world) spawn(parent *process, argv ...string) *process {
	p := &process{parent: parent}
	p.PID, p.Name, p.Argv = len(w.processes)+1, argv[0], argv
	w.processes[p.PID] = p
	if parent != nil {
		p.node, p.guard = parent.node, parent.guard
		p.Stdin, p.Stdout = parent.Stdin, parent.Stdout
		parent.children = append(parent.children, p)
	}
	return p
}

// act has p do something later, if it is still there and as soon as it may run.
func (w *world) act(p *process, delay time.Duration, do func()) {
	w.after(delay, func() { p.run(do) })
}

func (p *process) run(do func()) {
	switch {
	case p.hasEnded:
	case p.isStopped:
		p.postponed = append(p.postponed, do)
	default:
		do()
	}
}

func (w *world) signal(p *process, sig syscall.Signal) {
	switch sig {
	case syscall.SIGKILL:
		if !p.survivesKill {
			w.end(p, job.Status{Signal: sig})
		}
		return
	case syscall.SIGSTOP:
		p.isStopped = true
		return
	case syscall.SIGCONT:
		p.resume()
	}
	receive := func() {
		switch {
		case p.Caught.Has(sig):
			p.onSignal(sig)
		case !p.Ignored.Has(sig) && !harmless.Has(sig) && !p.survivesKill:
			w.end(p, job.Status{Signal: sig})
		}
	}
	if p.isStopped { // it sees to signals before all else
		p.postponed = slices.Insert(p.postponed, 0, receive)
		return
	}
	p.run(receive)
}

func (p *process) resume() {
	postponed := p.postponed
	p.isStopped, p.postponed = false, nil
	for _, do := range postponed {
		p.run(do)
	}
}

func (w *world) signalAll(ids []proctree.ID, sig syscall.Signal) {
	for _, id := range ids {
		w.signal(w.processes[id.PID], sig)
	}
}

func (w *world) exit(p *process, code int) { w.end(p, job.Status{Code: code}) }

func (w *world) end(p *process, status job.Status) {
	if p.hasEnded {
		return
	}
	p.hasEnded, p.status = true, status
	w.tellOfEnd(p)
	for _, orphan := range slices.Clone(p.children) {
		w.orphan(orphan)
	}
	for _, do := range p.onEnd {
		do()
	}
	w.notifyParent(p)
	if p.guard != nil {
		p.guard.noticeChange()
	}
}

func (w *world) orphan(p *process) {
	adopter := p.parent
	for adopter.parent != nil && (adopter.hasEnded || p.guard == nil || adopter != p.guard.process) {
		adopter = adopter.parent
	}
	p.leaveParent()
	p.parent, adopter.children = adopter, append(adopter.children, p)
	if p.hasEnded {
		w.notifyParent(p)
	}
}

func (w *world) notifyParent(p *process) {
	parent := p.parent
	if parent == nil {
		return
	}
	w.act(parent, w.upTo(3*time.Millisecond), func() {
		switch {
		case p.isReaped:
		case parent.onChildEnd == nil:
			p.reap()
		default:
			parent.onChildEnd(p)
		}
	})
}

func (p *process) reap() {
	p.isReaped = true
	p.leaveParent()
}

func (p *process) leaveParent() {
	p.parent.children = slices.DeleteFunc(p.parent.children, func(child *process) bool { return child == p })
}

// family lists p and all that lives below it, parents first.
func (p *process) family() []*process {
	all := []*process{p}
	for i := 0; i < len(all); i++ {
		all = append(all, all[i].children...)
	}
	return slices.DeleteFunc(all, func(p *process) bool { return p.hasEnded })
}

// snapshot reads the processes as the guard does from /proc.
func snapshot(processes []*process) (trees []*proctree.Process) {
	for _, p := range processes {
		if !p.hasEnded {
			tree := p.Process
			tree.Children = snapshot(p.children)
			trees = append(trees, &tree)
		}
	}
	return trees
}

// lookUp reports whether a process has ended. How shows only until it is reaped.
func (w *world) lookUp(id proctree.ID) (job.Status, bool) {
	p := w.processes[id.PID]
	if p.isReaped {
		return job.Status{}, true
	}
	return p.status, p.hasEnded
}

// view is how the Sweeper and the Triage see what is below one guard.
type view struct {
	w   *world
	top *process
}

func (v view) Own() (pids []int) {
	for _, p := range v.top.children {
		pids = append(pids, p.PID)
	}
	return pids
}

func (v view) Read(pids []int) []*proctree.Process {
	var processes []*process
	for _, pid := range pids {
		processes = append(processes, v.w.processes[pid])
	}
	return snapshot(processes)
}

func (v view) Alive(id proctree.ID) bool  { return !v.w.processes[id.PID].hasEnded }
func (v view) Trees() []*proctree.Process { return snapshot(v.top.children) }
func (v view) Script(pid int) string      { return v.w.processes[pid].Script }
func (v view) Victims() map[int]int       { return nil }
func (v view) Written() uint64            { return uint64(len(v.w.log)) }
