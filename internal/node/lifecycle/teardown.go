package lifecycle

import (
	"slices"
	"time"

	"xbatch/internal/node/proctree"
	"xbatch/internal/settings"
)

const (
	// linger lets a `tee` in the background write out the script's last words.
	linger = 200 * time.Millisecond
	// stepMargin lets srun pass on the last words of tasks, which have the same deadline. Slurm
	// also takes seconds to give up on an srun that has gone.
	stepMargin = 1500 * time.Millisecond
	// killTime is how long KILL may take without progress before its survivors are named.
	killTime = 2 * time.Second
	// shellTime is how long spared shells have to reach the gate, once their programs are gone.
	shellTime = time.Second
	// maxStops is how often a shell is told to stop before it is clear that it will not. A trap of
	// the user's may have replaced ours.
	maxStops = 1000
)

// Child is the guard's own child: the script, or the task.
type Child struct {
	PID   int
	Ended bool
	// Daemon means that the orphans are daemons, which get signals once the child has ended.
	Daemon bool
	// Termed is the processes that have had the last TERM which was passed on to the child.
	Termed []int
}

type sweepMode uint8

const (
	// everything ends all that is below the guard, with TERM and then KILL.
	everything sweepMode = iota
	// programsOnly does that to all but the gated shells. Those stop by themselves, and their EXIT
	// traps may take as long as they need.
	programsOnly
	// childOnly leaves the child to handle its TERM, as plain Slurm does. The rest is ended after it.
	childOnly
	// leftovers kills what a script that ended by itself has left. Slurm would send that no TERM.
	leftovers
)

// Sweeper works out whom to signal for a Teardown or a Clear, and when that is over. The guard
// shows it the processes every few milliseconds.
type Sweeper struct {
	settings settings.Settings
	mode     sweepMode
	timeout  time.Duration
	deadline time.Time
	// leavesKill means that at the deadline the stragglers are only named, after which it is overdue.
	leavesKill, overdue bool
	// told holds the processes that have had their TERM, or are to get none.
	told map[int]bool

	// doomed are the programs below spared shells. stops counts how often each of those has asked.
	doomed    []proctree.ID
	stops     map[proctree.ID]int
	lastAlive time.Time // of a doomed program or a stopping shell
	halted    bool      // the script was stopped through its gate
	// lastBusy is when the script last had a command in the foreground, and trapTimeout how long ago that may be.
	lastBusy    time.Time
	trapTimeout time.Duration

	// keepers are left alone until their own deadline.
	keepers        []int
	keeperDeadline time.Time

	killed    []*proctree.Process
	fewest    int
	stuckFrom time.Time
}

// Orders are the signals that a Sweeper wants sent.
type Orders struct {
	// Halt is a shell to stop through its gate, in place of a TERM.
	Halt *proctree.ID
	// Cut are the processes that do not get to finish their work. That is seen to before any signal.
	Cut  []*proctree.Process
	Term []proctree.ID
	// Kill are the tops of trees to kill. With SpareSteps, srun and its stand-ins live.
	Kill       []int
	SpareSteps bool
}

// NewTeardown begins a teardown of trees, which may follow an earlier Sweeper.
func NewTeardown(now time.Time, a Teardown, earlier *Sweeper, s settings.Settings, child Child, trees []*proctree.Process) (*Sweeper, Orders) {
	w := &Sweeper{
		settings: s, timeout: a.Timeout, deadline: now.Add(a.Timeout), leavesKill: a.BySlurm && s.StopTimeout == settings.AutoTimeout,
		told: map[int]bool{}, lastAlive: now, lastBusy: now, trapTimeout: a.TrapTimeout,
	}
	w.follow(earlier)
	w.noteTold(a.Reach, child, trees)
	var orders Orders
	script := child.in(trees)
	switch {
	case script != nil && a.SpareShells && script.Gated:
		w.mode, w.stops = programsOnly, map[proctree.ID]int{}
		w.doom(&orders, script, script.HasGateTrap)
	case script != nil && a.Reach == Nobody && !a.SpareShells && script.HasGateTrap && script.IsIdle() && !script.MayTrapTerm():
		// Of a TERM between two builtins, its EXIT trap would see the last one's status.
		orders.Halt, w.told[script.PID], w.halted = &script.ID, true, true
		w.leaveTo(&orders, script, a, trees)
	case script != nil && script.HandlesTerm() && !script.RelaysOutput(s):
		w.leaveTo(&orders, script, a, trees)
	default:
		w.endAll(&orders, trees, a.DismissDaemons)
	}
	return w, orders
}

// in finds the child among the trees, unless it has ended.
func (c Child) in(trees []*proctree.Process) *proctree.Process {
	if i := slices.IndexFunc(trees, func(p *proctree.Process) bool { return p.PID == c.PID }); i >= 0 && !c.Ended {
		return trees[i]
	}
	return nil
}

// follow keeps what an earlier Sweeper has done, and its deadline if that is sooner.
func (w *Sweeper) follow(earlier *Sweeper) {
	if earlier == nil || earlier.mode == leftovers {
		return
	}
	w.told = earlier.told
	if earlier.mode == everything && earlier.deadline.Before(w.deadline) {
		w.deadline, w.leavesKill = earlier.deadline, earlier.leavesKill
	}
}

