package guard

import (
	"slices"

	"xbatch/internal/bounded"
	"xbatch/internal/job"
	"xbatch/internal/record"
	"xbatch/internal/record/news"
)

// haltAfterRow holds the rest of the array, if this task makes a row of failures long enough. Each records its
// own failure before it looks at its neighbours', so the last of a row sees them all.
func (h unfinishedHook) haltAfterRow(spec string) {
	array, err := job.ParseArray(spec)
	id, own := job.SplitAddress(h.journal.record.Job())
	if err != nil || len(own) != 1 {
		return
	}
	eventsOf := func(task int) []record.Event {
		events := h.journal.record.Beside(job.Tasks{task}.Address(id)).Read()
		return slices.DeleteFunc(events, func(e record.Event) bool { return e.Submission != h.plan.Job.Submission })
	}
	row, _ := bounded.Call(ioTimeout, func() job.Tasks {
		return record.FailedRow(array.Tasks, own[0], h.plan.HaltAfter, eventsOf)
	})
	if len(row) < h.plan.HaltAfter {
		return
	}
	held, err := h.client.HoldWaiting(id)
	h.journal.complain(news.HoldArray, err)
	if err == nil && len(held) > 0 {
		h.journal.write(news.Halted{Array: id, Row: row, Held: held})
	}
}
