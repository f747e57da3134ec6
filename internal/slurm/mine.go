package slurm

import (
	"slices"
	"strings"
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
