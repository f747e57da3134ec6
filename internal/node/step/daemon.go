package step

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"xbatch/internal/linux"
	"xbatch/internal/plan"
	"xbatch/internal/shell"
)

// daemonCommands returns the patterns of daemon-commands that count for this step.
func (r *request) daemonCommands() (all shell.Patterns) {
	var unfit shell.Patterns
	if r.line.Slurm.Flags().Has("exclusive") { // a daemon step would overlap
		unfit = plan.BuiltIn().DaemonCommands
	}
	for _, entry := range r.plan.DaemonCommands {
		pattern, neighbour, needsOne := strings.Cut(entry, " beside ")
		if slices.Contains(unfit, entry) {
			continue
		}
		if !needsOne || r.runsBeside(pattern, neighbour) {
			all = append(all, pattern)
		}
	}
	return all
}

// runsBeside reports whether a command matches, and its program lies beside a file of that name.
func (r *request) runsBeside(pattern, neighbour string) bool {
	for _, c := range r.line.Slurm.Components {
		command := r.line.Slurm.Args[c.Operand:c.End]
		if !(shell.Patterns{pattern}).Match(shell.CommandLine(command)) || len(command) == 0 {
			continue
		}
		program, _ := filepath.EvalSymlinks(r.find(command[0])) // one that is missing has no neighbour
		if _, err := os.Stat(filepath.Join(filepath.Dir(program), neighbour)); err == nil && program != "" {
			return true
		}
	}
	return false
}

// find looks for a program here, as Slurm does on the nodes.
func (r *request) find(name string) string {
	cwd, _ := syscall.Getwd() // without one, only PATH is left to search
	return linux.Search(name, cwd, append(filepath.SplitList(r.env.Get("PATH")), cwd)...)
}
