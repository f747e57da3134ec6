package proctree

import (
	"slices"
	"syscall"

	"xbatch/internal/settings"
	"xbatch/internal/shell"
)

// Delivery is whom a checkpoint concerns.
type Delivery struct {
	Programs []*Process // to signal
	// Forwarded are programs that get the signal from a trap.
	Forwarded []*Process
	Traps     []*Process // shells to signal
	// Freeze are the shells that would go on to their next command when the program ends.
	Freeze []*Process
	Steps  []*Process
}

// ToCheckpoint chooses, in each branch, the topmost process that can save.
func ToCheckpoint(trees []*Process, s settings.Settings) Delivery {
	var d Delivery
	for _, p := range trees {
		d.visit(p, s, false)
	}
	return d
}

// visit reports whether the branch at p holds a receiver or a step.
func (d *Delivery) visit(p *Process, s settings.Settings, forwarded bool) bool {
	switch {
	case p.IsKeeper() || p.isGuard("gate"):
		return false
	case p.IsStep():
		d.Steps = append(d.Steps, p)
		return true
	case receives(p, s) && forwarded:
		d.Forwarded = append(d.Forwarded, p)
		return true
	case receives(p, s):
		d.Programs = append(d.Programs, p)
		return true
	case !p.IsShell():
		found := false
		for _, child := range p.Children {
			found = d.visit(child, s, false) || found
		}
		return found
	}
	traps := p.traps(s.CheckpointSignal)
	if traps {
		d.Traps = append(d.Traps, p)
	}
	found, awaited := false, false
	for _, child := range p.Children {
		if d.visit(child, s, p.forwards(s.CheckpointSignal, child)) {
			found, awaited = true, awaited || !child.inBackground()
		}
	}
	// A shell that is busy with something else in the foreground may finish that.
	idle := !slices.ContainsFunc(p.Children, func(child *Process) bool { return !child.inBackground() })
	if found && !traps && (awaited || idle) {
		d.Freeze = append(d.Freeze, p)
	}
	return found
}

func receives(p *Process, s settings.Settings) bool {
	sig := s.CheckpointSignal
	switch {
	case len(s.CheckpointProcess) > 0:
		// A shell's command line holds those of its commands.
		return s.CheckpointProcess.Match(p.names()...) ||
			!p.IsShell() && !s.Launchers.Match(p.names()...) && s.CheckpointProcess.Match(shell.CommandLine(p.Argv))
	case p.IsShell() || s.Launchers.Match(p.names()...) || s.NeverSignal.Match(p.names()...):
		return false
	case s.MPILaunchers.Match(p.names()...):
		// It passes the signal to every rank, and one without a handler would die.
		return slices.ContainsFunc(All(p.Children...), func(rank *Process) bool { return !rank.IsStep() && receives(rank, s) })
	}
	return p.handles(sig)
}

// ToStop lists the processes that get the final TERM: p, and through shells the topmost programs.
// Shells come before their commands, so that none goes on to the next.
func ToStop(p *Process, filters shell.Patterns) []*Process {
	if p.IsStep() || p.isGuard("gate") || p.ReadsPipe && filters.Match(p.names()...) {
		return nil
	}
	chosen := []*Process{p}
	if p.IsShell() {
		for _, child := range p.Children {
			if !p.forwards(syscall.SIGTERM, child) {
				chosen = append(chosen, ToStop(child, filters)...)
			}
		}
	}
	return chosen
}

// Interrupts reports whether stopping chosen ends a command that the shell p is waiting for, and
// whether p has a trap for that.
func Interrupts(p *Process, chosen []*Process) (interrupts, traps bool) {
	return p.IsShell() && slices.ContainsFunc(p.Children, func(child *Process) bool {
		return !child.inBackground() && slices.Contains(chosen, child)
	}), p.traps(syscall.SIGTERM)
}
