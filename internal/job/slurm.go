package job

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"
)

// NoLimit is the time limit that Slurm shows for a job that has none.
const NoLimit = 365 * 24 * time.Hour

// ErrAway means that the controller did not answer. It may still act on the request.
var ErrAway = errors.New("the controller does not answer")

// QueryTimeout is how long a guard waits for the controller. It is below the least KillWait, while
// Slurm's own commands take 18 s to give up.
const QueryTimeout = 4 * time.Second

// Identity is the job that a process runs in.
type Identity struct {
	ID string
	// Address names this job alone. The last task of an array has the id of the whole array.
	Address  string
	Restarts int
}

// In reads the job from its environment. A job inherits the array variables of the job that
// submitted it, so they count only where they hold this job's own id.
func In(env Env) Identity {
	id := Identity{ID: env.Get("SLURM_JOB_ID"), Address: env.Get("SLURM_JOB_ID")}
	task := env.Get("SLURM_ARRAY_TASK_ID")
	if task != "" && env.Get("SLURM_ARRAY_JOB_ID") == id.ID {
		id.Address += "_" + task
	}
	id.Restarts, _ = strconv.Atoi(env.Get("SLURM_RESTART_COUNT")) // unset means none
	return id
}

// Info is the controller's view of a job.
type Info struct {
	Running   bool // or suspended; otherwise Slurm is ending the job
	TimedOut  bool
	Restarts  int
	Preempted time.Time // zero unless a grace time has started
	Start     time.Time
	End       time.Time // zero without a time limit
}

// InGrace reports whether the job is in the grace time of a preemption.
func (i Info) InGrace() bool {
	return i.Running && !i.Preempted.IsZero() && !i.Preempted.Before(i.Start)
}

// Ended reports whether a job in that state is over.
func Ended(state string) bool {
	switch state {
	case "COMPLETED", "CANCELLED", "FAILED", "TIMEOUT", "OUT_OF_MEMORY",
		"PREEMPTED", "NODE_FAIL", "BOOT_FAIL", "DEADLINE":
		return true
	}
	return false
}

// Memory is a job's request for memory, and how far it could grow. All sizes are megabytes.
type Memory struct {
	Field Field // MemoryPerNode or MemoryPerCPU
	Size  int
	// Units is how many times the job gets Size on its largest node.
	Units int
	// Ceiling is the largest Size with which the job could start. Above twice Size it is only an estimate.
	Ceiling int
	Limiter Limiter
}

// Limiter is what sets a ceiling.
type Limiter uint8

// The limiters.
const (
	// ByTrial means that Slurm has refused a job of the same shape.
	ByTrial Limiter = iota
	ByNodes
	ByPartition
	ByQOS // or the account
	ByDeadline
)

// Time is a job's time limit, and how far it could grow.
type Time struct {
	Limit time.Duration
	// Ceiling is the longest limit with which the job could start. Above twice Limit it is only an estimate.
	Ceiling time.Duration
	Limiter Limiter
}

// Release is a version of Slurm as year and month: 2205 for 22.05.8.
type Release int

// RemembersGrace is the first release that, whatever the script's status, treats a job which ends in
// its grace time as preempted.
const RemembersGrace Release = 2405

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

// Update is a change to a job that has been requeued.
type Update struct {
	Field Field
	Value string
	// Option is the same as an option of sbatch, for people to read.
	Option string
}

// Field is scontrol's name for something that a job's owner may change.
type Field string

// The fields.
const (
	MemoryPerNode Field = "MinMemoryNode"
	MemoryPerCPU  Field = "MinMemoryCPU"
	ExcludedNodes Field = "ExcNodeList"
	TimeLimit     Field = "TimeLimit"
	Partition     Field = "Partition"
	WaitsFor      Field = "Dependency"
	// These two can be changed while the job runs, too.
	Comment    Field = "Comment"
	MayRequeue Field = "Requeue"
)

// MPIProxies are the programs through which mpirun and mpiexec start ranks on a node.
var MPIProxies = []string{"orted", "prted", "hydra_pmi_proxy", "hydra_bstrap_proxy", "pmi_proxy"}

// Exclusion is how a job can do without some nodes.
type Exclusion struct {
	// List is the job's new ExcludedNodes, or "" if there is an Obstacle.
	List, Obstacle string
}

// Step names the step of a process in a job. The script has no id, or from some release on a negative one.
func Step(env Env) string {
	if id, err := strconv.ParseUint(env.Get("SLURM_STEP_ID"), 10, 31); err == nil {
		return strconv.FormatUint(id, 10)
	}
	return "batch"
}

// Rank finds the rank of a process in its environment. A launcher's own numbering comes before Slurm's.
func Rank(env Env) (rank int, ranked bool) {
	names := []string{"RANK", "OMPI_COMM_WORLD_RANK", "PMI_RANK"}
	if Step(env) != "batch" { // the script has a SLURM_PROCID too
		names = append(names, "SLURM_PROCID")
	}
	for _, name := range names {
		if rank, err := strconv.Atoi(env.Get(name)); err == nil {
			return rank, true
		}
	}
	return 0, false
}

// Components returns the suffix of the variables of each component of a job: "" unless it is heterogeneous.
func Components(env Env) []string {
	const het = "_HET_GROUP_"
	first := env.Get("SLURM_JOB_ID" + het + "0")
	if first == "" || first != env.Get("SLURM_JOB_ID") { // a job inherits its submitter's
		return []string{""}
	}
	var suffixes []string
	for i := 0; env.Get("SLURM_JOB_ID"+het+strconv.Itoa(i)) != ""; i++ {
		suffixes = append(suffixes, het+strconv.Itoa(i))
	}
	return suffixes
}
