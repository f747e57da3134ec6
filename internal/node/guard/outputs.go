package guard

import (
	"slices"
	"syscall"

	"xbatch/internal/bounded"
	"xbatch/internal/node/gate"
	"xbatch/internal/node/oom"
	"xbatch/internal/node/partial"
	"xbatch/internal/node/procfs"
	"xbatch/internal/node/proctree"
	"xbatch/internal/record"
	"xbatch/internal/record/news"
)

// noteOutput takes a shell's word of where it writes.
func (l *loop) noteOutput(q *gate.Question) {
	switch q.Occasion {
	case gate.StartsProgram:
		l.outputs.Starts(q.PID, q.Arguments)
	case gate.OpenedOutput, gate.RestoredOutput:
		l.outputs.Redirected(q.PID, q.Occasion == gate.OpenedOutput)
	case gate.Waited:
		if !q.Child.Status.OK() {
			l.outputs.Failed(q.Child.PID, q.PID, q.Child.Status.Number(), q.Command == "")
		}
	}
	// A builtin cannot be kept from running, as in `echo "$(prog)" >file` or `wait $pid; echo >done`.
	isTooLate := q.IsStopping || l.triage != nil && l.triage.HasWaited(q.PID) && l.machine.Stance() == oom.Strict
	if isTooLate && q.Occasion == gate.OpenedOutput {
		l.outputs.Cut(q.PID)
	}
}

// prepareEnd sees to the pipes and files of processes that are about to be ended.
func (l *loop) prepareEnd(cut []*proctree.Process) {
	if len(cut) > 0 {
		l.pipes.Hold(l.trees(), cut)
		l.cutOutputs(cut)
	}
}

func (l *loop) cutOutputs(cut []*proctree.Process) {
	for _, p := range cut {
		l.outputs.Cut(p.PID)
	}
}

// holdSteps holds the pipes of the steps, but for those that a trap of the script may wait for.
func (l *loop) holdSteps() {
	trees := l.trees()
	for _, script := range trees {
		if script.PID != l.child.PID || script.MayTrapTerm() {
			continue
		}
		mayBeAwaited := func(p *proctree.Process) bool { return p.InBackground() && script.HandlesTerm() }
		steps := proctree.Steps(slices.DeleteFunc(slices.Clone(script.Children), mayBeAwaited))
		if len(steps) > 0 {
			l.pipes.Hold(trees, steps)
		}
	}
}

// releasePipes keeps those of a stop that has begun meanwhile.
func (l *loop) releasePipes() {
	if l.sweeper == nil {
		l.pipes.Release()
	}
}

func (l *loop) terminate(ids []proctree.ID) {
	for _, id := range ids {
		procfs.Signal(id, syscall.SIGTERM)
	}
}

// reportOutputs says once which files the attempt has left unfinished, if the script may run again. It
// returns the events that the record has not taken.
func (l *loop) reportOutputs(mayRunAgain bool) (unrecorded []record.Event) {
	if l.outputs == nil {
		return nil
	}
	lists := l.outputs.Lists()
	l.outputs = nil
	lines, _ := bounded.Call(5*ioTimeout, func() []news.News {
		if mayRunAgain {
			return append(lists.MoveSealed(), lists.News()...)
		}
		return lists.MoveSealed()
	})
	for _, line := range lines {
		isRecorded := l.journal.writeNow(line)
		if !isRecorded() {
			unrecorded = append(unrecorded, l.journal.stamped(line.Event()))
		}
	}
	return unrecorded
}

// moveAside waits as long as it takes, since the script must not find those files.
func moveAside(j *journal, events []record.Event, attempt int) {
	for _, note := range partial.MoveAside(events, attempt) {
		j.write(note)
	}
	for _, e := range events { // this attempt's log may be the only one that its user reads
		if e.Kind == record.Doubtful && e.Attempt == attempt && attempt < j.attempt() {
			j.say(news.Recalled{Earlier: e})
		}
	}
}
