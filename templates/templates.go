// Package templates holds the shell code that we generate from. Each file expects the variables
// that it names to be assigned before it.
package templates

import (
	"embed"
	"strings"

	"xbatch/internal/shell"
)

var (
	//go:embed guard.bash
	guard string
	//go:embed proven.bash
	proven string
	//go:embed batch.bash
	batch string
	//go:embed task.bash
	task string
	//go:embed shim.bash
	shim string
	//go:embed path.sh
	path string
	//go:embed gate-dash.sh
	dashGate string
	//go:embed gate*.bash
	bashGate embed.FS
)

// Bash runs every launcher. With -p it keeps exported functions without importing them, and
// reads no BASH_ENV.
const Bash = "/bin/bash"

// Batch is the launcher of a generated script.
func Batch() string { return code(guard + batch) }

// Task is the launcher of a task.
func Task() string { return code(guard + proven + task) }

// Shim is the script that a job finds as srun, scontrol and squeue.
func Shim() string { return "#!" + Bash + " -p\n" + code(guard+proven+shim) }

// Path is the part of the prelude that every shell gets.
func Path() string { return code(path) }

// Traps is the part of the prelude that stops a script, for bash or else for dash.
func Traps(forBash bool) string {
	if !forBash {
		return code(dashGate)
	}
	read := func(name string) string {
		text, _ := bashGate.ReadFile(name) // it is embedded
		return code(string(text))
	}
	var parts string
	for _, part := range []string{"check", "look", "split", "adapt", "repeat", "bare"} {
		parts += Assign(part, strings.TrimSpace(read("gate-"+part+".bash")))
	}
	return parts + read("gate.bash")
}

// Assign spells the assignment of a template's variable.
func Assign(name, value string) string { return "_xb_" + name + "=" + shell.Quote(value) + "\n" }

// code drops the comments and empty lines, which would count against sbatch's search for #PBS.
func code(text string) string {
	var out strings.Builder
	for line := range strings.Lines(text) {
		if trimmed := strings.TrimSpace(line); trimmed != "" && trimmed[0] != '#' {
			out.WriteString(line)
		}
	}
	return out.String()
}
