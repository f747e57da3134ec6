package record

import "slices"

// Past is what an attempt needs to know about the earlier ones.
type Past struct {
	Attempt   int // this one, from 1
	LastCause Cause
	// Requeues is how many the guard has made. A restart that the record does not explain counts
	// as one, so restarts are bounded without a record too.
	Requeues int
	// Marked means that Slurm from 24.05 still has the job down as preempted, and will treat the
	// next attempt that ends by itself as preempted too.
	Marked bool
	// Finished is set if the last attempt ended by itself with Status, and was requeued anyway.
	Finished bool
	Status   int
}

// Recall reads the past of a job that Slurm has restarted that many times.
func Recall(events []Event, restarts int) Past {
	past := Past{Attempt: restarts + 1, Requeues: restarts}
	if restarts == 0 {
		return past
	}
	past.LastCause = Unknown
	// An attempt that this job has not had yet was an older job's, whose id has come round again.
	if slices.ContainsFunc(events, func(e Event) bool { return e.Attempt > restarts }) {
		return past
	}
	ended := map[int]bool{}
	for _, e := range events {
		switch e.Kind {
		case Preempted:
			past.Marked = true
		case Requeued, Stopped, Yielded, Finished:
			if ended[e.Attempt] { // our requeue brings a final TERM after it
				continue
			}
			ended[e.Attempt] = true
			if e.Kind != Requeued {
				past.Requeues--
			}
			// Only a requeue for having ended by itself clears the mark.
			past.Marked = e.Kind != Yielded && e.Kind != Finished && (past.Marked || e.Cause == Preemption)
			if e.Attempt == restarts {
				past.LastCause, past.Finished, past.Status = e.Cause, e.Kind == Finished, e.Status
			}
		default:
		}
	}
	return past
}
