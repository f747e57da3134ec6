package record

import "slices"

// Past is what an attempt needs to know about the earlier ones.
type Past struct {
	Attempt   int // this one, from 1
	LastCause Cause
	// InPlace is how many of the earlier attempts were followed by the next in the same allocation.
	InPlace int
	// Requeues is how many the guard has made. A restart that the record does not explain counts
	// as one, so restarts are bounded without a record too.
	Requeues int
	// Failures counts the attempts since the last progress that have stalled or failed, or may have.
	Failures int
	// Unhealthy is how many requeues were for health-command.
	Unhealthy int
	// Suspected are the nodes that have been blamed since the last progress.
	Suspected []string
	// FailedFirst is that of the last attempt's Course, and HasProgressed says that any attempt has.
	FailedFirst   string
	HasProgressed bool
	// Killed means that an attempt has run out of memory.
	Killed bool
	// StillPreempted means that Slurm from 24.05 still has the job down as preempted, and will treat
	// the next attempt that ends by itself as preempted too.
	StillPreempted bool
	// Finished is set if the last attempt ended for good with Status, and was requeued anyway.
	Finished bool
	Status   int
}

// SlurmsRestarts is Slurm's own count, which knows nothing of a restart in place.
func (p Past) SlurmsRestarts() int { return p.Attempt - 1 - p.InPlace }

// Recall reads the past of a job that Slurm has restarted that many times.
func Recall(events []Event, restarts int) Past {
	past := Past{Attempt: 1}
	if restarts == 0 {
		return past
	}
	attempts := byAttempt(events, restarts)
	for _, events := range attempts {
		past = past.After(events...)
	}
	past.InPlace, past.Requeues = len(attempts)-restarts, min(past.Requeues, restarts) // the record may lack lines
	return past
}

// maxUnrecorded is how many restarts in place may be missing from a record that is believed.
const maxUnrecorded = 50000

// byAttempt has the events of each earlier attempt.
func byAttempt(events []Event, restarts int) [][]Event {
	count := restarts
	for _, e := range events {
		if e.Kind == Restarted {
			count++
		}
	}
	for _, e := range events {
		// Without a submission it may be of an older job, whose id has come round again.
		if e.Attempt > count && e.Submission == "" || e.Attempt > count+maxUnrecorded {
			return make([][]Event, restarts)
		}
		count = max(count, e.Attempt)
	}
	attempts := make([][]Event, count)
	for _, e := range events {
		attempts[e.Attempt-1] = append(attempts[e.Attempt-1], e)
	}
	return attempts
}

// After returns the past of the next attempt, given the events of this one.
func (p Past) After(events ...Event) Past {
	p.Attempt++
	p.LastCause, p.FailedFirst = Unknown, ""
	p.Finished, p.Status = false, 0
	end := endOf(events)
	var suspects []string
	for i, e := range events {
		switch e.Kind {
		case OutOfMemory:
			p.Killed = true
		case Preempted:
			p.StillPreempted = true
			if end < 0 {
				p.LastCause = Preemption
			}
		case Finished:
			p.Finished, p.Status = true, e.Status
		case Blamed:
			suspects = append(suspects, e.Suspects...)
		default:
		}
		if i == end {
			p.count(e)
		}
	}
	if end < 0 {
		p.Requeues++
		p.Failures++
	}
	p.Suspected = slices.Concat(p.Suspected, suspects)
	return p
}

// endOf finds the event that has ended an attempt, or gives -1. That is the first of its kind, since our
// requeue brings a final TERM after it. But a requeue that is followed by another had come to nothing.
func endOf(events []Event) int {
	end := -1
	for i, e := range events {
		isOurs := e.Kind == Requeued || e.Kind == Restarted
		if isOurs || end < 0 && slices.Contains([]Kind{Stopped, Yielded, Finished}, e.Kind) {
			end = i
		}
	}
	return end
}

// count explains one restart.
func (p *Past) count(end Event) {
	budget := NoBudget
	if end.Kind == Requeued || end.Kind == Restarted {
		budget = end.Cause.Budget()
	}
	switch {
	case end.Kind == Restarted:
		p.InPlace++
	case budget != NoBudget:
		p.Requeues++
	}
	switch {
	case end.Progressed:
		p.Failures, p.Suspected, p.HasProgressed = 0, nil, true
	case budget == FailureBudget:
		p.Failures++
	case budget == HealthBudget:
		p.Unhealthy++
	}
	// Slurm forgets a preemption only when it requeues a job that has ended by itself.
	endedByItself := end.Kind == Yielded || end.Kind == Finished
	p.StillPreempted = !endedByItself && (p.StillPreempted || end.Cause == Preemption)
	p.LastCause, p.FailedFirst = end.Cause, end.FailedFirst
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
