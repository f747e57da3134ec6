// Package sweep ends a job's processes: it says whom to signal, and when none is left. It does no I/O.
package sweep

import (
	"slices"
	"time"

	"xbatch/internal/node/lifecycle/action"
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

type mode uint8

const (
	// everything ends all that is below the guard, with TERM and then KILL.
	everything mode = iota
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
	mode     mode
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
	// Abandon are the tops of trees to kill right after that, so that their supervisor can clean up.
	Abandon []int
	// Kill are the tops of trees to kill. With SpareSteps, srun and its stand-ins live.
	Kill       []int
	SpareSteps bool
}

// Job is what runs below a guard at one moment.
type Job struct {
	Child Child
	Trees []*proctree.Process
}

// NewTeardown begins a teardown, which may follow an earlier Sweeper.
func NewTeardown(now time.Time, a action.Teardown, earlier *Sweeper, s settings.Settings, j Job) (*Sweeper, Orders) {
	w := &Sweeper{settings: s, told: map[int]bool{}, lastAlive: now, lastBusy: now}
	w.timeout, w.trapTimeout, w.deadline = a.Timeout, a.TrapTimeout, now.Add(a.Timeout)
	w.leavesKill = a.BySlurm && s.StopTimeout == settings.AutoTimeout
	w.follow(earlier)
	w.noteTold(a.Reach, j.Child, j.Trees)
	var orders Orders
	script := j.Child.in(j.Trees)
	switch {
	case script == nil:
		w.endAll(&orders, j.Trees, a.DismissDaemons)
	case a.SpareShells && script.Gated:
		w.mode, w.stops = programsOnly, map[proctree.ID]int{}
		w.doom(&orders, script, script.HasGateTrap)
	case a.Reach == action.Nobody && !a.SpareShells && script.HasGateTrap && script.IsIdle() && !script.MayTrapTerm():
		// Of a TERM between two builtins, its EXIT trap would see the last one's status.
		orders.Halt, w.halted = &script.ID, true
		w.told[script.PID] = true
		w.leaveTo(&orders, script, a, j.Trees)
	case script.HandlesTerm() && !script.RelaysOutput(s):
		w.leaveTo(&orders, script, a, j.Trees)
	default:
		w.endAll(&orders, j.Trees, a.DismissDaemons)
	}
	return w, orders
}

// in finds the child among the trees, unless it has ended.
func (c Child) in(trees []*proctree.Process) *proctree.Process {
	i := slices.IndexFunc(trees, func(p *proctree.Process) bool { return p.PID == c.PID })
	if i < 0 || c.Ended {
		return nil
	}
	return trees[i]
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

func (w *Sweeper) noteTold(reach action.Reach, child Child, trees []*proctree.Process) {
	switch reach {
	case action.Everybody:
		for _, p := range proctree.All(trees...) {
			w.told[p.PID] = true
		}
	case action.TopOnly:
		for _, pid := range child.Termed {
			w.told[pid] = true
		}
	case action.Nobody:
	}
}

// leaveTo gives a script that has something to do at its end the time that Slurm would. A stop of the
// guard's own cannot wait for that.
func (w *Sweeper) leaveTo(orders *Orders, script *proctree.Process, a action.Teardown, trees []*proctree.Process) {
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
			w.doomed = append(w.doomed, p.ID)
			orders.Cut = append(orders.Cut, p)
		}
	}
	w.termBelow(orders, top)
}

func (w *Sweeper) term(orders *Orders, p *proctree.Process) {
	orders.Abandon = append(orders.Abandon, proctree.Awaited(p, w.settings)...)
	if !w.told[p.PID] {
		w.told[p.PID] = true
		orders.Term = append(orders.Term, p.ID)
	}
}

// NewClear begins a Clear of trees.
func NewClear(now time.Time, a action.Clear, trees []*proctree.Process) (*Sweeper, Orders) {
	w := &Sweeper{mode: leftovers, deadline: now.Add(linger), keeperDeadline: now.Add(a.Timeout + time.Second)}
	orders := Orders{Cut: proctree.All(trees...)}
	for _, p := range trees {
		if p.IsKeeper() {
			w.keepers = append(w.keepers, p.PID)
			orders.Term = append(orders.Term, p.ID)
		}
	}
	return w, orders
}
