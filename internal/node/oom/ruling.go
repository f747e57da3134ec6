package oom

import (
	"slices"
	"strings"
	"syscall"

	"xbatch/internal/node/proctree"
	"xbatch/internal/shell"
)

// maxStops is how often a script is told to stop before it is clear that it will not. A trap of the
// user's may have replaced the gate's.
const maxStops = 1000

// Stance says whether a script may go on after a kill that it has taken charge of.
type Stance uint8

// The stances.
const (
	Lenient Stance = iota
	// Strict is for an attempt that will be repeated with more memory.
	Strict
	// Pending lasts until it is known whether there is more to be had.
	Pending
)

// Fate is what follows from a kill.
type Fate uint8

// The fates. Those from TooMany on end all that runs below the guard.
const (
	// Undecided is a kill below a program that may or may not fail for it.
	Undecided Fate = iota + 1
	Supervised
	Tested
	InScratch
	// Deferred is a shell that stops after its background commands.
	Deferred
	ShellStops
	ScriptStops
	TooMany
	Hung
	Unstoppable
)

// EndsAll reports whether nothing is gained by going on.
func (f Fate) EndsAll() bool { return f >= TooMany }

// Finding is news for the log. The zero Finding is none.
type Finding struct {
	Fate Fate
	// AtCommand means that the kill has hit the command at which the shell is, and IsVictim that this has
	// itself died of it.
	AtCommand, IsVictim bool
}

// Ruling is the answer to a Case.
type Ruling struct {
	// Hold has the Case judged again later, and Stop stops its shell.
	Hold, Stop bool
	Finding    Finding
	// IsCut means that the child's output is unfinished, and that nothing has been done about that.
	IsCut bool
	// Readers would take that output for whole, and get TERM.
	Readers []proctree.ID
}

// Case is a Report that waits for its answer.
type Case struct {
	Report
	// applied means that the Triage has learnt from the report, which it must do only once.
	applied bool
}

// debt is a shell that must stop for a kill.
type debt struct {
	// inBackground means that it may first wait for its other commands, and waited that it has begun to.
	inBackground, waited bool
	// finding is the kill for which it stops.
	finding Finding
	// stopped means that it was told to stop. stops counts how often, outside its traps.
	stopped bool
	stops   int
}

// Judge answers a case. It may be called again for one that it has held.
func (t *Triage) Judge(c *Case, stance Stance) Ruling {
	var r Ruling
	if !c.applied {
		r = t.applyReport(c, stance)
		if r.Hold {
			return r
		}
	}
	t.noteWait(c.Report)
	if c.Starts && t.followsWait(c.Report, stance) {
		t.blamed[c.PID] = true
		return Ruling{Stop: true}
	}
	d := t.shells[c.PID]
	if d == nil || r.Finding.Fate.EndsAll() {
		return r
	}
	return t.stopIfDue(d, c.Report, stance, r)
}

// applyReport works out whether a kill has hit the reported child, and who answers for that.
func (t *Triage) applyReport(c *Case, stance Stance) Ruling {
	t.acquit(c.PID)
	t.suspectLate(c.Report)
	for _, k := range t.fresh {
		k.cleared[c.PID] = true
	}
	if c.Child.PID == 0 {
		c.applied = true
		return Ruling{}
	}
	if stance == Pending && !c.Child.Status.OK() {
		return Ruling{Hold: true}
	}
	isStep := t.suspects[c.Child.PID].isStep
	h := t.explain(c.PID, c.Child, stance)
	if h == unclear {
		return Ruling{Hold: true}
	}
	c.applied = true
	t.forget(c.Child.PID)
	if h == missed {
		t.row.sawEnd(c.Report)
		return Ruling{}
	}
	inForeground := t.inForeground(c.Report)
	fate := t.charge(c.Report, inForeground, stance)
	r := Ruling{IsCut: c.IsLauncher || t.shells[c.PID] != nil}
	if h == victim || isStep {
		fate = t.countKill(fate, c.PID)
	}
	// A kill is logged where it has hit, and again where the job's own script meets it.
	isVictim := h == victim || c.Child.Status.Signal == syscall.SIGKILL
	if isVictim || c.IsScript && !c.IsLauncher || fate.EndsAll() {
		r.Finding = Finding{Fate: fate, AtCommand: inForeground, IsVictim: isVictim}
	}
	d := t.shells[c.PID]
	if d != nil && inForeground {
		d.finding = r.Finding
		// A launcher that has run to its end has printed all its other items.
		if c.Command != "" && (isVictim || stance == Strict) {
			r.Readers = t.readers(c.PID)
		}
	}
	return r
}

func (t *Triage) inForeground(r Report) bool {
	switch {
	case r.IsLauncher:
		return false
	case isWait(r.Command):
		return r.IsScript && t.script.WaitsForOne && r.Child.IsLastInBackground
	case r.Command != "" || !r.Child.WasPolled:
		return r.Child.InForeground
	}
	// This shell cannot say, so it goes by what else it has running.
	for _, parent := range t.processes.Read([]int{r.PID}) {
		isAnotherCommand := func(p *proctree.Process) bool {
			feedsPipeline := proctree.IsPipe(p.Stdout) && p.Stdout != parent.Stdout
			return !p.InBackground() && !p.IsPipedBy(parent) && !feedsPipeline
		}
		if slices.ContainsFunc(parent.Children, isAnotherCommand) {
			return false
		}
	}
	return !slices.ContainsFunc(t.commandsOf(r.PID), (*proctree.Process).InBackground)
}

