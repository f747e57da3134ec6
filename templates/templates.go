// Package templates holds the shell code that we generate from. Each file expects the variables
// that it names to be assigned before it.
package templates

import (
	_ "embed" // for the templates
	"fmt"
	"strconv"
	"strings"

	"xbatch/internal/shell"
)

var (
	//go:embed guard.bash
	guard string
	//go:embed site.bash
	site string
	//go:embed off.bash
	off string
	//go:embed fault.bash
	fault string
	//go:embed batch.bash
	batch string
	//go:embed shrink.bash
	shrink string
	//go:embed unguarded.bash
	unguarded string
	//go:embed task.bash
	task string
	//go:embed shim.bash
	shim string
	//go:embed forward.bash
	forward string
	//go:embed visit.bash
	visit string
)

// Bash runs every launcher. With -p it keeps exported functions without importing them, and
// reads no BASH_ENV.
const Bash = "/bin/bash"

// Batch is the launcher of a generated script. Without a guard it runs the chores, and then the user's script.
func Batch(chores ...string) string {
	return code(guard+off+batch) + strings.Join(chores, "") + code(unguarded)
}

// Shrink is the chore of a job with spares, whose script is to see that many nodes.
func Shrink(nodes int) string { return Assign("nodes", strconv.Itoa(nodes)) + code(shrink) }

// Fault is the chore of a job that has report-to.
func Fault(reportTo string, isArray bool) string {
	record := "$SLURM_JOB_ID"
	if isArray {
		record = "${SLURM_ARRAY_JOB_ID}_$SLURM_ARRAY_TASK_ID"
	}
	return Assign("report", reportTo) + "_xb_record=" + record + "\n" + code(fault)
}

// Site goes before all else in a generated script, on the line of that number.
func Site(line int) string { return fmt.Sprintf("_xb_moved=$((LINENO - %d))\n", line) + code(site) }

// Task is the launcher of a task.
func Task() string { return code(guard + off + task) }

// Visit is the launcher of a visit's task.
func Visit() string { return code(guard + visit) }

// Shim is the script that a job finds as srun, scontrol and squeue.
func Shim() string { return "#!" + Bash + " -p\n" + code(guard+shim) }

// Forward is the script that a job finds as Slurm's other commands.
func Forward() string { return "#!" + Bash + " -p\n" + code(forward) }

// Assign spells the assignment of a template's variable.
func Assign(name, value string) string { return "_xb_" + name + "=" + shell.Quote(value) + "\n" }

// AssignList is Assign for an array.
func AssignList(name string, values []string) string {
	return "_xb_" + name + "=(" + shell.Join(values) + ")\n"
}

// code drops the comments and empty lines, which would count against sbatch's search for #PBS.
func code(text string) string {
	var out strings.Builder
	for line := range strings.Lines(text) {
		trimmed := strings.TrimSpace(line)
		if trimmed != "" && trimmed[0] != '#' {
			out.WriteString(line)
		}
	}
	return out.String()
}
