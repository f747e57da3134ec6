package sweep

import (
	"slices"
	"time"

	"xbatch/internal/node/lifecycle/action"
	"xbatch/internal/node/lifecycle/event"
	"xbatch/internal/node/proctree"
)

// Stopping notes that a shell was told to stop at the gate.
func (w *Sweeper) Stopping(shell proctree.ID) {
	if w.mode == programsOnly {
		w.stops[shell]++
	}
}

// Reaped forgets a pid, which may now come round again.
func (w *Sweeper) Reaped(pid int) { delete(w.told, pid) }

// Processes is how a Sweeper reads the processes.
type Processes interface {
	// Own returns the guard's children.
	Own() []int
	Alive(id proctree.ID) bool
	Read(pids []int) []*proctree.Process
}

// Progress is how far a Sweeper has got.
type Progress uint8

// The kinds of progress.
const (
	Sweeping Progress = iota
	// Swept means that no process is left.
	Swept
	// ShellsStay means that spared shells do not stop by themselves, so Escalation is due.
	ShellsStay
	// KillIsNear means that processes are left, and that Slurm is about to kill them and the guard.
	KillIsNear
)

// Escalation is the teardown that spares nothing.
func (w *Sweeper) Escalation() action.Teardown {
	return action.Teardown{Timeout: w.timeout, DismissDaemons: true}
}

// Sweep tells each orphan as its parent goes, kills at the deadline, and notices the end.
func (w *Sweeper) Sweep(now time.Time, child Child, ps Processes) (orders Orders, progress Progress) {
	own := ps.Own()
	targets := own
	switch {
	case w.mode == programsOnly:
		targets = w.programs(ps)
		if !w.shellsAreLeaving(&orders, now, child, targets, ps) {
			return orders, ShellsStay
		}
	case len(own) == 0:
		return orders, Swept
	case w.mode == childOnly && (child.Ended || now.After(w.deadline) && !w.leavesKill):
		w.mode = everything
		w.endAll(&orders, ps.Read(own), false)
	case w.mode == childOnly && w.halted && now.Sub(w.lastAlive) >= shellTime:
		// It was in a command after all, and sees to the gate's trap only after that.
		script := child.in(ps.Read([]int{child.PID}))
		if script != nil && !script.IsExiting {
			orders.Term = append(orders.Term, script.ID)
		}
		w.halted = false
	}
	late := now.After(w.deadline)
	switch {
	case late && !w.leavesKill:
		w.kill(&orders, now, targets)
	case late && !w.overdue:
		w.overdue = true
		return orders, KillIsNear
	case w.mode == everything || w.mode == programsOnly:
		hasParent := func(pid int) bool { return !slices.Contains(own, pid) }
		w.tellOrphans(&orders, slices.DeleteFunc(slices.Clone(targets), hasParent), ps)
	}
	return orders, Sweeping
}

func (w *Sweeper) kill(orders *Orders, now time.Time, targets []int) {
	if now.Before(w.keeperDeadline) {
		targets = slices.DeleteFunc(targets, func(pid int) bool { return slices.Contains(w.keepers, pid) })
	}
	orders.Kill = targets
	orders.SpareSteps = w.mode != leftovers && now.Before(w.deadline.Add(stepMargin))
}

func (w *Sweeper) tellOrphans(orders *Orders, orphans []int, ps Processes) {
	for _, orphan := range ps.Read(slices.DeleteFunc(orphans, func(pid int) bool { return w.told[pid] })) {
		orders.Cut = append(orders.Cut, proctree.All(orphan)...)
		w.termBelow(orders, orphan)
		w.told[orphan.PID] = true
	}
}

// programs returns what must go while shells are spared.
func (w *Sweeper) programs(ps Processes) (pids []int) {
	w.doomed = slices.DeleteFunc(w.doomed, func(id proctree.ID) bool { return !ps.Alive(id) })
	for _, id := range w.doomed {
		pids = append(pids, id.PID)
	}
	return pids
}

// shellsAreLeaving reports whether the spared shells can still be counted on to end by themselves. It
// wakes a script that waits, and ends the background commands for which its trap has waited too long.
func (w *Sweeper) shellsAreLeaving(orders *Orders, now time.Time, child Child, programs []int, ps Processes) bool {
	script := child.in(ps.Read([]int{child.PID}))
	if script == nil || len(programs) > 0 {
		w.lastAlive, w.lastBusy = now, now
		return true
	}
	if !script.IsIdle() {
		w.lastBusy = now
	}
	switch {
	case w.shellIsStopping(ps) || w.halted && script.IsExiting:
		w.lastAlive = now
	case script.HasGateTrap && script.IsIdle() && !w.halted:
		orders.Halt, w.halted, w.lastAlive = &script.ID, true, now
	}
	if now.Sub(w.lastBusy) > w.trapTimeout {
		w.doom(orders, script, false)
		w.deadline, w.lastBusy = now.Add(w.timeout), now
	}
	return now.Sub(w.lastAlive) < shellTime
}

func (w *Sweeper) shellIsStopping(ps Processes) bool {
	for id, stops := range w.stops {
		if stops <= maxStops && ps.Alive(id) {
			return true
		}
	}
	return false
}

// Killed takes the processes that an order to kill has found alive. It reports whether
// to give up on them, because their number has stopped falling.
func (w *Sweeper) Killed(now time.Time, alive []*proctree.Process) (giveUp bool) {
	if len(alive) == 0 {
		return false
	}
	if w.stuckFrom.IsZero() && w.mode != leftovers {
		w.killed = slices.DeleteFunc(slices.Clone(alive), (*proctree.Process).IsOurs)
	}
	if w.stuckFrom.IsZero() || len(alive) < w.fewest {
		w.stuckFrom, w.fewest = now, len(alive)
	}
	if now.Sub(w.stuckFrom) < killTime {
		return false
	}
	w.doomed = nil // a spared shell may be waiting for one of them, and must not for ever
	return w.mode != programsOnly
}

// Stragglers names what Slurm will have to kill. srun only waits for that.
func Stragglers(trees []*proctree.Process) []string {
	return names(slices.DeleteFunc(proctree.All(trees...), (*proctree.Process).IsOurs))
}

// Cleared is the event that ends the sweep.
func (w *Sweeper) Cleared(survivors []*proctree.Process) event.Cleared {
	return event.Cleared{Killed: names(w.killed), Survivors: names(survivors)}
}

func names(processes []*proctree.Process) (all []string) {
	for _, p := range processes {
		all = append(all, p.String())
	}
	return all
}
