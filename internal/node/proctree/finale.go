package proctree

import (
	"path"
	"slices"

	"xbatch/internal/shell"
)

// IsInFinale reports whether a script, and each that it has called, is known to be in the last command of its work.
// It needs the Script of each shell.
func (p *Process) IsInFinale() bool {
	if !p.IsShell() {
		return true
	}
	before, finale := shell.Finale(p.Script)
	running := slices.DeleteFunc(slices.Clone(p.Children), func(child *Process) bool {
		return child.InBackground() || child.ReadsOutputOf(p)
	})
	isElsewhere := func(child *Process) bool {
		fitsOnlyFinale := slices.ContainsFunc(finale, child.fits) && !slices.ContainsFunc(before, child.fits)
		return !fitsOnlyFinale || !child.IsInFinale()
	}
	return !p.IsForked && len(running) > 0 && !slices.ContainsFunc(running, isElsewhere)
}

// fits reports whether p has every word of a command that the shell leaves as it is.
func (p *Process) fits(c shell.Command) bool {
	isNamed := slices.Contains(p.callNames(), path.Base(c.Words[0])) || slices.Contains(p.Argv, c.Words[0])
	isMissing := func(word string) bool { return shell.IsLiteral(word) && !slices.Contains(p.Argv, word) }
	return (isNamed || !shell.IsLiteral(c.Words[0])) && !slices.ContainsFunc(c.Words[1:], isMissing)
}
