package proctree

import (
	"slices"

	"xbatch/internal/settings"
	"xbatch/internal/shell"
)

// Abandoned names the work among the orphans of a script that has ended. Monitors, filters, daemon steps and a
// lone sleep lose nothing when they are killed. script is the text that it has run.
func Abandoned(orphans []*Process, script string, s settings.Settings) (names []string) {
	if shell.SendsSignals(script) { // it has taken charge of them
		return nil
	}
	// Only a parent's text tells what its subshells run.
	parent := &Process{Name: "sh", Script: script, OfScript: true, Children: orphans}
	monitors := Monitors([]*Process{parent}, s)
	for _, p := range orphans {
		isIdle := p.Name == "sleep" || p.IsFilter(s) || p.IsKeeper()
		if !isIdle && p.InBackground() && !slices.Contains(monitors, p) {
			names = append(names, p.workName())
		}
	}
	return names
}

// workName looks through subshells, whose own name says nothing.
func (p *Process) workName() string {
	switch {
	case p.IsStep():
		return "srun"
	case p.isSubshell() && len(p.Children) > 0:
		return p.Children[0].workName()
	}
	return p.Name
}
