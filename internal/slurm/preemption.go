package slurm

import (
	"fmt"
	"slices"
	"strings"
)

// Release is a version of Slurm as year and month: 2205 for 22.05.8.
type Release int

// MarksGrace is the first release that, whatever the script's status, treats a job which ends in
// its grace time as preempted.
const MarksGrace Release = 2405

// ParseRelease reads the first version number in text, or gives 0.
func ParseRelease(text string) Release {
	for word := range strings.FieldsSeq(text) {
		var year, month int
		if _, err := fmt.Sscanf(word, "%d.%d", &year, &month); err == nil {
			return Release(year*100 + month)
		}
	}
	return 0
}

// Preemption is what Slurm does to a preempted job.
type Preemption struct {
	Release  Release
	Requeues bool // the job's PreemptMode is REQUEUE
	// StepFailed means that a step of the job has ended with anything but 0.
	StepFailed bool
}

// Preemption finds out how a job is preempted.
func (c Client) Preemption(address string) (Preemption, error) {
	config, err := c.Config()
	if err != nil {
		return Preemption{}, err
	}
	jobs, err := c.Show("job", address, "--details")
	if err != nil {
		return Preemption{}, err
	}
	own := Fields{}
	switch config["PreemptType"] {
	case "preempt/partition_prio":
		partitions, err := c.Show("partition", jobs[0]["Partition"])
		if err != nil {
			return Preemption{}, err
		}
		own = partitions[0]
	case "preempt/qos":
		mode, err := c.Run("sacctmgr", "--noheader", "--parsable2", "show", "qos", jobs[0]["QOS"], "format=PreemptMode")
		if err != nil {
			return Preemption{}, err
		}
		own["PreemptMode"] = strings.TrimSpace(mode)
	}
	if own["PreemptMode"] == "" || own.Has("PreemptMode", "cluster") {
		own = config
	}
	failed := slices.ContainsFunc(jobs, func(job Fields) bool { return strings.Trim(job["DerivedExitCode"], "0:") != "" })
	return Preemption{ParseRelease(config["SLURM_VERSION"]), own.Has("PreemptMode", "requeue"), failed}, nil
}
