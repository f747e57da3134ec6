// Package oom works out, for on-oom=auto and retry, whose command an out-of-memory kill has hit, and
// which shell must stop for it. It does no I/O and reads no clock.
//
// The kernel only counts kills. But a shell or launcher that has the gate reports each child that it
// reaps, and one that has died of KILL just then is the victim. If none is reported, the victim's parent
// was some other program, and whatever ran at that moment is a suspect. A suspect that fails counts as killed.
package oom

import (
	"slices"
	"syscall"
	"time"

	"xbatch/internal/job"
	"xbatch/internal/node/proctree"
	"xbatch/internal/node/wire"
	"xbatch/internal/plan"
	"xbatch/internal/settings"
)

// ClaimTime is how long the parent of a victim has to report it.
const ClaimTime = 500 * time.Millisecond

// Report is what a process says at the gate.
type Report struct {
	// Shell is the process that loaded the gate. It differs from PID in a subshell.
	PID, Parent, Shell int
	IsLauncher         bool
	// IsScript means the guard's own child, or a subshell of that.
	IsScript bool
	// InTrap means that it runs a trap, which it finishes before it stops.
	InTrap bool
	// WouldSkipTrap means that the gate cannot run its EXIT trap.
	WouldSkipTrap bool
	// Starts means that it is about to become a program.
	Starts bool
	// Line and Command are where bash is.
	Line    int
	Command string
	// Child is what it has just reaped, if anything.
	Child Child
}

// Child is a process that has ended.
type Child struct {
	PID    int
	Status job.Status
	// InForeground is known in bash, and in other shells unless the child WasPolled.
	InForeground bool
	// WasPolled means that it was reaped without waiting. dash does that in a wait, and zsh and tcsh always.
	WasPolled bool
	// IsLastInBackground means that it is bash's $!.
	IsLastInBackground bool
}

// Processes is how a Triage reads the processes.
type Processes interface {
	// Trees returns all that runs below the guard.
	Trees() []*proctree.Process
	Read(pids []int) []*proctree.Process
	// Script returns the text that a shell runs.
	Script(pid int) string
	// Victims lists those below the guard that have died of KILL and are not yet reaped, with their parents.
	Victims() map[int]int
	// Written changes whenever one of them writes.
	Written() uint64
}

// Triage follows the kills below one guard.
type Triage struct {
	settings  settings.Settings
	script    plan.Script
	top       int // the guard's child
	processes Processes

	fresh    []*kill
	suspects map[int]suspect
	// silent has all that ran when a kill was last settled, or has started since. Those that have not come
	// to the gate since that kill are true.
	silent map[int]bool
	// blamed are the shells and launchers that have reaped a killed command, and did not make up for it.
	blamed map[int]bool
	shells map[int]*debt
	// unanswered means that the script has gone on only for the sake of its scratch directory.
	unanswered bool
	// lostDaemon means that a victim had no parent left. Anything that comes later may wait for it.
	lostDaemon bool
	// hurried means that no shell can be held any longer for its background commands.
	hurried bool
	// holds means that one has been held since the last pulse.
	holds bool

	row row
	// idle is without any activity, and slack without much use of the CPU.
	idle, slack stretch
	pulsed      time.Time
}

// kill is one whose victim is not known yet.
type kill struct {
	noticed time.Time
	// supervised means that a supervisor ran, and so nothing is suspected.
	supervised bool
	// cleared have come to the gate since. They have either started after it, or speak for themselves.
	cleared map[int]bool
}

type suspect struct {
	parent int // pids come round again
	// isStep means an srun, and hasRivals that it may as well be another whose task was lost.
	isStep, hasRivals bool
}

// New returns the Triage of a guard whose child has that pid.
func New(s settings.Settings, script plan.Script, child int, ps Processes) *Triage {
	return &Triage{
		settings:  s,
		script:    script,
		top:       child,
		processes: ps,
		suspects:  map[int]suspect{},
		silent:    map[int]bool{},
		blamed:    map[int]bool{},
		shells:    map[int]*debt{},
	}
}

// Killed notes that the count of kills has risen. Settle is due after ClaimTime.
func (t *Triage) Killed(now time.Time, count int, supervised bool) {
	for range count {
		t.fresh = append(t.fresh, &kill{noticed: now, supervised: supervised, cleared: map[int]bool{}})
	}
}

// Hurry notes that the script has had a signal.
func (t *Triage) Hurry() { t.hurried = len(t.shells) > 0 }

// StepLost notes that a task has failed after a kill. It does not say of which step.
func (t *Triage) StepLost() {
	trees := t.processes.Trees()
	t.suspectAbove(trees, 0, (*proctree.Process).IsStep)
	steps := slices.DeleteFunc(proctree.Steps(trees), (*proctree.Process).IsKeeper)
	for _, step := range steps {
		t.suspects[step.PID] = suspect{parent: t.suspects[step.PID].parent, isStep: true, hasRivals: len(steps) > 1}
	}
}

