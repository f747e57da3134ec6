package proctree

import (
	"path"
	"slices"

	"xbatch/internal/settings"
	"xbatch/internal/shell"
)

// Monitors lists the tops of the branches that only watch a job: the programs of that setting, the shells
// and steps that run nothing else, and the filters of their output. Whatever is in doubt is work.
// It needs the Script of each shell.
func Monitors(trees []*Process, s settings.Settings) (tops []*Process) {
	for _, p := range trees {
		tops = append(tops, monitorsAt(p, p.OfScript && p.isInForeground(), s)...)
	}
	all := All(trees...)
	for {
		watching := All(tops...)
		i := slices.IndexFunc(all, func(p *Process) bool {
			return IsPipe(p.Stdin) && p.isFedOnlyBy(watching, all) && !slices.Contains(watching, p) && p.shapesOutput(s)
		})
		if i < 0 {
			return tops
		}
		tops = append(tops, all[i])
	}
}

// Keepers lists those in the trees.
func Keepers(trees []*Process) []*Process {
	return slices.DeleteFunc(All(trees...), func(p *Process) bool { return !p.IsKeeper() })
}

// Without returns copies of the trees that lack those branches.
func Without(trees, branches []*Process) (rest []*Process) {
	for _, p := range trees {
		if !slices.Contains(branches, p) {
			kept := *p
			kept.Children = Without(p.Children, branches)
			rest = append(rest, &kept)
		}
	}
	return rest
}

// monitorsAt searches one branch. A shell or step that the script waits for is the job's work, whatever it runs.
func monitorsAt(p *Process, isAwaited bool, s settings.Settings) (tops []*Process) {
	startsOthers := p.IsShell() || p.IsStep()
	if (!isAwaited || !startsOthers) && p.onlyWatches(s) {
		return []*Process{p}
	}
	tops = p.watchingSubshells(s)
	for _, child := range p.Children {
		if !slices.Contains(tops, child) {
			tops = append(tops, monitorsAt(child, p.IsShell() && child.isInForeground(), s)...)
		}
	}
	return tops
}

func (p *Process) isInForeground() bool { return !p.InBackground() && !p.IsKeeper() }

// onlyWatches is false for a subshell, of which only its parent knows what it runs.
func (p *Process) onlyWatches(s settings.Settings) bool {
	switch {
	case p.IsStep():
		return roleOfStep(p.stepArgs(), s) == watches
	case p.IsShell():
		return !p.IsForked && (p.isNamedMonitor(s) || roleOfText(p.Script, s) == watches)
	}
	isWork := func(child *Process) bool { return !child.onlyWatches(s) }
	wraps := slices.Contains(wrappers, p.Name) && len(p.Children) > 0
	return (wraps || p.isNamedMonitor(s)) && !slices.ContainsFunc(p.Children, isWork)
}

// isNamedMonitor leaves out a shell's command line, which holds those of its commands.
func (p *Process) isNamedMonitor(s settings.Settings) bool {
	if p.IsShell() {
		return s.Monitors.Match(p.callNames()...)
	}
	return !p.IsStep() && p.matches(s.Monitors)
}

// callNames are those by which a script may have called p.
func (p *Process) callNames() []string {
	switch {
	case p.IsStep():
		return []string{"srun", "xrun"}
	case p.IsShell() && len(p.Argv) > 1:
		return append(p.names(), path.Base(p.Argv[1]))
	case len(p.pythonProgram()) > 0:
		return append(p.names(), path.Base(p.pythonProgram()[0]))
	}
	return p.names()
}

func (p *Process) stepArgs() []string {
	before := 1
	if p.IsGuard("shim") || p.IsKeeper() { // their role, and srun
		before = 3
	}
	return p.Argv[min(before, len(p.Argv)):]
}

func (p *Process) shapesOutput(s settings.Settings) bool {
	return len(p.Children) == 0 && (p.matches(s.Filters) || slices.Contains(shapers, p.Name))
}

// isFedOnlyBy reports whether p's input comes from some of feeders, and from none of the others.
func (p *Process) isFedOnlyBy(feeders, all []*Process) bool {
	feeds := func(q *Process) bool { return q.Stdout == p.Stdin || q.Stderr == p.Stdin }
	isOther := func(q *Process) bool { return feeds(q) && !slices.Contains(feeders, q) }
	return slices.ContainsFunc(feeders, feeds) && !slices.ContainsFunc(all, isOther)
}

// watchingSubshells lists the background loops of a shell that only watch. Their programs come and go
// between two readings, so that is known only from the script.
func (p *Process) watchingSubshells(s settings.Settings) []*Process {
	subshells := slices.DeleteFunc(slices.Clone(p.Children), func(child *Process) bool {
		return !child.isSubshell() || !child.InBackground()
	})
	if len(subshells) == 0 || p.IsForked {
		return nil
	}
	script, _ := shell.ScriptOf(p.Script) // one that cannot be read explains nothing
	subshells = slices.DeleteFunc(subshells, func(sub *Process) bool { return !sub.mustBeWatching(script, s) })
	expected := 0
	for _, job := range script.Background {
		if roleOfAll(job.Commands, s) == watches {
			expected += job.Subshells
		}
	}
	if len(subshells) > expected { // one comes from elsewhere, such as a sourced file
		return nil
	}
	return subshells
}

func (p *Process) isSubshell() bool { return p.IsShell() && p.IsForked }

// mustBeWatching reports whether the script has background jobs that a subshell may be running, and all
// of those only watch.
func (p *Process) mustBeWatching(script shell.Script, s settings.Settings) (found bool) {
	for _, job := range script.Background {
		switch {
		case !p.mayBeRunning(job.Commands):
		case roleOfAll(job.Commands, s) == watches:
			found = true
		default:
			return false
		}
	}
	return found
}

// mayBeRunning reports whether the commands account for each program that a subshell has started.
func (p *Process) mayBeRunning(commands []shell.Command) bool {
	return !slices.ContainsFunc(p.Children, func(child *Process) bool {
		if child.isSubshell() {
			return !child.mayBeRunning(commands)
		}
		return !slices.ContainsFunc(commands, child.mayBe)
	})
}

// mayBe goes by p's name, and for sleep also by its time, which is often all that tells two loops apart.
func (p *Process) mayBe(c shell.Command) bool {
	isName := func(word string) bool { return slices.Contains(p.callNames(), path.Base(word)) }
	i := slices.IndexFunc(c.Words, isName)
	switch {
	case !shell.IsLiteral(c.Words[0]):
		return true
	case i < 0 || p.Name != "sleep" || len(p.Argv) == 0:
		return i >= 0
	}
	return slices.EqualFunc(c.Words[i+1:], p.Argv[1:], func(word, arg string) bool {
		return word == arg || !shell.IsLiteral(word)
	})
}
