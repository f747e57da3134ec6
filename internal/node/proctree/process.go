// Package proctree describes the processes below a guard, and chooses among them whom to signal.
// It does no I/O.
package proctree

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"syscall"

	"xbatch/internal/job"
	"xbatch/internal/settings"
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
	Caught, Ignored job.SignalSet
	Dir             string
	// These are what those descriptors lead to, such as "pipe:[123]".
	Stdin, Stdout, Stderr string
	// Gated means that a shell sends a question before it goes on, and HasGateTrap that it also has the gate's trap.
	Gated, HasGateTrap bool
	// IsExiting means that it has run that trap, and is in its EXIT trap if it has one.
	IsExiting bool
	// Bare means that a step's tasks have no guard.
	Bare bool
	// IsForked means that it still runs the program from which it was forked.
	IsForked bool
	// OfScript means that it is the job's script, or an orphan of that. Only the top of a tree says so.
	OfScript bool
	// Script is the text that a shell runs, where it MayHaveTraps and that can be read.
	Script   string
	Children []*Process
}

func (p *Process) String() string { return fmt.Sprintf("%s (pid %d)", p.Name, p.PID) }

// names are what a list of programs can match: for a script, its own and its interpreter's.
func (p *Process) names() []string {
	switch {
	case len(p.Argv) == 0:
		return []string{p.Name}
	case p.Name == "prterun": // Open MPI's launcher has become that, whatever the user has called
		return []string{p.Name, "mpirun", "mpiexec"}
	}
	return []string{p.Name, path.Base(p.Argv[0])}
}

// matches reports whether a pattern fits one of p's names, or its command line. That of a Python
// program is also tried from its script or module on, since such programs rename themselves.
func (p *Process) matches(patterns shell.Patterns) bool {
	texts := append(p.names(), shell.CommandLine(p.Argv))
	program := p.pythonProgram()
	if len(program) > 0 {
		texts = append(texts, path.Base(program[0]), shell.CommandLine(program))
	}
	return patterns.Match(texts...)
}

func (p *Process) pythonProgram() []string {
	if len(p.Argv) == 0 || !strings.HasPrefix(path.Base(p.Argv[0]), "python") {
		return nil
	}
	for i := 1; i < len(p.Argv) && p.Argv[i] != "-c"; i++ {
		arg := p.Argv[i]
		switch {
		case arg == "-W" || arg == "-X":
			i++
		case !strings.HasPrefix(arg, "-"):
			return p.Argv[i:]
		}
	}
	return nil
}

// IsPipe reports whether a descriptor leads to a pipe.
func IsPipe(target string) bool { return strings.HasPrefix(target, "pipe:") }

// IsPipedBy reports whether p is a later command of one of its shell's pipelines.
func (p *Process) IsPipedBy(shell *Process) bool { return IsPipe(p.Stdin) && p.Stdin != shell.Stdin }

// FeedsInputOf reports whether its shell reads what p prints, as in `while read ...; done < <(p)`.
func (p *Process) FeedsInputOf(shell *Process) bool {
	return IsPipe(p.Stdout) && p.Stdout == shell.Stdin
}

// ReadsOutputOf reports whether p reads what its shell prints, as after `exec > >(tee log)`.
func (p *Process) ReadsOutputOf(shell *Process) bool {
	return IsPipe(p.Stdin) && (p.Stdin == shell.Stdout || p.Stdin == shell.Stderr)
}

// MayHaveTraps reports whether p is a shell that catches more than every shell does.
func (p *Process) MayHaveTraps() bool {
	return p.IsShell() && p.Caught&^job.SetOf(syscall.SIGCHLD, syscall.SIGINT, syscall.SIGVTALRM) != 0
}

// IsShell reports whether p runs one command after another.
func (p *Process) IsShell() bool { return slices.ContainsFunc(p.names(), shell.IsShell) && !p.IsStep() }

// IsGuard reports whether p is xguard in that role.
func (p *Process) IsGuard(role string) bool {
	return len(p.Argv) > 1 && path.Base(p.Argv[0]) == "xguard" && p.Argv[1] == role
}

// IDs lists those of the processes.
func IDs(processes []*Process) (all []ID) {
	for _, p := range processes {
		all = append(all, p.ID)
	}
	return all
}

// StartsGuard reports whether p is the launcher of a task or a visit, which is about to become its guard.
func (p *Process) StartsGuard() bool {
	_, found := cutLauncher(p.Argv)
	return found
}

