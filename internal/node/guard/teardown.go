package guard

import (
	"cmp"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"xbatch/internal/bounded"
	"xbatch/internal/job"
	"xbatch/internal/node/gate"
	"xbatch/internal/node/lifecycle"
	"xbatch/internal/node/lifecycle/action"
	"xbatch/internal/node/lifecycle/event"
	"xbatch/internal/node/lifecycle/sweep"
	"xbatch/internal/node/procfs"
	"xbatch/internal/node/proctree"
	"xbatch/internal/node/wire"
)

const sweepInterval = 50 * time.Millisecond

// processes is the guard's view of what runs below it.
type processes struct{ gate *gate.Gate }

func (processes) Own() []int                { return procfs.Own() }
func (processes) Alive(id proctree.ID) bool { return !procfs.Lookup(id).Ended }

func (ps processes) Read(pids []int) []*proctree.Process {
	trees := procfs.Read(pids)
	ps.gate.Annotate(trees)
	return trees
}

// trees reads all that runs below the guard.
func (l *loop) trees() []*proctree.Process { return processes{l.gate}.Trees() }

func (l *loop) tearDown(a action.Teardown) {
	trees := l.trees()
	below := sweep.Job{Child: l.child.Child, Trees: trees}
	sweeper, orders := sweep.NewTeardown(time.Now(), a, l.sweeper, l.plan.Settings, below)
	l.sweeper = sweeper
	if l.triage != nil {
		l.triage.Hurry()
	}
	l.cutOutputs(proctree.Steps(trees)) // those end whatever the script does
	l.carryOut(orders)
	l.thaw(action.Thaw{})
	l.tickSoon(0)
}

func (l *loop) clear(a action.Clear) {
	sweeper, orders := sweep.NewClear(time.Now(), a, procfs.Read(procfs.Own()))
	l.sweeper, l.namesWork = sweeper, a.NamesWork
	l.carryOut(orders)
	l.sweepOn()
}

func (l *loop) sweepOn() {
	if l.sweeper == nil {
		return
	}
	if l.pipes.IsBusy() {
		l.pipes.Tend(l.trees(), l.plan.Settings)
	}
	orders, progress := l.sweeper.Sweep(time.Now(), l.child.Child, processes{l.gate})
	if l.namesWork && len(orders.Kill) > 0 {
		l.namesWork, l.abandoned = false, l.findAbandoned(orders.Kill)
	}
	alive := l.carryOut(orders)
	switch {
	case progress == sweep.ShellsStay:
		l.tearDown(l.sweeper.Escalation())
	case progress == sweep.KillIsNear:
		l.expectKill()
		l.tickSoon(sweepInterval)
	case progress == sweep.Swept || l.sweeper.Killed(time.Now(), alive):
		l.cleared(l.sweeper.Cleared(alive))
	default:
		l.tickSoon(sweepInterval)
	}
}

// findAbandoned passes over what has left the job's session, since that was meant to outlive its parent.
func (l *loop) findAbandoned(orphans []int) []string {
	own, _ := unix.Getsid(0) // it cannot fail for ourselves
	hasLeft := func(pid int) bool {
		session, err := unix.Getsid(pid)
		return err != nil || session != own
	}
	trees := procfs.WithScripts(procfs.Read(slices.DeleteFunc(slices.Clone(orphans), hasLeft)))
	script, _ := bounded.Call(ioTimeout, func() string { return procfs.ReadRegular(l.scriptPath) })
	return proctree.Abandoned(slices.DeleteFunc(trees, mayServe), script, l.plan.Settings)
}

// mayServe reports whether a program may be a server, which a script leaves running on purpose.
func mayServe(top *proctree.Process) bool {
	all := proctree.All(top)
	isSocket := func(d procfs.Descriptor) bool { return d.Number > 2 && strings.HasPrefix(d.Target, "socket:") }
	hasSocket := func(p *proctree.Process) bool { return slices.ContainsFunc(procfs.Descriptors(p.PID), isSocket) }
	return !slices.ContainsFunc(all, (*proctree.Process).IsStep) && slices.ContainsFunc(all, hasSocket)
}

// expectKill says now what the guard would have said at its end, since Slurm will kill it too.
func (l *loop) expectKill() {
	trees := l.trees()
	stragglers := sweep.Stragglers(trees)
	if len(stragglers) > 0 {
		l.emit(event.Overdue{Stragglers: stragglers})
	}
	l.cutOutputs(proctree.All(trees...))
	l.role.conclude()
}

// carryOut sends the signals, and returns the processes that it has sent KILL.
func (l *loop) carryOut(orders sweep.Orders) (killed []*proctree.Process) {
	l.prepareEnd(orders.Cut)
	if orders.Halt != nil {
		verdict := l.machine.Verdict(lifecycle.Shell{IsScript: true})
		l.child.halted = verdict.Status == 0
		l.gate.Halt(*orders.Halt, cmp.Or(verdict.Status, wire.ExitTerminated))
	}
	l.terminate(orders.Term)
	for state := range procfs.Walk(orders.Abandon) {
		procfs.Signal(state.ID, syscall.SIGKILL)
	}
	for state := range procfs.Walk(orders.Kill) { // a parent goes first, so that it cannot fork any more
		p := &proctree.Process{ID: state.ID, Name: state.Name}
		if !orders.SpareSteps || !p.IsOurs() {
			procfs.Signal(p.ID, syscall.SIGKILL)
			killed = append(killed, p)
		}
	}
	return killed
}

func (l *loop) cleared(e event.Cleared) {
	if !l.child.Ended {
		l.child.Ended, l.child.status = true, job.Status{Signal: syscall.SIGKILL}
		l.emit(event.Ended{Status: l.child.status})
	}
	l.sweeper, e.Abandoned, l.abandoned = nil, l.abandoned, nil
	l.emit(e)
}
