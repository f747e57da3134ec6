// Package options reads the options of sbatch and srun as Slurm does: from the command line,
// the environment and a script's directives.
//
// It only has to be right about what Slurm accepts. Slurm gets the user's own bytes and stays
// the authority on everything else.
package options

import (
	"strings"
)

// Command is sbatch or srun.
type Command uint8

// The commands whose options are known.
const (
	Sbatch Command = 1 << iota
	Srun

	both = Sbatch | Srun
)

func (c Command) String() string {
	if c == Sbatch {
		return "sbatch"
	}
	return "srun"
}

// Arity says how an option takes its value.
type Arity uint8

// An Optional value must be attached to its option. A Required one may be the next word.
const (
	None Arity = iota
	Optional
	Required
)

type option struct {
	name      string
	short     byte
	arity     Arity
	commands  Command
	sbatchEnv string
	srunEnv   string
}

func (o option) variables(c Command) []string {
	list := o.sbatchEnv
	if c == Srun {
		list = o.srunEnv
	}
	if list == "" {
		return nil
	}
	return strings.Split(list, ",")
}

// Spellings lists the long options of c, with "=" after those that need a value.
func Spellings(c Command) []string {
	var all []string
	for _, o := range options {
		switch {
		case o.commands&c == 0:
		case o.arity == Required:
			all = append(all, "--"+o.name+"=")
		default:
			all = append(all, "--"+o.name)
		}
	}
	return all
}

// Slip returns a clause that names the option of which name is a misspelling, or "".
func Slip(c Command, name string) string {
	var near []string
	for _, o := range options {
		if o.commands&c != 0 && IsSlip("--"+name, "--"+o.name) {
			near = append(near, "--"+o.name)
		}
	}
	return Suggest("--"+name, near)
}

// rivals are groups of options that set one thing, or that Slurm refuses together.
var rivals = [][]string{
	{"mem", "mem-per-cpu", "mem-per-gpu"},
	{"requeue", "no-requeue"},
	{"exclusive", "oversubscribe", "overlap"},
	{"cpus-per-task", "cpus-per-gpu"},
	{"cluster", "clusters"},
	{"cpu-bind", "cpu_bind"},
	{"ntasks-per-node", "tasks-per-node"},
	{"core-spec", "thread-spec"},
	{"hint", "threads-per-core", "ntasks-per-core", "extra-node-info"},
	{"nodelist", "nodefile"},
	{"gres", "gpus", "gpus-per-node", "gpus-per-socket", "gpus-per-task"},
}
