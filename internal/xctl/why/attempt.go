package why

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"xbatch/internal/job"
	"xbatch/internal/record"
	"xbatch/internal/slurm/options"
	"xbatch/internal/usage"
)

// attempt is all that is known of a job's last one.
type attempt struct {
	Facts
	events []record.Event
}

// last finds the last event of a kind.
func (a attempt) last(kind record.Kind) (record.Event, bool) {
	for _, e := range slices.Backward(a.events) {
		if e.Kind == kind {
			return e, true
		}
	}
	return record.Event{}, false
}

func (a attempt) has(kind record.Kind) bool {
	_, found := a.last(kind)
	return found
}

// stoppedBy finds the last event of a kind that has ended the attempt.
func (a attempt) stoppedBy(kind record.Kind) (record.Event, bool) {
	a.events = slices.DeleteFunc(slices.Clone(a.events), func(e record.Event) bool { return e.Cause == "" })
	return a.last(kind)
}

// recordedState is the state that Slurm would have shown, or "" if the record does not tell.
func (a attempt) recordedState() string {
	end, ended := a.last(record.Ended)
	if ended && end.Cause == "" && end.Status == 0 {
		return "COMPLETED"
	}
	stop, _ := a.last(record.Stopped)
	exit, isUnfinished := a.last(record.Unfinished)
	switch cause := cmp.Or(stop.Cause, exit.Cause); {
	case cause == record.Timeout:
		return "TIMEOUT"
	case cause == record.Preemption:
		return "PREEMPTED"
	case cause == record.Cancel:
		return "CANCELLED"
	case isUnfinished && cause != record.Requeue:
		return "FAILED"
	}
	return ""
}

// had is the memory and time that the attempt has had, as far as that is known.
func (a attempt) had() usage.Usage {
	had := usage.Usage{LimitMB: a.Used.LimitMB, Option: a.MemoryOption, RequestMB: int(a.Memory)}
	if had.Option == "" {
		had.Option, had.RequestMB = "--mem", had.LimitMB
	}
	if exit, _ := a.last(record.Unfinished); exit.Usage != nil {
		had.Seconds = exit.Usage.Seconds
		if exit.Usage.RequestMB > 0 {
			had.LimitMB, had.Option, had.RequestMB = exit.Usage.LimitMB, exit.Usage.Option, exit.Usage.RequestMB
		}
	}
	had.LimitSeconds = int(options.TimeLimit(a.Limit) / time.Second)
	return had
}

// failedTask describes the first task that has failed, or is "".
func (a attempt) failedTask() string {
	for _, e := range a.events {
		if e.Kind == record.TaskFailed && e.Task != nil {
			task := e.Task
			return fmt.Sprintf("rank %d of step %s ended with %s on %s", task.Rank, task.Step, e.Failure(), task.Node)
		}
	}
	return ""
}

// suspect names the one node on which the attempt has gone wrong, or is "".
func (a attempt) suspect() string {
	if blamed, _ := a.last(record.Blamed); len(blamed.Suspects) == 1 {
		return blamed.Suspects[0]
	}
	for _, e := range a.events {
		if e.Cause != "" && len(e.Suspects) == 1 {
			return e.Suspects[0]
		}
		if e.Kind == record.TaskFailed && e.Task != nil && a.State != "COMPLETED" {
			return e.Task.Node
		}
	}
	return ""
}

// usage prefers the guard's own figures to those of the accounts.
func (a attempt) usage(lacks Resource) *usage.Usage {
	end, _ := a.last(record.Ended)
	if end.Usage != nil {
		return end.Usage
	}
	u := a.Used
	if lacks == Memory || a.RanOut || a.has(record.OutOfMemory) { // the samples have missed what was killed
		u.PeakMB = 0
	}
	u.Seconds = max(int(a.End.Sub(a.Start)/time.Second), 1)
	if !job.Ended(a.State) || a.Nodes == "" || a.Start.IsZero() || a.End.Before(a.Start) {
		return nil
	}
	u.LimitSeconds = int(options.TimeLimit(a.Limit) / time.Second)
	if time.Duration(u.LimitSeconds)*time.Second >= job.NoLimit {
		u.LimitSeconds = 0
	}
	u.Option, u.RequestMB = a.MemoryOption, int(a.Memory)
	if u.Option == "" {
		u.RequestMB = 0
	}
	return &u
}
