package guard

import (
	"time"

	"xbatch/internal/node/ask"
	"xbatch/internal/node/lifecycle"
	"xbatch/internal/node/partial"
	"xbatch/internal/record"
)

const watchInterval = 100 * time.Millisecond

func (l *loop) deliver(a lifecycle.Deliver) {
	trees := l.trees()
	watch, delivery := lifecycle.NewSaveWatch(a, l.saving, l.plan.Settings, l.child.Child, trees)
	l.saving, l.asked = watch, l.sampleNow()
	if l.outputs == nil || !l.gate.ReportsOutputs() { // xctl checkpoint can bring any job back
		l.outputs = partial.New()
		l.outputs.Adopt(trees)
	}
	l.outputs.Asked(delivery.Programs, delivery.Steps)
	ask.Signal(delivery)
	l.spawn(func() {
		for _, e := range l.stopFiles.Make(delivery) {
			if e.Kind == record.MadeFile {
				l.journal.offer(e)
			} else {
				l.journal.write(e)
			}
		}
	})
	l.emit(delivery.Event)
	l.checkProgress()
}

func (l *loop) checkProgress() {
	if !l.saving.Busy() {
		return
	}
	if l.sweeper == nil {
		l.tickSoon(watchInterval)
	}
	if progress, changed := ask.Check(l.saving); changed {
		l.emit(progress)
	}
}

func (l *loop) thaw(a lifecycle.Thaw) {
	if a.Stop {
		l.outputs.Saved(a.Steps)
	}
	ask.Thaw(l.saving, a)
}
