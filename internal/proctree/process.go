// Package proctree reads the processes below a guard, and chooses among them whom to signal.
package proctree

import (
	"fmt"
	"path"
	"slices"
	"syscall"

	"xbatch/internal/proc"
	"xbatch/internal/shell"
)

// ID names a process for good, since pids come round again.
type ID struct {
	PID   int
	Start uint64
}

// Process is one process at one moment.
type Process struct {
	ID
	Name            string
	Argv            []string
	Caught, Ignored proc.SignalSet
	ReadsPipe       bool
	// Script is the text that a shell runs, where it catches more than usual and that can be read.
	Script   string
	Children []*Process
}

func (p *Process) String() string { return fmt.Sprintf("%s (pid %d)", p.Name, p.PID) }

// names are what a list of programs can match: for a script, its own and its interpreter's.
func (p *Process) names() []string {
	if len(p.Argv) == 0 {
		return []string{p.Name}
	}
	return []string{p.Name, path.Base(p.Argv[0])}
}

// IsShell reports whether p runs one command after another.
func (p *Process) IsShell() bool { return slices.ContainsFunc(p.names(), shell.IsShell) && !p.IsStep() }

func (p *Process) isGuard(role string) bool {
	return len(p.Argv) > 1 && path.Base(p.Argv[0]) == "xguard" && p.Argv[1] == role
}

// IsKeeper reports whether p holds a daemon step open.
func (p *Process) IsKeeper() bool { return p.isGuard("keep") }

// IsStep reports whether p is srun, or stands in for it. srun answers TERM by killing its tasks.
func (p *Process) IsStep() bool {
	return slices.Contains(p.names(), "srun") || slices.Contains(p.names(), "xrun") ||
		p.isGuard("shim") && len(p.Argv) > 2 && p.Argv[2] == "srun" || p.IsKeeper()
}

// inBackground goes by what a shell without job control does to a command that ends in &.
func (p *Process) inBackground() bool {
	return p.Ignored.Has(syscall.SIGINT) || p.Ignored.Has(syscall.SIGQUIT)
}

// traps reports whether a shell has a trap of the user's for sig.
func (p *Process) traps(sig syscall.Signal) bool {
	// With an EXIT trap bash catches everything fatal, VTALRM too. Shells catch these three anyway.
	unclear := p.Caught.Has(syscall.SIGVTALRM) || sig == syscall.SIGINT || sig == syscall.SIGHUP || sig == syscall.SIGWINCH
	return p.Caught.Has(sig) && (!unclear || shell.Traps(p.Script, sig))
}

// forwards reports whether a shell seems to pass sig on to child by itself. A trap waits for the
// foreground command, so it can do that only for the others.
func (p *Process) forwards(sig syscall.Signal, child *Process) bool {
	return p.traps(sig) && child.inBackground() && shell.SendsSignals(p.Script)
}

// handles reports whether a program has a handler of its own for sig. Go's runtime catches every
// signal, wanted or not.
func (p *Process) handles(sig syscall.Signal) bool {
	everything := p.Caught.Has(syscall.SIGSTKFLT) && p.Caught.Has(syscall.SIGPWR) && p.Caught.Has(64)
	return p.Caught.Has(sig) && !everything
}

// All lists every process in the trees, parents first.
func All(trees ...*Process) []*Process {
	all := slices.Clone(trees)
	for i := 0; i < len(all); i++ {
		all = append(all, all[i].Children...)
	}
	return all
}

// Steps lists the sruns in the trees.
func Steps(trees []*Process) []*Process {
	return slices.DeleteFunc(All(trees...), func(p *Process) bool { return !p.IsStep() })
}
