package guard

import (
	"path/filepath"

	"xbatch/internal/node/gate"
	"xbatch/internal/node/lifecycle/event"
	"xbatch/internal/node/proctree"
	"xbatch/internal/settings"
)

// heardAtGate takes the failure of an mpirun for that of a task, since no guard sees its ranks. One in the
// background may have been ended on purpose, and one whose status the script tests is left to that. Only the
// job's own script has been read for such tests.
func (b *batch) heardAtGate(q *gate.Question) {
	if b.plan.OnFailure != settings.Restart {
		return
	}
	program := &proctree.Process{Name: filepath.Base(q.Program), Argv: append([]string{q.Program}, q.Arguments...)}
	switch q.Occasion {
	case gate.StartsProgram:
		delete(b.steps.launchers, q.PID)
		if program.IsMPILauncher(b.plan.Settings) {
			b.steps.launchers[q.PID] = program.Name
		}
	case gate.Waited:
		name, isLauncher := b.steps.launchers[q.Child.PID]
		delete(b.steps.launchers, q.Child.PID)
		isOwn := q.Child.Status.Code != 0 && q.Child.InForeground && q.IsScript && !q.IsLauncher
		if isLauncher && isOwn && !b.mayBeTested(q) {
			b.emit(event.StepFailed{Launcher: name, Status: q.Child.Status})
		}
	default:
	}
}

// mayBeTested allows for dash, which does not say what command it has run.
func (b *batch) mayBeTested(q *gate.Question) bool {
	if q.Command == "" {
		return b.plan.Script.Tested != ""
	}
	return b.plan.Script.Tests(q.Command, q.Line)
}
