package rewrite

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"xbatch/internal/slurm/options"
)

// shape is a job whose nodes are all alike, so that any can take the place of another.
type shape struct {
	nodes int
	// tasksPerNode is 0 unless the job has --ntasks.
	tasksPerNode int
}

// CheckSpares says why spare nodes cannot serve a job, to which the policy adds defaults. It completes the
// sentence "spare-nodes cannot serve this job".
func CheckSpares(r Request, defaults options.Flags) error {
	_, err := shapeOf(r, slices.Concat(defaults.Beneath(r.Given), r.Given))
	return err
}

// unevenOptions each tie a job to its nodes, or let those differ.
var unevenOptions = []struct{ name, reason string }{
	{"nodelist", "--nodelist names its nodes: remove that"},
	{"nodefile", "--nodefile names its nodes: remove that"},
	{"gpus", "--gpus may give its nodes unlike numbers of GPUs: use --gpus-per-node"},
	{"segment", "--segment ties its nodes together in groups: remove that"},
}

func shapeOf(r Request, given options.Flags) (shape, error) {
	if r.IsHeterogeneous {
		return shape{}, errors.New("it is heterogeneous")
	}
	if r.foreign.Flags().Has("nodes", "ntasks", "ntasks-per-node") {
		return shape{}, errors.New("#PBS or #BSUB lines give its size: write that as #SBATCH --nodes")
	}
	for _, option := range unevenOptions {
		if given.Has(option.name) {
			return shape{}, errors.New(option.reason)
		}
	}
	if strings.Contains(given.Value("constraint"), "*") {
		return shape{}, errors.New("--constraint asks for unlike nodes: give all the same features")
	}
	nodes, isExact := exactCount(given.Value("nodes"))
	switch {
	case !isExact:
		return shape{}, errors.New("it has no exact number of nodes: give one, as in --nodes=4")
	case nodes == 1:
		return shape{}, errors.New("its only node runs the script, which cannot move: it needs --nodes=2 or more")
	case !given.Has("ntasks"):
		return shape{nodes: nodes}, nil
	}
	tasks, _ := strconv.Atoi(given.Value("ntasks")) // sbatch would refuse what is no number
	spread, isSpread := given.Last("ntasks-per-node", "tasks-per-node")
	if tasks < nodes || tasks%nodes != 0 || isSpread && spread.Value != strconv.Itoa(tasks/nodes) {
		const format = "its %d nodes would not each have the same part of --ntasks=%s: give only --ntasks-per-node"
		return shape{}, fmt.Errorf(format, nodes, given.Value("ntasks"))
	}
	return shape{nodes: nodes, tasksPerNode: tasks / nodes}, nil
}

// exactCount reads 4, or 4-4.
func exactCount(text string) (count int, ok bool) {
	least, most, isRange := strings.Cut(text, "-")
	count, err := strconv.Atoi(least)
	return count, err == nil && count > 0 && (!isRange || most == least)
}

// widened returns the options that request the same for more nodes.
func (s shape) widened(spares int) options.Flags {
	flag := func(name string, count int) options.Flag {
		return options.Flag{Name: name, Value: strconv.Itoa(count), HasValue: true, Wins: true}
	}
	flags := options.Flags{flag("nodes", s.nodes+spares)}
	if s.tasksPerNode > 0 {
		flags = append(flags, flag("ntasks", s.tasksPerNode*(s.nodes+spares)), flag("ntasks-per-node", s.tasksPerNode))
	}
	return flags
}
