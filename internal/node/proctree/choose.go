package proctree

import (
	"slices"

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

	monitors []*Process
}

// ToCheckpoint chooses, in each branch, the topmost process that can save. It passes over the monitors.
func ToCheckpoint(trees []*Process, s settings.Settings) Delivery {
	d := Delivery{monitors: Monitors(trees, s)}
	for _, p := range trees {
		d.choose(p, s, false)
	}
	return d
}

// Names lists all who get the signal.
func (d Delivery) Names() (names []string) {
	for _, p := range slices.Concat(d.Traps, d.Programs, d.Forwarded) {
		names = append(names, p.String())
	}
	return names
}

// choose reports whether the branch at p holds a receiver or a step.
func (d *Delivery) choose(p *Process, s settings.Settings, forwarded bool) bool {
	switch {
	case p.IsKeeper() || slices.Contains(d.monitors, p):
		return false
	case p.IsStep():
		d.Steps = append(d.Steps, p)
		return true
	case p.matches(s.MPILaunchers) && p.hasBelow(func(rank *Process) bool { return Recipe(rank, s) != nil }):
		return d.chooseBelow(p, s) // it would not pass on what the recipe says
	case receives(p, s) && forwarded:
		d.Forwarded = append(d.Forwarded, p)
		return true
	case receives(p, s):
		d.Programs = append(d.Programs, p)
		return true
	case !p.IsShell():
		return d.chooseBelow(p, s)
	}
	traps := p.Traps(s.CheckpointSignal)
	if traps {
		d.Traps = append(d.Traps, p)
	}
	found, awaited := false, false
	for _, child := range p.Children {
		if d.choose(child, s, p.forwards(s.CheckpointSignal, child)) {
			found, awaited = true, awaited || !child.InBackground()
		}
	}
	// A shell that is busy with something else in the foreground may finish that.
	if found && !traps && (awaited || p.IsIdle()) {
		d.Freeze = append(d.Freeze, p)
	}
	return found
}

func (d *Delivery) chooseBelow(p *Process, s settings.Settings) (found bool) {
	for _, child := range p.Children {
		found = d.choose(child, s, false) || found
	}
	return found
}

// Recipe returns the recipe that p can be asked by now, or nil.
func Recipe(p *Process, s settings.Settings) *settings.Recipe {
	r, found := KnownAs(p, s)
	if !found || !s.FollowsRecipes() || r.Signal != 0 && !p.handles(r.Signal) {
		return nil
	}
	return &r
}

// KnownAs finds the recipe of a program. Whatever starts one has its arguments too, and is not it.
func KnownAs(p *Process, s settings.Settings) (settings.Recipe, bool) {
	r, found := s.Programs.Find(p.matches)
	if found && !p.IsShell() && p.matches(s.Supervisors) { // the copies that it starts are its work
		return r, true
	}
	if !found || p.IsShell() || p.IsStep() || p.matches(s.Launchers) || p.matches(s.MPILaunchers) {
		return r, false
	}
	wraps := p.hasBelow(func(child *Process) bool {
		return child.matches(r.Process) && !slices.Equal(child.Argv, p.Argv)
	})
	return r, !wraps
}

func receives(p *Process, s settings.Settings) bool {
	sig := s.CheckpointSignal
	switch {
	case Recipe(p, s) != nil:
		return true
	case len(s.CheckpointProcess) > 0:
		// A shell's command line holds those of its commands.
		return s.CheckpointProcess.Match(p.names()...) ||
			!p.IsShell() && !p.matches(s.Launchers) && s.CheckpointProcess.Match(shell.CommandLine(p.Argv))
	case p.IsShell() || p.matches(s.Launchers) || p.matches(s.NeverSignal):
		return false
	case p.matches(s.MPILaunchers):
		// It passes the signal to every rank, and one without a handler would die.
		return p.hasBelow(func(rank *Process) bool { return !rank.IsStep() && receives(rank, s) })
	}
	return p.handles(sig)
}

// ToStop lists the processes that get the final TERM: p, and through shells the topmost programs.
// Shells come before their commands, so that none goes on to the next. The background commands of one
// that has a trap are left to that.
func ToStop(p *Process, s settings.Settings) []*Process {
	if p.IsStep() {
		return nil
	}
	var chosen []*Process
	relays := p.RelaysOutput(s) || p.IsFilter(s) // in `gzip < <(prog)` the writer is a child too
	if !relays {
		chosen = append(chosen, p)
	}
	if relays || p.IsShell() {
		for _, child := range p.Children {
			if !p.IsShell() || !p.HandlesTerm() || !child.InBackground() {
				chosen = append(chosen, ToStop(child, s)...)
			}
		}
	}
	return chosen
}

// Awaited lists the work that a supervisor with a recipe would wait for after its final TERM, until Slurm's KILL
// kept it from unlocking for the next attempt. That work gets KILL, since it might answer TERM with 0.
func Awaited(p *Process, s settings.Settings) (pids []int) {
	_, hasRecipe := KnownAs(p, s)
	if !hasRecipe || !p.matches(s.Supervisors) || !s.Returns() || !s.FollowsRecipes() {
		return nil
	}
	for _, child := range p.Children {
		pids = append(pids, child.PID)
	}
	return pids
}

// IsFilter reports whether p only passes on what it reads from a pipe, and ends with that.
func (p *Process) IsFilter(s settings.Settings) bool { return IsPipe(p.Stdin) && p.matches(s.Filters) }

// RelaysOutput reports whether p is a launcher that reads what its child prints, as conda run does.
// If it ended first, the child would die of a broken pipe while it saves.
func (p *Process) RelaysOutput(s settings.Settings) bool {
	return !p.IsShell() && p.matches(s.Launchers) && slices.ContainsFunc(p.Children, func(child *Process) bool {
		return IsPipe(child.Stdout) && child.Stdout != p.Stdout
	})
}

// Supervisor returns a running program that handles the death of its children, or nil.
func Supervisor(trees []*Process, s settings.Settings) *Process {
	for _, p := range All(trees...) {
		if !p.IsShell() && p.matches(s.Supervisors) {
			return p
		}
	}
	return nil
}

// Programs lists the processes that do a job's work, and not those that only start and wait for them.
func Programs(trees []*Process, s settings.Settings) []*Process {
	return slices.DeleteFunc(All(trees...), func(p *Process) bool {
		starts := p.IsShell() || p.matches(s.Launchers) || p.matches(s.MPILaunchers) || p.IsMPIProxy()
		return p.IsStep() || p.IsFilter(s) || starts && len(p.Children) > 0
	})
}
