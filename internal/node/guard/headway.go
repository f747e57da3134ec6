package guard

import (
	"os"
	"slices"
	"time"

	"xbatch/internal/bounded"
	"xbatch/internal/node/lifecycle/event"
	"xbatch/internal/node/lifecycle/restart"
	"xbatch/internal/node/progress"
	"xbatch/internal/record"
)

// findWork looks at what earlier attempts have left, before the script can change it.
func (b *batch) findWork() {
	b.found = record.Work{Began: time.Now(), From: sizeOf(os.Stdout)}
	if b.plan.DoneCommand != "" {
		b.foundErrors = sizeOf(os.Stderr)
	}
	if len(b.plan.ProgressFiles) > 0 {
		b.found.Files = b.files.Digest()
	}
}

func sizeOf(log *os.File) int64 {
	size, _ := bounded.Call(ioTimeout, func() int64 {
		info, err := log.Stat()
		if err != nil {
			return 0
		}
		return info.Size()
	})
	return size
}

// undone returns a function that may run off the loop. That gives nil if the errors are too long to compare.
func (b *batch) undone() func() *restart.Undone {
	from, to, env := b.foundErrors, int64(b.sampleNow().stderr), b.env
	return func() *restart.Undone {
		errors := readLog(2, from, to)
		if errors == nil && to > from {
			return nil
		}
		return &restart.Undone{Errors: errors, Files: progress.Contents(progress.Named(b.plan.DoneCommand, env))}
	}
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
func (b *batch) headway(isUndone bool) func() *event.Headway {
	e := restart.Evidence{Attempt: b.journal.attempt(), Work: b.workSoFar()}
	e.WatchesFiles = len(b.plan.ProgressFiles) > 0
	e.Log = func(from, to int64) []byte { return readLog(1, from, to) }
	files, undone, limit := b.files, b.undone(), ioTimeout/2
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
		if isUndone {
			e.Undone = undone()
		}
		return new(e.Headway())
	}
	return func() *event.Headway {
		headway, _ := bounded.Call(limit, judge)
		return headway
	}
}
