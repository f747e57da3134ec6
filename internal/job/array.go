package job

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// maxTask is the highest index that any site can allow.
const maxTask = 4_000_000

// shortList is the length of the longest list of tasks that a person is shown.
const shortList = 40

// Tasks are indices of an array, in rising order.
type Tasks []int

// Array is a value of --array.
type Array struct {
	Tasks Tasks
	// Step is what Slurm tells the tasks of that: the first one that is given, or 1.
	Step int
	// Throttle is how many tasks may run at once, or 0.
	Throttle int
}

// ParseArray reads a value such as 1-9:2,20%4.
func ParseArray(text string) (Array, error) {
	var a Array
	list, throttle, _ := strings.Cut(strings.NewReplacer("[", "", "]", "").Replace(text), "%")
	a.Throttle, _ = strconv.Atoi(throttle) // what is no number is no limit
	for item := range strings.SplitSeq(list, ",") {
		span, stepText, hasStep := strings.Cut(strings.TrimSpace(item), ":")
		from, to, isSpan := strings.Cut(span, "-")
		if !isSpan {
			to = from
		}
		first, last, step := index(from), index(to), index(cmp.Or(stepText, "1"))
		if first < 0 || last < first || step < 1 || len(a.Tasks) > maxTask {
			return Array{}, fmt.Errorf("%q is no list of tasks: write it like 3,7,10-20", text)
		}
		if hasStep && a.Step == 0 {
			a.Step = step
		}
		for task := first; task <= last; task += step {
			a.Tasks = append(a.Tasks, task)
		}
	}
	slices.Sort(a.Tasks)
	a.Tasks, a.Step = slices.Compact(a.Tasks), max(a.Step, 1)
	return a, nil
}

// index gives -1 for what is none.
func index(text string) int {
	n, err := strconv.Atoi(text)
	if err != nil || n < 0 || n > maxTask {
		return -1
	}
	return n
}

// ArrayVariables are those by which a script splits its work among the tasks of that --array. There are none for "".
func ArrayVariables(text string) Env {
	a, err := ParseArray(text)
	if err != nil {
		return nil
	}
	return Env{
		"SLURM_ARRAY_TASK_COUNT=" + strconv.Itoa(len(a.Tasks)),
		"SLURM_ARRAY_TASK_MIN=" + strconv.Itoa(a.Tasks[0]),
		"SLURM_ARRAY_TASK_MAX=" + strconv.Itoa(a.Tasks[len(a.Tasks)-1]),
		"SLURM_ARRAY_TASK_STEP=" + strconv.Itoa(a.Step),
	}
}

// Has reports whether task is one of them.
func (t Tasks) Has(task int) bool {
	_, found := slices.BinarySearch(t, task)
	return found
}

// String spells them without a step, which only sbatch would take.
func (t Tasks) String() string {
	var parts []string
	for first := 0; first < len(t); {
		last := first
		for last+1 < len(t) && t[last+1] == t[last]+1 {
			last++
		}
		part := strconv.Itoa(t[first])
		if last > first {
			part += "-" + strconv.Itoa(t[last])
		}
		parts, first = append(parts, part), last+1
	}
	return strings.Join(parts, ",")
}

// Phrase names them for a person, and cuts a long list short.
func (t Tasks) Phrase() string {
	list := t.String()
	switch {
	case len(t) == 1:
		return "task " + list
	case len(list) <= shortList:
		return "tasks " + list
	}
	return fmt.Sprintf("%d tasks (%s,...)", len(t), list[:strings.LastIndexByte(list[:shortList/2], ',')])
}

// Address names those tasks of an array, or with none the whole job, as Slurm's commands take it.
func (t Tasks) Address(id string) string {
	switch len(t) {
	case 0:
		return id
	case 1:
		return id + "_" + t.String()
	}
	return id + "_[" + t.String() + "]"
}

// ShortAddress is Address for a person to type, which names the whole array rather than a long list.
func (t Tasks) ShortAddress(id string) string {
	if len(t.String()) > shortList {
		return id
	}
	return t.Address(id)
}

// SplitAddress is the inverse of Address. It also reads what Slurm shows for tasks that have not started.
func SplitAddress(address string) (id string, tasks Tasks) {
	id, list, _ := strings.Cut(address, "_")
	a, _ := ParseArray(list) // a whole job has none
	return id, a.Tasks
}