// suspectAbove suspects each process that is picked, with its ancestors, and reports whether there is one.
func (t *Triage) suspectAbove(trees []*proctree.Process, parent int, pick func(*proctree.Process) bool) (found bool) {
	for _, p := range trees {
		foundBelow := t.suspectAbove(p.Children, p.PID, pick)
		if foundBelow || pick(p) {
			t.suspects[p.PID] = suspect{parent: parent}
			found = true
		}
	}
	return found
}

// Settle gives up on hearing of the victims of kills that were noticed by then. waiting are the cases
// that are held at the gate.
func (t *Triage) Settle(noticedBy time.Time, waiting []*Case) (findings []Finding) {
	for len(t.fresh) > 0 && !t.fresh[0].noticed.After(noticedBy) {
		k := t.fresh[0]
		t.fresh = t.fresh[1:]
		fate := Supervised
		if !k.supervised {
			fate = Undecided
			t.suspectFor(k, waiting)
		}
		t.row.sawOutput(t.processes.Written())
		findings = append(findings, Finding{Fate: t.countKill(fate, 0)})
	}
	return findings
}

func (t *Triage) suspectFor(k *kill, waiting []*Case) {
	trees := t.processes.Trees()
	clear(t.silent)
	for _, p := range proctree.All(trees...) {
		t.silent[p.PID] = !k.cleared[p.PID]
	}
	// A large victim takes seconds to die, and leaves no doubt meanwhile.
	victims := t.processes.Victims()
	if len(victims) > 0 {
		for pid, parent := range victims {
			t.suspects[pid] = suspect{parent: parent}
			t.suspectAbove(trees, 0, func(p *proctree.Process) bool { return p.PID == parent })
		}
		return
	}
	t.suspectAbove(trees, 0, func(p *proctree.Process) bool { return !k.cleared[p.PID] && !p.IsStep() })
	for _, c := range waiting {
		if !c.applied && !k.cleared[c.Child.PID] {
			t.suspects[c.Child.PID] = suspect{parent: c.PID}
		}
	}
	for pid := range k.cleared {
		t.acquit(pid)
	}
}

// suspectLate finds a victim that was already reaped when its kill was settled, but not yet reported.
func (t *Triage) suspectLate(r Report) {
	_, wasSeen := t.silent[r.Child.PID]
	if t.silent[r.PID] && !wasSeen && r.Child.Status.Signal == syscall.SIGKILL {
		t.suspects[r.Child.PID] = suspect{parent: r.PID}
	}
	t.silent[r.PID] = false
}

// acquit takes a process off the suspects. One that has the gate reports its own children.
func (t *Triage) acquit(pid int) { delete(t.suspects, pid) }

// hit says how a kill explains the failure of a child.
type hit uint8

const (
	missed hit = iota
	// unclear lasts while the victim of a fresh kill may yet be reported.
	unclear
	victim
	// above is a child that has failed after a kill below it, or in its step.
	above
)

func (t *Triage) explain(parent int, child Child, stance Stance) hit {
	s, suspected := t.suspects[child.PID]
	suspected = suspected && s.parent == parent
	status := child.Status.Number()
	fitsLostTask := status == 1 || status >= wire.ExitOOM // srun gives 1 or the highest
	fresh := slices.IndexFunc(t.fresh, func(k *kill) bool { return !k.cleared[child.PID] })
	switch {
	case t.blamed[child.PID] && (status != 0 || stance == Strict): // find exits 0 whatever becomes of its items
		return above
	case status == 0:
		return missed
	case suspected && s.isStep && (!s.hasRivals || fitsLostTask):
		return above
	case fresh >= 0 && status == wire.ExitOOM:
		t.fresh = slices.Delete(t.fresh, fresh, fresh+1)
		return victim
	case suspected && !s.isStep:
		return above
	case fresh >= 0:
		return unclear
	}
	return missed
}

// OrphanEnded takes a process that the guard itself has reaped.
func (t *Triage) OrphanEnded(pid int, status job.Status) {
	_, isSuspect := t.suspects[pid]
	if status.Signal == syscall.SIGKILL && (isSuspect || len(t.fresh) > 0) {
		t.lostDaemon = true
	}
	t.forget(pid)
}

// forget drops a process that has been reaped, whose pid may now come round again.
func (t *Triage) forget(pid int) {
	delete(t.suspects, pid)
	delete(t.silent, pid)
	delete(t.blamed, pid)
	delete(t.shells, pid)
}

// Ended reports whether the guard's child has ended for a kill, or without making up for one. It also
// returns the findings of the kills that are left.
func (t *Triage) Ended(now time.Time, status job.Status) (killed bool, findings []Finding) {
	h := t.explain(0, Child{PID: t.top, Status: status}, Lenient)
	if h == unclear { // nothing is left that could report the victim
		h = missed
		if !t.fresh[0].supervised {
			h = above
			t.fresh = t.fresh[1:]
		}
	}
	killed = h != missed || t.shells[t.top] != nil || t.unanswered
	t.forget(t.top)
	return killed, t.Settle(now, nil)
}
