package slurm

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"xbatch/internal/proc"
)

// Job is the job that a process runs in.
type Job struct {
	ID string
	// Address names this job alone. The last task of an array has the id of the whole array.
	Address  string
	Restarts int
}

// JobIn reads the job from its environment. A job inherits the array variables of the job that
// submitted it, so they count only where they hold this job's own id.
func JobIn(env proc.Env) Job {
	job := Job{ID: env.Get("SLURM_JOB_ID"), Address: env.Get("SLURM_JOB_ID")}
	if task := env.Get("SLURM_ARRAY_TASK_ID"); task != "" && env.Get("SLURM_ARRAY_JOB_ID") == job.ID {
		job.Address += "_" + task
	}
	job.Restarts, _ = strconv.Atoi(env.Get("SLURM_RESTART_COUNT")) // unset means none
	return job
}

// Status is the controller's view of a job.
type Status struct {
	Running   bool // or suspended; otherwise Slurm is ending the job
	TimedOut  bool
	Restarts  int
	Preempted time.Time // zero unless a grace time has started
	Start     time.Time
	End       time.Time // zero without a time limit
}

// Query asks about one job, in one request. ParseStatus reads the answer.
func (c Client) Query(address string) (string, error) {
	return c.Run("squeue", "--noheader", "--states=all", "--jobs="+address,
		"--Format=State:|,Reason:|,RestartCnt:|,PreemptTime:|,StartTime:|,EndTime:|")
}

// Status asks about one job.
func (c Client) Status(address string) (Status, error) {
	answer, err := c.Query(address)
	if err != nil {
		return Status{}, err
	}
	return ParseStatus(answer)
}

// ParseStatus reads the answer to Query. A heterogeneous job has a row for each component.
func ParseStatus(answer string) (Status, error) {
	var (
		s    Status
		rows int
	)
	for row := range strings.Lines(answer) {
		f := strings.Split(row, "|")
		if len(f) != 7 {
			continue // a wrapper's banner
		}
		restarts, err := strconv.Atoi(f[2])
		if err != nil {
			continue
		}
		if rows++; rows == 1 {
			s = Status{Running: true, Start: parseTime(f[4])}
		}
		switch f[0] {
		case "RUNNING", "SUSPENDED", "SIGNALING", "STOPPED", "RESIZING", "CONFIGURING":
		default:
			s.Running = false
		}
		s.TimedOut = s.TimedOut || f[1] == "TimeLimit" || f[0] == "TIMEOUT"
		s.Restarts = max(s.Restarts, restarts)
		s.Preempted, s.End = earliest(s.Preempted, parseTime(f[3])), earliest(s.End, parseTime(f[5]))
	}
	if rows == 0 {
		return s, fmt.Errorf("squeue does not list the job: %q", strings.TrimSpace(answer))
	}
	return s, nil
}

// parseTime reads seconds since 1970, and gives zero for N/A and the like.
func parseTime(text string) time.Time {
	seconds, err := strconv.ParseInt(text, 10, 64)
	if err != nil || seconds == 0 {
		return time.Time{}
	}
	return time.Unix(seconds, 0)
}

func earliest(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

// RanOutOfMemory reports whether Slurm has seen a step of the job run out of memory.
func (c Client) RanOutOfMemory(address string) bool {
	code, _ := c.Run("squeue", "--noheader", "--jobs="+address, "--Format=DerivedEC") // no answer is no evidence
	return slices.ContainsFunc(strings.Fields(code), func(word string) bool { return word == "0:125" || word == "253" })
}

// Ended reports whether a job in that state is over.
func Ended(state string) bool {
	switch state {
	case "COMPLETED", "CANCELLED", "FAILED", "TIMEOUT", "OUT_OF_MEMORY", "PREEMPTED", "NODE_FAIL", "BOOT_FAIL", "DEADLINE":
		return true
	}
	return false
}
