package slurm

import (
	"errors"
	"slices"
	"time"

	"xbatch/internal/job"
)

// Slurm accepts a change that leaves a job no nodes to run on. It cannot be queried about a job that is
// still running or completing, so we query sbatch --test-only about a new one with the same request.
// That counts nodes which are in use, and none that are down or reserved for others. It overlooks
// the limits of partitions and accounts.

// outlook is whether a job could start after a change.
type outlook int

const (
	starts outlook = iota
	// blocked means that the change is what keeps it from starting.
	blocked
	// untold means that Slurm refuses the job without the change too. A site may limit how many jobs
	// a user has, or take none from compute nodes.
	untold
)

const (
	now = "--begin=now"
	// later looks past a maintenance, for which Slurm refuses a job that would not end before it.
	later = "--begin=now+60days"
	// testTime allows for a controller that has to play all running jobs to their end.
	testTime = 15 * time.Second
)

// foresee tests request with and without the options in change. It goes on to later only if now
// tells nothing. The error says why the outlook is untold.
func (c Client) foresee(request []string, change ...string) (outlook, error) {
	o, err := c.foreseeAt(now, request, change)
	if o == untold && !errors.Is(err, job.ErrAway) {
		return c.foreseeAt(later, request, change)
	}
	return o, err
}

func (c Client) foreseeAt(begin string, request, change []string) (outlook, error) {
	err := c.testOnly(begin, slices.Concat(request, change)) // the last option of a name counts
	switch {
	case err == nil:
		return starts, nil
	case errors.Is(err, job.ErrAway):
		return untold, err
	}
	if err := c.testOnly(begin, request); err != nil {
		return untold, err
	}
	return blocked, nil
}

func (c Client) testOnly(begin string, request []string) error {
	// sbatch would take the job's variables for options.
	c.env = c.env.WithoutJob().WithoutPrefix("SBATCH_")
	args := slices.Concat([]string{"--test-only", begin}, request, []string{"--wrap=true"})
	_, err := c.Within(max(c.timeout, testTime)).Run("sbatch", args...)
	return err
}
