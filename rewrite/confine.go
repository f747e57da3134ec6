package rewrite

import (
	"slices"
	"strconv"
	"strings"

	"xbatch/internal/node/wire"
	"xbatch/internal/plan"
	"xbatch/internal/slurm/options"
)

// PlacementOf reads the step on line, for a script that sees that many nodes.
func PlacementOf(line options.Line, env options.Environment, nodes int) wire.Placement {
	own := line.Flags()
	d := wire.Placement{Nodes: nodes}
	d.Overlaps = own.Has("overlap") || options.FromEnvironment(options.Srun, env).Has("overlap")
	count, isExact := exactCount(own.Value("nodes"))
	if isExact {
		d.Nodes = min(d.Nodes, count)
	}
	if tasks, ok := exactCount(own.Value("ntasks")); ok {
		d.Nodes = min(d.Nodes, tasks)
	}
	if first, err := strconv.Atoi(own.Value("relative")); err == nil && first >= 0 {
		d.Relative = &first
	}
	hasChosen := own.Has("nodelist", "nodefile", "exclude") || env.Get("SLURM_HOSTFILE") != ""
	d.IsOpen = len(line.Components) == 1 && !hasChosen && (d.Nodes < nodes || d.Relative != nil)
	return d
}

// Confine returns the arguments of the step on line, kept off the nodes that j hides. chosen are the nodes for an
// open placement, if there are any.
func Confine(line options.Line, j plan.Job, chosen []string) (args []string) {
	for i, c := range line.Components {
		if i > 0 {
			args = append(args, ":")
		}
		flags := onNodes(c.Flags, j.Hidden, chosen)
		if j.IsCrowded {
			flags = overlapping(flags)
		}
		args = slices.Concat(args, flags.Words(), line.Args[c.Operand:c.End])
	}
	return args
}

func onNodes(flags options.Flags, hidden string, chosen []string) options.Flags {
	excluded := flags.Value("exclude")
	switch {
	case len(chosen) > 0:
		return append(without(flags, "relative"), valued("nodelist", strings.Join(chosen, ",")))
	case flags.Has("relative") || strings.Contains(excluded, "/"): // srun takes no more beside that, or beside a file
		return flags
	}
	return append(without(flags, "exclude"), valued("exclude", strings.TrimPrefix(excluded+","+hidden, ",")))
}

// overlapping lets a step start beside one that cannot end, and that holds its CPUs and memory.
func overlapping(flags options.Flags) options.Flags {
	if flags.Has("exclusive") { // srun refuses it with --overlap
		flags = append(without(flags, "exclusive"), options.Flag{Name: "exact"})
	}
	flags = without(flags, "mem", "mem-per-cpu", "mem-per-gpu")
	return append(flags, options.Flag{Name: "overlap"}, valued("mem", "0"))
}

func valued(name, value string) options.Flag {
	return options.Flag{Name: name, Value: value, HasValue: true}
}

func without(flags options.Flags, names ...string) options.Flags {
	return slices.DeleteFunc(slices.Clone(flags), func(f options.Flag) bool { return slices.Contains(names, f.Name) })
}
