package slurm

import (
	"errors"
	"slices"
	"strings"

	"xbatch/internal/job"
)

// Exclusion finds out whether a job could still start without those nodes. Slurm accepts a list that
// leaves it too few, and the job then waits for ever. So whatever is not known is an obstacle.
func (c Client) Exclusion(address string, suspects []string) (job.Exclusion, error) {
	exclusion, err := c.exclusion(address, suspects)
	if err != nil && !errors.Is(err, job.ErrAway) {
		return job.Exclusion{Obstacle: "it cannot be found out which other nodes would do (" + err.Error() + ")"}, nil
	}
	return exclusion, err
}

func (c Client) exclusion(address string, suspects []string) (job.Exclusion, error) {
	fields, err := c.showJob(address)
	if err != nil {
		return job.Exclusion{}, err
	}
	if fields["HetJobId"] != "" {
		return job.Exclusion{Obstacle: "the job is heterogeneous"}, nil
	}
	required, err := c.Hosts(fields.Text("ReqNodeList"))
	if err != nil {
		return job.Exclusion{}, err
	}
	if slices.ContainsFunc(suspects, func(name string) bool { return slices.Contains(required, name) }) {
		return job.Exclusion{Obstacle: "--nodelist asks for it"}, nil
	}
	list := strings.TrimPrefix(fields.Text("ExcNodeList")+","+strings.Join(suspects, ","), ",")
	outlook, err := c.foresee(requestOf(fields, c.env), "--exclude="+list)
	if outlook != starts {
		return job.Exclusion{Obstacle: "too few other nodes would do"}, err
	}
	return job.Exclusion{List: list}, nil
}
