package why

import (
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
	switch stop.Cause {
	case record.Timeout:
		return "TIMEOUT"
	case record.Preemption:
		return "PREEMPTED"
	case record.Cancel:
		return "CANCELLED"
	}
	return ""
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
func (a attempt) usage() *usage.Usage {
	end, _ := a.last(record.Ended)
	if end.Usage != nil {
		return end.Usage
	}
	u := a.Used
	u.Seconds = int(a.End.Sub(a.Start) / time.Second)
	if !job.Ended(a.State) || a.Nodes == "" || a.Start.IsZero() || u.Seconds <= 0 {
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
