package slurm

import (
	"slices"
	"strings"

	"xbatch/internal/job"
)

// HoldWaiting holds the tasks of an array that have not started, and returns them. A hold of the whole array would
// also keep those that run from coming back after a requeue.
func (c Client) HoldWaiting(id string) (job.Tasks, error) {
	out, err := c.Run("squeue", "--noheader", "--all", "--states=pending", "--jobs="+id, "--format=%F_%K")
	var waiting job.Tasks
	for address := range strings.FieldsSeq(out) {
		_, tasks := job.SplitAddress(address)
		waiting = append(waiting, tasks...)
	}
	if err != nil || len(waiting) == 0 {
		return nil, err
	}
	slices.Sort(waiting)
	// Its owner can release a user's hold, even if that owner is an operator.
	_, err = c.Run("scontrol", "uhold", waiting.Address(id))
	if err != nil && strings.Contains(err.Error(), "already finished") { // one was quick, and the others are held
		err = nil
	}
	return waiting, err
}

// Release lets a held job start.
func (c Client) Release(address string) error {
	_, err := c.Run("scontrol", "release", address)
	return err
}
