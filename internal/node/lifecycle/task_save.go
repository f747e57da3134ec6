package lifecycle

import (
	"syscall"
	"time"

	"xbatch/internal/node/lifecycle/action"
	"xbatch/internal/node/lifecycle/event"
	"xbatch/internal/node/lifecycle/save"
	"xbatch/internal/node/wire"
	"xbatch/internal/record/news"
)

// repeatTime is how long the same request to save, arriving by another way, counts as a repeat.
const repeatTime = 5 * time.Second

// taskSaveState is a task's part in a checkpoint.
type taskSaveState uint8

const (
	notAsked taskSaveState = iota
	tried                  // and no program has been found that can save
	asked
	// unreported is asked, and the batch guard does not know because the report was lost.
	unreported
	// expired is asked so long ago that the limit must have been extended. It may be asked again.
	expired
)

type taskSave struct {
	state taskSaveState
	// delivered is when we asked, and forwarded when we passed on someone else's checkpoint signal.
	delivered, forwarded time.Time
	progress             event.Progressed
}

func (s taskSave) wasAsked() bool { return is(s.state, asked, unreported, expired) }

// isOver reports whether all who were asked have ended.
func (s taskSave) isOver() bool { return s.progress.Ended > 0 && s.progress.Left == 0 }

func (t *Task) deliver() {
	if t.phase != taskRunning || t.isDaemon() || is(t.save.state, asked, unreported) || t.save.isOver() {
		return
	}
	t.save.delivered = t.now
	if t.now.Sub(t.save.forwarded) < repeatTime {
		t.hasAsked()
		return
	}
	t.save.state = tried
	t.do(action.Deliver{})
}

func (t *Task) hasAsked() {
	t.save.state = asked
	t.report(wire.StepAsked)
	t.setTimer(action.Expiry, t.plan.WarnBefore+15*time.Second)
}

func (t *Task) delivered(e event.Delivered) {
	lines := save.Tell(e, news.Asked{Trap: news.TasksTrap, Signal: t.plan.CheckpointSignal, Node: t.node})
	switch {
	case len(lines) > 0:
		t.save.progress = event.Progressed{Left: len(e.Asked)}
		t.hasAsked()
		for _, line := range lines {
			t.sayOnce(string(line.Event().Kind), line)
		}
	case !t.plan.Supervised():
		t.forward(syscall.SIGTERM)
	}
}

func (t *Task) progressed(e event.Progressed) {
	wasOver := t.save.isOver()
	t.save.progress = e
	if t.save.isOver() && !wasOver {
		t.do(action.Thaw{Stop: true})
	}
}

// saveReported has a lost report repeated. Without it the script would go on as if the work were
// finished. Slurm ends the wait with the grace time or the limit.
func (t *Task) saveReported(lost bool) {
	switch {
	case !is(t.save.state, asked, unreported):
	case !lost:
		t.save.state = asked
	default:
		if t.save.state == asked {
			t.sayOnce("unreported", news.ReportLost{Node: t.node})
		}
		t.save.state = unreported
		t.setTimer(action.Resend, receiptTime)
	}
}

// expire lets a program that has gone on past the old limit be asked again at the new one.
func (t *Task) expire() {
	if t.save.state == asked && t.reports == 0 && t.grace&termHeld == 0 {
		t.save.state = expired
	}
}
