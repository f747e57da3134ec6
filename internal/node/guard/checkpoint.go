package guard

import (
	"time"

	"xbatch/internal/node/lifecycle/action"
	"xbatch/internal/node/lifecycle/save"
	"xbatch/internal/node/partial"
	"xbatch/internal/node/procfs"
	"xbatch/internal/record/news"
)

const watchInterval = 100 * time.Millisecond

func (l *loop) deliver(a action.Deliver) {
	trees, held := procfs.WithScripts(l.trees()), 0
	if a.GateHolds {
		held = l.child.PID
	}
	delivery := save.Choose(trees, l.plan.Settings, held)
	l.asked = l.sampleNow()
	if l.outputs == nil || !l.gate.ReportsOutputs() { // xctl checkpoint can bring any job back
		l.outputs = partial.New()
		l.outputs.Adopt(trees)
	}
	l.outputs.Asked(delivery.Programs(), delivery.Steps())
	l.emit(l.courier.Deliver(delivery))
	l.checkProgress()
}

func (l *loop) hasDelivered() bool { return !l.asked.at.IsZero() }

// tellOfStopFile records a file that was made, and logs one that could not be.
func (l *loop) tellOfStopFile(n news.News) {
	_, made := n.(news.StopFileMade)
	if made {
		l.journal.offer(n)
	} else {
		l.journal.write(n)
	}
}

func (l *loop) checkProgress() {
	if !l.courier.IsBusy() {
		return
	}
	if l.sweeper == nil {
		l.tickSoon(watchInterval)
	}
	progress, changed := l.courier.Progress()
	if changed {
		l.emit(progress)
	}
}

func (l *loop) thaw(a action.Thaw) {
	if a.Stop {
		l.outputs.Saved(a.Steps)
	}
	l.courier.Thaw(a)
}
