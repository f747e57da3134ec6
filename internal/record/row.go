package record

import (
	"slices"

	"xbatch/internal/job"
)

// FailedRow finds the neighbours of a task that have failed as it has, up to length in all. It goes by their
// indices, since failures end sooner than work does, and would seem to be in a row by their times.
// A row ends at a task that has held the array, so that the count starts again once that is released.
func FailedRow(array job.Tasks, task, length int, eventsOf func(task int) []Event) job.Tasks {
	own, found := slices.BinarySearch(array, task)
	if !found {
		return nil
	}
	counts := func(i int) bool {
		events := eventsOf(array[i])
		hasHalted := slices.ContainsFunc(events, func(e Event) bool { return e.Kind == Halted })
		return len(events) > 0 && !hasHalted && endsInFailure(events)
	}
	from, to := own, own+1
	for from > 0 && to-from < length && counts(from-1) {
		from--
	}
	for to < len(array) && to-from < length && counts(to) {
		to++
	}
	return array[from:to]
}

func endsInFailure(events []Event) bool {
	last := events[len(events)-1].Attempt
	return slices.ContainsFunc(events, func(e Event) bool { return e.Attempt == last && e.IsFailure() })
}

// IsFailure reports whether the event is the end of a job that has failed by itself, or for lack of memory or time.
func (e Event) IsFailure() bool { return e.Kind == Unfinished && (e.Cause == "" || e.Cause == Timeout) }
