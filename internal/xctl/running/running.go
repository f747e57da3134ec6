// Package running finds a running job for the commands that visit it.
package running

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"xbatch/internal/job"
	"xbatch/internal/node/visit"
	"xbatch/internal/plan"
	"xbatch/internal/slurm"
)

// Job is a running job or array task.
type Job struct {
	// Address is ID or ARRAY_TASK.
	Address string
	// Fields are those of its first component.
	slurm.Fields
	// CPUs counts those of all components.
	CPUs  int
	Visit visit.Visit
}

// Find looks a job up. p has the guard that visits it, and the settings for a job without its own.
// Any component of a heterogeneous job stands for the whole.
func Find(client slurm.Client, id string, p plan.Plan, env job.Env) (Job, error) {
	rows, err := client.Show("job", id)
	if errors.Is(err, job.ErrAway) {
		return Job{}, err
	}
	if err != nil {
		return Job{}, fmt.Errorf("job %s is not in the queue: try xctl why %[1]s", id)
	}
	slices.SortStableFunc(rows, func(a, b slurm.Fields) int { return a.Int("HetJobOffset") - b.Int("HetJobOffset") })
	first := rows[0]
	leader := first["HetJobId"]
	switch {
	case leader != "" && leader != id:
		return Find(client, leader, p, env)
	case leader == "" && len(rows) > 1:
		return Job{}, fmt.Errorf("job %s is an array: name one of its tasks, as in %[1]s_1", id)
	case first["JobState"] != "RUNNING":
		return Job{}, fmt.Errorf("job %s is %s, not running: try xctl why %[1]s", id, first["JobState"])
	case !strings.HasSuffix(first["UserId"], fmt.Sprintf("(%d)", os.Getuid())):
		return Job{}, fmt.Errorf("job %s is another user's, and only its owner can start a step in it", id)
	}
	j := Job{Address: first.Address(), Fields: first}
	j.Visit = visit.Visit{Plan: p, Env: env, JobID: first["JobId"], Address: j.Address, Heterogeneous: leader != ""}
	for _, row := range rows {
		j.CPUs += row.Int("NumCPUs")
		j.Visit.NodeLists = append(j.Visit.NodeLists, row["NodeList"])
	}
	return j, nil
}
