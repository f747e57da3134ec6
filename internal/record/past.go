package record

import "slices"

// Past is what an attempt needs to know about the earlier ones.
type Past struct {
	Attempt   int // this one, from 1
	LastCause Cause
	// Requeues is how many the guard has made. A restart that the record does not explain counts
	// as one, so restarts are bounded without a record too.
	Requeues int
	// Failures is how many of those were for a stall or a failure, or may have been.
	Failures int
	// Unhealthy is how many were for health-command.
	Unhealthy int
	// Killed means that an attempt has run out of memory.
	Killed bool
	// StillPreempted means that Slurm from 24.05 still has the job down as preempted, and will treat
	// the next attempt that ends by itself as preempted too.
	StillPreempted bool
	// Finished is set if the last attempt ended for good with Status, and was requeued anyway.
	Finished bool
	Status   int
}

// Recall reads the past of a job that Slurm has restarted that many times.
func Recall(events []Event, restarts int) Past {
	past := Past{Attempt: restarts + 1, Requeues: restarts, Failures: restarts}
	if restarts == 0 {
		return past
	}
	past.LastCause = Unknown
	// An attempt that this job has not had yet was an older job's, whose id has come round again.
	if slices.ContainsFunc(events, func(e Event) bool { return e.Attempt > restarts }) {
		return past
	}
	ends := endsOf(events)
	for i, e := range events {
		isLast := e.Attempt == restarts
		end, hasEnd := ends[e.Attempt]
		switch {
		case e.Kind == OutOfMemory:
			past.Killed = true
		case e.Kind == Preempted:
			past.StillPreempted = true
			if isLast && !hasEnd {
				past.LastCause = Preemption
			}
		case e.Kind == Finished && isLast:
			past.Finished, past.Status = true, e.Status
		}
		if hasEnd && end == i {
			past.count(e, isLast)
		}
	}
	return past
}

// endsOf finds the event that has ended each attempt. That is the first of its kind, since our requeue
// brings a final TERM after it. But a requeue that is followed by another had come to nothing.
func endsOf(events []Event) map[int]int {
	ends := map[int]int{}
	for i, e := range events {
		_, ended := ends[e.Attempt]
		if e.Kind == Requeued || !ended && slices.Contains([]Kind{Stopped, Yielded, Finished}, e.Kind) {
			ends[e.Attempt] = i
		}
	}
	return ends
}

// count explains one restart.
func (p *Past) count(end Event, isLast bool) {
	budget := NoBudget
	if end.Kind == Requeued {
		budget = end.Cause.Budget()
	}
	if budget == NoBudget {
		p.Requeues--
	}
	if budget != FailureBudget {
		p.Failures--
	}
	if budget == HealthBudget {
		p.Unhealthy++
	}
	// Slurm forgets a preemption only when it requeues a job that has ended by itself.
	endedByItself := end.Kind == Yielded || end.Kind == Finished
	p.StillPreempted = !endedByItself && (p.StillPreempted || end.Cause == Preemption)
	if isLast {
		p.LastCause = end.Cause
	}
}

// HighestPeak is the most memory that any of the events tells of.
func HighestPeak(events []Event) (most int) {
	for _, e := range events {
		if e.Kind == Peak && e.Usage != nil {
			most = max(most, e.Usage.PeakMB)
		}
	}
	return most
}