// cutLauncher returns a command without the `bash -p -c CODE xbatch` that starts its guard.
func cutLauncher(argv []string) (command []string, found bool) {
	if len(argv) > 5 && argv[1] == "-p" && argv[2] == "-c" && argv[4] == "xbatch" {
		return argv[5:], true
	}
	return argv, false
}

// IsOurs goes by the name alone, and reports whether p is srun or a part of xbatch.
func (p *Process) IsOurs() bool { return slices.Contains([]string{"srun", "xrun", "xguard"}, p.Name) }

// IsKeeper reports whether p holds a daemon step open.
func (p *Process) IsKeeper() bool { return p.IsGuard("keep") }

// IsStep reports whether p is srun, or stands in for it. srun answers TERM by killing its tasks.
func (p *Process) IsStep() bool {
	return slices.Contains(p.names(), "srun") || slices.Contains(p.names(), "xrun") ||
		p.IsGuard("shim") && len(p.Argv) > 2 && p.Argv[2] == "srun" || p.IsKeeper()
}

// BackgroundSignal is the signal that srun's stand-in ignores if it was started in the background. It must
// catch those by which that would show.
const BackgroundSignal = syscall.SIGXFSZ

// InBackground goes by what a shell without job control does to a command that ends in &.
func (p *Process) InBackground() bool {
	keys := job.SetOf(syscall.SIGINT, syscall.SIGQUIT)
	// system() and time ignore both while they wait, but give their child what they had. So does a subshell
	// in the background.
	inherits := func(child *Process) bool { return child.Ignored&keys != 0 }
	if p.Ignored&keys == keys && len(p.Children) > 0 && !p.IsShell() {
		return slices.ContainsFunc(p.Children, inherits)
	}
	return inherits(p) || p.Ignored.Has(BackgroundSignal) && p.IsStep()
}

// Traps reports whether a shell has a trap of the user's for sig.
func (p *Process) Traps(sig syscall.Signal) bool {
	// With an EXIT trap bash catches everything fatal, SYS too. Shells catch these three anyway.
	alwaysCaught := job.SetOf(syscall.SIGINT, syscall.SIGHUP, syscall.SIGWINCH)
	unclear := p.Caught.Has(syscall.SIGSYS) || alwaysCaught.Has(sig)
	return p.Caught.Has(sig) && (!unclear || shell.Traps(p.Script, sig))
}

// HandlesTerm reports whether a TERM leaves p anything to do: a trap of any kind, a handler, or its work.
func (p *Process) HandlesTerm() bool { return (p.Caught | p.Ignored).Has(syscall.SIGTERM) }

// MayTrapTerm is Traps for TERM, but allows for a trap that a sourced file has set.
func (p *Process) MayTrapTerm() bool {
	scriptShowsAll := p.IsShell() && p.Script != "" && !shell.Sources(p.Script)
	return p.Traps(syscall.SIGTERM) || p.HandlesTerm() && !scriptShowsAll
}

// IsIdle reports whether a shell has no command in the foreground.
func (p *Process) IsIdle() bool {
	return !slices.ContainsFunc(p.Children, func(child *Process) bool { return !child.InBackground() })
}

// forwards reports whether a shell seems to pass sig on to child by itself. A trap waits for the
// foreground command, so it can do that only for the others.
func (p *Process) forwards(sig syscall.Signal, child *Process) bool {
	return p.Traps(sig) && child.InBackground() && shell.SendsSignals(p.Script)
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

// hasBelow reports whether any descendant of p passes the test.
func (p *Process) hasBelow(test func(*Process) bool) bool {
	return slices.ContainsFunc(All(p.Children...), test)
}

// Steps lists the sruns in the trees.
func Steps(trees []*Process) []*Process {
	return slices.DeleteFunc(All(trees...), func(p *Process) bool { return !p.IsStep() })
}

// IsLauncher reports whether p only starts other programs.
func (p *Process) IsLauncher(s settings.Settings) bool { return p.matches(s.Launchers) }

// IsMPILauncher reports whether p passes a signal on to its ranks, on every node.
func (p *Process) IsMPILauncher(s settings.Settings) bool { return p.matches(s.MPILaunchers) }

// IsMPIProxy reports whether p starts the ranks of one node for such a launcher.
func (p *Process) IsMPIProxy() bool { return p.matches(job.MPIProxies) }
