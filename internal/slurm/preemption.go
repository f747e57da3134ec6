package slurm

import (
	"errors"
	"slices"
	"strings"

	"xbatch/internal/job"
)

// Preemption finds out how a job is preempted.
func (c Client) Preemption(address string) (job.Preemption, error) {
	config, err := c.Config()
	if err != nil {
		return job.Preemption{}, err
	}
	fields, err := c.showJob(address)
	if err != nil {
		return job.Preemption{}, err
	}
	own := Fields{}
	switch config["PreemptType"] {
	case "preempt/partition_prio":
		partitions, err := c.Show("partition", fields["Partition"])
		if err != nil {
			return job.Preemption{}, err
		}
		own = partitions[0]
	case "preempt/qos":
		// The controller knows this too, and a node may be unable to reach slurmdbd.
		out, err := c.Run("scontrol", "--oneliner", "show", "assoc_mgr", "flags=qos", "qos="+fields["QOS"])
		if err != nil {
			return job.Preemption{}, err
		}
		_, rest, found := strings.Cut(out, "PreemptMode=")
		if !found {
			return job.Preemption{}, errors.New("scontrol does not show the job's QOS")
		}
		mode := strings.Fields(rest + " OFF")[0]
		if mode != "OFF" { // which leaves it to the cluster
			own["PreemptMode"] = mode
		}
	}
	if own["PreemptMode"] == "" {
		own = config
	}
	isFailure := func(code string) bool { return strings.Trim(code, "0:") != "" }
	return job.Preemption{
		Release:    job.ParseRelease(config["SLURM_VERSION"]),
		Requeues:   own.Has("PreemptMode", "requeue"),
		StepFailed: slices.ContainsFunc(c.derivedCodes(address), isFailure),
	}, nil
}
