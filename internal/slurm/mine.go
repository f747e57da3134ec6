package slurm

import (
	"slices"
	"strings"

	"xbatch/internal/job"
)

// Mine lists the user's jobs in those states, with the latest first. A task of an array that has
// started is named as ARRAY_TASK.
func (c Client) Mine(states string) ([]string, error) {
	out, err := c.Run("squeue", "--me", "--all", "--noheader", "--states="+states, "--sort=-V,-i", "--format=%i")
	var ids []string
	for id := range strings.FieldsSeq(out) {
		// A heterogeneous job has a row for each component, and an array one for all that wait.
		id, _, _ = strings.Cut(id, "+")
		id, _, _ = strings.Cut(id, "_[")
		if !slices.Contains(ids, id) {
			ids = append(ids, id)
		}
	}
	return ids, err
}

// IsInQueue reports whether a job, or any of its tasks, is known to wait or run.
func (c Client) IsInQueue(address string) bool {
	out, err := c.Run("squeue", "--all", "--noheader", "--jobs="+address, "--format=%i")
	return err == nil && strings.Contains(out, strings.Split(address, "_")[0])
}

// Dependant is a job that waits for others, or some tasks of one.
type Dependant struct {
	ID         string
	Tasks      job.Tasks
	Dependency job.Dependency
}

// Dependants lists the user's jobs that wait for others.
func (c Client) Dependants() (all []Dependant, err error) {
	out, err := c.Run("squeue", "--me", "--all", "--noheader", "--states=pending", "--sort=i", "--format=%F|%K|%E")
	for _, row := range Rows(out, 3) {
		array, _ := job.ParseArray(row[1]) // N/A is no task
		if row[2] != "(null)" && row[2] != "" {
			all = append(all, Dependant{row[0], array.Tasks, job.ParseDependency(row[2])})
		}
	}
	return all, err
}
