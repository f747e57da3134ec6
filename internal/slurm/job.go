package slurm

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"xbatch/internal/job"
)

// Query makes one request about one job. ParseStatus reads the answer.
func (c Client) Query(address string) (string, error) {
	return c.Run("squeue", "--noheader", "--states=all", "--jobs="+address,
		"--Format=State:|,Reason:|,RestartCnt:|,PreemptTime:|,StartTime:|,EndTime:|")
}

// Status queries the controller about one job.
func (c Client) Status(address string) (job.Info, error) {
	answer, err := c.Query(address)
	if err != nil {
		return job.Info{}, err
	}
	return ParseStatus(answer)
}

// ParseStatus reads the answer to Query. A heterogeneous job has a row for each component.
func ParseStatus(answer string) (job.Info, error) {
	var (
		s    job.Info
		rows int
	)
	for _, f := range Rows(answer, 7) { // a wrapper may add a banner
		restarts, err := strconv.Atoi(f[2])
		if err != nil {
			continue
		}
		rows++
		if rows == 1 {
			s = job.Info{Running: true, Start: parseTime(f[4])}
		}
		switch f[0] {
		case "RUNNING", "SUSPENDED", "SIGNALING", "STOPPED", "RESIZING", "CONFIGURING":
		default:
			s.Running = false
		}
		s.TimedOut = s.TimedOut || f[1] == "TimeLimit" || f[0] == "TIMEOUT"
		s.Restarts = max(s.Restarts, restarts)
		s.Preempted = earliest(s.Preempted, parseTime(f[3]))
		s.End = earliest(s.End, parseTime(f[5]))
	}
	if s.End.Sub(s.Start) >= job.NoLimit && !s.Start.IsZero() {
		s.End = time.Time{}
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

// derivedCodes returns the worst status of any step, for each component of a job. Slurm keeps that
// across requeues.
func (c Client) derivedCodes(address string) []string {
	codes, _ := c.Run("squeue", "--noheader", "--jobs="+address, "--Format=DerivedEC") // no answer is no evidence
	return strings.Fields(codes)
}

// RanOutOfMemory reports whether Slurm has seen a step of the job run out of memory, in any attempt.
func (c Client) RanOutOfMemory(address string) bool {
	codes := c.derivedCodes(address)
	return slices.Contains(codes, "0:125") || slices.Contains(codes, "253")
}

// TaskRanOutOfMemory reports whether srun says in a part of a log that a task has ended after a kill.
func TaskRanOutOfMemory(log string) bool {
	for line := range strings.Lines(log) {
		if strings.HasPrefix(line, "srun: error: ") && strings.HasSuffix(line, ": Out Of Memory\n") {
			return true
		}
	}
	return false
}

// StepsOutOfMemory finds the steps of a job whose kills slurmstepd has reported in a part of its log.
func StepsOutOfMemory(log, jobID string) (steps []string) {
	for line := range strings.Lines(log) {
		before, after, found := strings.Cut(line, " in StepId="+jobID+".")
		step, _, _ := strings.Cut(after, ".")
		if found && strings.Contains(before, "error: Detected ") && strings.Contains(before, " oom") {
			steps = append(steps, step)
		}
	}
	return steps
}