func (w *Sweeper) noteTold(reach Reach, child Child, trees []*proctree.Process) {
	switch reach {
	case Everybody:
		for _, p := range proctree.All(trees...) {
			w.told[p.PID] = true
		}
	case TopOnly:
		for _, pid := range child.Termed {
			w.told[pid] = true
		}
	case Nobody:
	}
}

// leaveTo gives a script that has something to do at its end the time that Slurm would. A stop of the
// guard's own cannot wait for that.
func (w *Sweeper) leaveTo(orders *Orders, script *proctree.Process, a Teardown, trees []*proctree.Process) {
	if !a.BySlurm {
		w.endAll(orders, trees, a.DismissDaemons)
		return
	}
	w.mode = childOnly
	w.term(orders, script)
}

func (w *Sweeper) endAll(orders *Orders, trees []*proctree.Process, dismissDaemons bool) {
	orders.Cut = proctree.All(trees...)
	for _, root := range trees {
		if root.IsKeeper() && dismissDaemons {
			w.term(orders, root)
		}
		w.termBelow(orders, root)
		w.told[root.PID] = true
	}
}

func (w *Sweeper) termBelow(orders *Orders, top *proctree.Process) {
	for _, p := range proctree.ToStop(top, w.settings) {
		w.term(orders, p)
	}
}

// doom ends the programs below a spared shell. Its EXIT trap may need those in the background, so they
// stay if the shell can be woken without them.
func (w *Sweeper) doom(orders *Orders, shell *proctree.Process, canWake bool) {
	sparesBackground := canWake || !shell.IsIdle()
	for _, p := range shell.Children {
		switch {
		case p.ReadsOutputOf(shell) || p.InBackground() && sparesBackground:
		case p.Gated && !p.IsPipedBy(shell): // one that reads a pipe would wait for its end
			w.doom(orders, p, false)
		default:
			w.doomTree(orders, p)
		}
	}
}

func (w *Sweeper) doomTree(orders *Orders, top *proctree.Process) {
	for _, p := range proctree.All(top) {
		if !p.IsFilter(w.settings) { // an EXIT trap may still write to that
			w.doomed, orders.Cut = append(w.doomed, p.ID), append(orders.Cut, p)
		}
	}
	w.termBelow(orders, top)
}

func (w *Sweeper) term(orders *Orders, p *proctree.Process) {
	if !w.told[p.PID] {
		w.told[p.PID], orders.Term = true, append(orders.Term, p.ID)
	}
}

// NewClear begins a Clear of trees.
func NewClear(now time.Time, a Clear, trees []*proctree.Process) (*Sweeper, Orders) {
	w := &Sweeper{mode: leftovers, deadline: now.Add(linger), keeperDeadline: now.Add(a.Timeout + time.Second)}
	orders := Orders{Cut: proctree.All(trees...)}
	for _, p := range trees {
		if p.IsKeeper() {
			w.keepers, orders.Term = append(w.keepers, p.PID), append(orders.Term, p.ID)
		}
	}
	return w, orders
}

// Stopping notes that a shell was told to stop at the gate.
func (w *Sweeper) Stopping(shell proctree.ID) {
	if w.mode == programsOnly {
		w.stops[shell]++
	}
}

// Reaped forgets a pid, which may now come round again.
func (w *Sweeper) Reaped(pid int) { delete(w.told, pid) }

// Processes is how a Sweeper looks at the processes.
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
func (w *Sweeper) Escalation() Teardown { return Teardown{Timeout: w.timeout, DismissDaemons: true} }

// Sweep tells each orphan as its parent goes, kills at the deadline, and notices the end.
func (w *Sweeper) Sweep(now time.Time, child Child, ps Processes) (orders Orders, progress Progress) {
	own := ps.Own()
	targets := own
	switch {
	case w.mode == programsOnly:
		if targets = w.programs(ps); !w.shellsAreLeaving(&orders, now, child, targets, ps) {
			return orders, ShellsStay
		}
	case len(own) == 0:
		return orders, Swept
	case w.mode == childOnly && (child.Ended || now.After(w.deadline) && !w.leavesKill):
		w.mode = everything
		w.endAll(&orders, ps.Read(own), false)
	case w.mode == childOnly && w.halted && now.Sub(w.lastAlive) >= shellTime:
		// It was in a command after all, and sees to the gate's trap only after that.
		if script := child.in(ps.Read([]int{child.PID})); script != nil && !script.IsExiting {
			orders.Term = append(orders.Term, script.ID)
		}
		w.halted = false
	}
	switch late := now.After(w.deadline); {
	case late && !w.leavesKill:
		w.kill(&orders, now, targets)
	case late && !w.overdue:
		w.overdue = true
		return orders, KillIsNear
	case w.mode == everything || w.mode == programsOnly:
		w.tellOrphans(&orders, slices.DeleteFunc(slices.Clone(targets), func(pid int) bool { return !slices.Contains(own, pid) }), ps)
	}
	return orders, Sweeping
}

func (w *Sweeper) kill(orders *Orders, now time.Time, targets []int) {
	if now.Before(w.keeperDeadline) {
		targets = slices.DeleteFunc(targets, func(pid int) bool { return slices.Contains(w.keepers, pid) })
	}
	orders.Kill, orders.SpareSteps = targets, w.mode != leftovers && now.Before(w.deadline.Add(stepMargin))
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
func (w *Sweeper) Cleared(survivors []*proctree.Process) Cleared {
	return Cleared{Killed: names(w.killed), Survivors: names(survivors)}
}
