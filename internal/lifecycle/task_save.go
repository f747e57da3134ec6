package lifecycle

import (
	"syscall"
	"time"

	"xbatch/internal/record"
	"xbatch/internal/settings"
)

// echo is how long the same request to save, arriving by another way, counts as a repeat.
const echo = 5 * time.Second

// taskSave is a task's part in a checkpoint.
type taskSave struct {
	delivered, relayed time.Time
	told, thawed       bool
	progress           Progressed
	// untold means that the report of it was lost, and no later one has got through.
	untold bool
}

func (t *Task) deliver() {
	if t.stopping || t.ended || t.isDaemon() || t.checkpoint.told {
		return
	}
	if !t.checkpoint.relayed.IsZero() && t.now.Sub(t.checkpoint.relayed) < echo {
		t.checkpoint.delivered, t.checkpoint.told = t.now, true
		t.report(StepTold)
		return
	}
	t.checkpoint.delivered = t.now
	t.do(Deliver{})
}

func (t *Task) delivered(e Delivered) {
	told := e.Told
	if e.Trap {
		told = append([]string{"the task's trap"}, told...)
	}
	switch {
	case len(told) > 0:
		t.checkpoint.told, t.checkpoint.progress, t.warned = true, Progressed{Left: len(e.Told)}, true
		t.report(StepTold)
		text := "sent " + settings.SignalName(t.plan.CheckpointSignal) + " to " + list(told) + " on " + t.where.Node
		t.do(Say{record.Event{Kind: record.Checkpointed, Text: text}, "told"}, SetTimer{Expiry, t.plan.WarnBefore + 15*time.Second})
	case !t.plan.Supervised():
		t.forward(syscall.SIGTERM)
	}
}

func (t *Task) progressed(e Progressed) {
	if !t.checkpoint.told { // the warning has expired
		return
	}
	t.checkpoint.progress = e
	if e.Ended > 0 && e.Left == 0 && !t.checkpoint.thawed {
		t.checkpoint.thawed = true
		t.do(Thaw{Stop: true})
	}
}

// saveReported has a lost report repeated. Without it the script would go on as if the work were
// finished. Slurm ends the wait with the grace time or the limit.
func (t *Task) saveReported(lost bool) {
	lost = lost && t.checkpoint.told
	if lost && !t.checkpoint.untold {
		t.do(Say{record.Event{Kind: record.Noted, Text: "scancel fails on " + t.where.Node + ", so the step waits there until it can report its checkpoint"}, "untold"})
	}
	if t.checkpoint.untold = lost; lost {
		t.do(SetTimer{Retell, reportTime})
	}
}

// expire forgets a warning where the limit was extended and the program has gone on.
func (t *Task) expire() {
	reporting := t.reports > 0 || t.checkpoint.untold
	if !t.graceMet && t.checkpoint.progress.Ended == 0 && (!t.ended || !reporting) {
		t.checkpoint = taskSave{}
		t.do(Thaw{})
	}
}
