package job

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// OnNodes returns the environment of a job with all those nodes, as it would be with the working ones alone.
// list names these in Slurm's short form.
func (e Env) OnNodes(all, working []string, list string) Env {
	pick := func(name string) (kept []int) {
		for i, count := range ParseCounts(e.Get(name)) {
			if i < len(all) && slices.Contains(working, all[i]) {
				kept = append(kept, count)
			}
		}
		return kept
	}
	tasks, sum := pick("SLURM_TASKS_PER_NODE"), 0
	for _, count := range tasks {
		sum += count
	}
	narrowed := slices.Clone(e)
	for name, value := range map[string]string{
		"SLURM_JOB_NODELIST":      list,
		"SLURM_NODELIST":          list,
		"SLURM_JOB_NUM_NODES":     strconv.Itoa(len(working)),
		"SLURM_NNODES":            strconv.Itoa(len(working)),
		"SLURM_JOB_CPUS_PER_NODE": spellCounts(pick("SLURM_JOB_CPUS_PER_NODE")),
		"SLURM_TASKS_PER_NODE":    spellCounts(tasks),
		"SLURM_NTASKS":            strconv.Itoa(sum),
		"SLURM_NPROCS":            strconv.Itoa(sum),
	} {
		if i := slices.IndexFunc(e, func(entry string) bool { return is(entry, name) }); i >= 0 {
			narrowed[i] = name + "=" + value
		}
	}
	return narrowed
}

// ParseCounts reads a number for each node, from a list such as 8(x2),4.
func ParseCounts(text string) (all []int) {
	for item := range strings.SplitSeq(text, ",") {
		count, times := 0, 1
		_, _ = fmt.Sscanf(item, "%d(x%d)", &count, &times) // the second is there only if it is not 1
		all = append(all, slices.Repeat([]int{count}, max(times, 0))...)
	}
	return all
}

func spellCounts(counts []int) string {
	var items []string
	for len(counts) > 0 {
		times := 1
		for times < len(counts) && counts[times] == counts[0] {
			times++
		}
		item := strconv.Itoa(counts[0])
		if times > 1 {
			item += fmt.Sprintf("(x%d)", times)
		}
		items, counts = append(items, item), counts[times:]
	}
	return strings.Join(items, ",")
}
