package guard

import (
	"os"
	"slices"
	"time"

	"xbatch/internal/bounded"
	"xbatch/internal/node/lifecycle/event"
	"xbatch/internal/node/lifecycle/restart"
	"xbatch/internal/record"
)

// findWork looks at what earlier attempts have left, before the script can change it.
func (b *batch) findWork() (found record.Work) {
	found.Began = time.Now()
	found.From, _ = bounded.Call(ioTimeout, func() int64 {
		info, err := os.Stdout.Stat()
		if err != nil {
			return 0
		}
		return info.Size()
	})
	if len(b.plan.ProgressFiles) > 0 {
		found.Files = b.files.Digest()
	}
	return found
}

// workSoFar ends at the request to save, since what follows that differs in every attempt.
func (b *batch) workSoFar() record.Work {
	work, end := b.found, b.asked
	if end.at.IsZero() {
		end = b.sampleNow()
	}
	work.To = max(int64(end.stdout), work.From)
	work.Half, work.Ended = work.To, end.at
	for _, sample := range slices.Backward(b.log) {
		if sample.at.Sub(b.log[0].at) >= end.at.Sub(sample.at) {
			work.Half = min(max(int64(sample.stdout), work.From), work.To)
		}
	}
	return work
}

// headway returns a function that may run off the loop. That gives nil if the files cannot be read in time,
// which must not hold up a requeue at the time limit.
func (b *batch) headway() func() *event.Headway {
	e := restart.Evidence{Attempt: b.journal.attempt(), Work: b.workSoFar()}
	e.WatchesFiles = len(b.plan.ProgressFiles) > 0
	e.Log = func(from, to int64) []byte { return readLog(1, from, to) }
	files, limit := b.files, ioTimeout/2
	if b.child.Ended && b.plan.RepeatsOnFault() && !b.hasDelivered() {
		limit = 5 * ioTimeout // progress that is missed could be the job's end
	}
	judge := func() *event.Headway {
		if e.Attempt > 1 {
			e.Events = b.journal.read()
		}
		if e.Attempt > 1 || b.plan.RepeatsOnFault() {
			e.Files = files.Digest()
		}
		return new(e.Headway())
	}
	return func() *event.Headway {
		headway, _ := bounded.Call(limit, judge)
		return headway
	}
}