func isWait(command string) bool {
	name, _, _ := strings.Cut(command, " ")
	return name == "wait"
}

// charge decides who answers for a killed command.
func (t *Triage) charge(r Report, inForeground bool, stance Stance) Fate {
	isTested := r.IsScript && (inForeground && t.script.Tests(r.Command, r.Line) || !inForeground && t.script.TestsWait)
	switch {
	case r.IsLauncher:
		t.blamed[r.PID] = true
		return Undecided
	case stance == Lenient && isTested:
		return Tested
	case stance == Lenient && t.script.CopiesFromScratch:
		t.unanswered = true
		return InScratch
	case stance == Lenient && r.WouldSkipTrap:
		t.blamed[r.PID] = true
		return Undecided
	}
	t.blamed[r.PID] = true
	if t.shells[r.PID] == nil {
		t.shells[r.PID] = &debt{inBackground: true}
	}
	if inForeground {
		t.shells[r.PID].inBackground = false
	}
	return Deferred // until stopIfDue finds that it has nothing to wait for
}

// noteWait finds out whether a shell with a debt has come to a wait, from itself or from a command that it
// starts. One that has nothing to wait for reaps nothing there, and only its line shows that it is past it.
func (t *Triage) noteWait(r Report) {
	d := t.shells[r.PID]
	if r.Starts {
		d = t.shells[r.Parent]
	}
	inBash := isWait(r.Command) && !strings.Contains(r.Command, " -n")
	inOthers := r.Command == "" && r.Child.PID != 0 && r.Child.WasPolled
	isPast := r.IsScript && t.script.WaitLine > 0 && r.Line > t.script.WaitLine
	if d != nil && (inBash || inOthers || isPast) {
		d.waited = true
	}
}

// stopIfDue stops a shell that has a debt, unless that would cut other work short. What it has yet to start
// can be left to a retry.
func (t *Triage) stopIfDue(d *debt, r Report, stance Stance, ruling Ruling) Ruling {
	commands := t.commandsOf(r.PID)
	switch {
	case d.stopped:
	case d.inBackground && (len(commands) > 0 || !d.waited && stance != Strict):
		return ruling
	case !d.inBackground && len(commands) > 0 && t.awaitsAll(r):
		ruling.Hold = true
		t.holds = true
		return ruling
	case r.PID == t.top:
		ruling.Finding = d.finding
		ruling.Finding.Fate = ScriptStops
	case ruling.Finding.Fate != 0:
		ruling.Finding.Fate = ShellStops
	}
	d.stopped = true
	ruling.Stop = true
	if !r.InTrap {
		d.stops++
	}
	if d.stops >= maxStops {
		ruling.Finding.Fate = Unstoppable
	}
	return ruling
}

// awaitsAll reports whether a shell would have let its background commands finish.
func (t *Triage) awaitsAll(r Report) bool {
	switch {
	case t.hurried:
		return false
	case r.IsScript:
		return t.script.AwaitsAll
	}
	return shell.Waits(t.processes.Script(r.Shell))
}

// followsWait finds the first program after the wait of a shell with a debt. A retry must not find what
// that makes of a missing result, even if a monitor keeps the shell from ever being without a command.
func (t *Triage) followsWait(r Report, stance Stance) bool {
	if !t.HasWaited(r.Parent) || slices.ContainsFunc(t.processes.Read([]int{r.PID}), (*proctree.Process).InBackground) {
		return false
	}
	return stance == Strict || !slices.ContainsFunc(t.commandsOf(r.Parent), (*proctree.Process).InBackground)
}

// HasWaited reports whether a shell goes on after a wait, although one of its background commands was killed.
func (t *Triage) HasWaited(pid int) bool {
	d := t.shells[pid]
	return d != nil && d.waited && !d.stopped
}

// commandsOf lists what a shell has running, other than for its own input and output.
func (t *Triage) commandsOf(pid int) (commands []*proctree.Process) {
	for _, parent := range t.processes.Read([]int{pid}) {
		servesStreams := func(p *proctree.Process) bool { return servesStreamsOf(parent, p) }
		commands = slices.DeleteFunc(parent.Children, servesStreams)
	}
	return commands
}

// servesStreamsOf reports whether p reads its shell's own output, or writes its input.
func servesStreamsOf(parent, p *proctree.Process) bool {
	return p.ReadsOutputOf(parent) || p.FeedsInputOf(parent)
}

// readers lists the programs that are left of a shell's pipeline. Filters pass on its last words.
func (t *Triage) readers(pid int) (all []proctree.ID) {
	for _, parent := range t.processes.Read([]int{pid}) {
		for _, p := range parent.Children {
			if p.IsPipedBy(parent) && !p.InBackground() && !p.IsFilter(t.settings) && !p.IsStep() {
				all = append(all, p.ID)
			}
		}
	}
	return all
}
