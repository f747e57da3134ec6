package news

import (
	"slices"

	"xbatch/internal/record"
)

// maxFailures is how many failed tasks of one attempt are recorded one by one.
const maxFailures = 8

// Admit returns what stands for an event in a record that holds others, which may be nothing. A job
// may have a million tasks, and the record is one file.
func Admit(e record.Event, others []record.Event) (record.Event, bool) {
	others = slices.DeleteFunc(slices.Clone(others), func(other record.Event) bool {
		return other.Attempt != e.Attempt || other.Submission != e.Submission
	})
	switch e.Kind {
	case record.TaskFailed:
		return admitFailure(e, others)
	case record.Peak:
		return e, e.Usage.PeakMB > record.HighestPeak(others)*51/50
	default:
		return e, true
	}
}

func admitFailure(failure record.Event, others []record.Event) (record.Event, bool) {
	count := 0
	for _, e := range others {
		// A failure that ends the attempt, or one try of a step, must be found however many have not.
		isAlike := e.Cause == failure.Cause && e.Try() == failure.Try()
		if (e.Kind == record.TaskFailed || e.Kind == record.MoreFailed) && isAlike {
			count++
		}
	}
	if count != maxFailures || failure.Try() != "" {
		return failure, count < maxFailures
	}
	more := moreFailures{failure.Cause}.Event()
	more.Time, more.Attempt, more.Submission = failure.Time, failure.Attempt, failure.Submission
	return more, true
}
