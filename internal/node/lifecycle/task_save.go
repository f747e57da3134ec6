package lifecycle

import (
	"syscall"
	"time"

	"xbatch/internal/node/wire"
	"xbatch/internal/record"
)

// repeatTime is how long the same request to save, arriving by another way, counts as a repeat.
const repeatTime = 5 * time.Second

// taskSaveState is a task's part in a checkpoint.
type taskSaveState string

const (
	notAsked taskSaveState = "None"
	tried    taskSaveState = "Tried" // and no program has been found that can save
	told     taskSaveState = "Told"
	// unreported is told, and the batch guard does not know because the report was lost.
	unreported taskSaveState = "Unreported"
	// expired is told so long ago that the limit must have been extended. It may be asked again.
	expired taskSaveState = "Expired"
)

var taskSaveStates = machine[taskSaveState]{
	{notAsked, []taskSaveState{tried, told}},
	{tried, []taskSaveState{told}},
	{told, []taskSaveState{unreported, expired}},
	{unreported, []taskSaveState{told}},
	{expired, []taskSaveState{tried, told}},
}

type taskSave struct {
	state taskSaveState
	// delivered is when we asked, and forwarded when we passed on someone else's checkpoint signal.
	delivered, forwarded time.Time
	progress             Progressed
}

func (s taskSave) wasTold() bool { return is(s.state, told, unreported, expired) }

// over reports whether all who were asked have ended.
func (s taskSave) over() bool { return s.progress.Ended > 0 && s.progress.Left == 0 }

func (t *Task) deliver() {
	if t.phase != taskRunning || t.isDaemon() || is(t.save.state, told, unreported) || t.save.over() {
		return
	}
	t.save.delivered = t.now
	if !t.save.forwarded.IsZero() && t.now.Sub(t.save.forwarded) < repeatTime {
		taskSaveStates.move(&t.save.state, told)
		t.report(wire.StepTold)
		return
	}
	taskSaveStates.move(&t.save.state, tried)
	t.do(Deliver{})
}

func (t *Task) delivered(e Delivered) {
	switch events := e.Events(t.plan.Settings, "", "the task's trap", " on "+t.where.Node); {
	case len(events) > 0:
		taskSaveStates.move(&t.save.state, told)
		t.save.progress = Progressed{Left: len(e.Told)}
		t.report(wire.StepTold)
		for _, event := range events {
			t.do(Say{event, string(event.Kind)})
		}
		t.do(SetTimer{Expiry, t.plan.WarnBefore + 15*time.Second})
	case !t.plan.Supervised():
		t.forward(syscall.SIGTERM)
	}
}

func (t *Task) progressed(e Progressed) {
	wasOver := t.save.over()
	if t.save.progress = e; t.save.over() && !wasOver {
		t.do(Thaw{Stop: true})
	}
}

// saveReported has a lost report repeated. Without it the script would go on as if the work were
// finished. Slurm ends the wait with the grace time or the limit.
func (t *Task) saveReported(lost bool) {
	switch {
	case !is(t.save.state, told, unreported):
	case !lost:
		taskSaveStates.move(&t.save.state, told)
	default:
		if t.save.state == told {
			t.do(Say{record.Event{Kind: record.Noted, Text: "scancel fails on " + t.where.Node + ", so the step waits there until it can report its checkpoint"}, "unreported"})
		}
		taskSaveStates.move(&t.save.state, unreported)
		t.do(SetTimer{Resend, reportTime})
	}
}

// expire lets a program that has gone on past the old limit be asked again at the new one.
func (t *Task) expire() {
	if t.save.state == told && t.reports == 0 && t.grace&termHeld == 0 {
		taskSaveStates.move(&t.save.state, expired)
	}
}
