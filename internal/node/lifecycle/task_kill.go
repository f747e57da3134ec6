package lifecycle

import (
	"xbatch/internal/job"
	"xbatch/internal/node/oom"
	"xbatch/internal/node/wire"
	"xbatch/internal/record"
	"xbatch/internal/settings"
)

// Stance says how Triage is to treat a shell that could go on after a kill.
func (t Task) Stance() oom.Stance {
	if t.plan.OnOOM == settings.Retry {
		return oom.Strict
	}
	return oom.Lenient
}

func (t *Task) victim() string { return "a process of this step was killed on " + t.where.Node }

func (t *Task) oomKilled(e OOMKilled) {
	switch {
	case t.abort != notAborted:
	case t.onlyLogs(e):
		t.warnOfOOM(e, t.victim(), "oom")
	case t.isStopping():
		t.do(Say{advised(t.memory.oomEvent(t.victim(), "the step was ending anyway")), "oom"})
	case t.reactionTo(e) == triagesIt:
		if t.kills == 0 && t.plan.OnOOM == settings.Retry {
			t.report(wire.StepKilled)
		}
		t.leaveToTriage(e)
	default:
		line := advised(t.memory.oomEvent(t.victim(), "the step stops on every node"))
		line.Cause = record.Memory
		t.do(Say{line, "oom"})
		t.report(wire.StepOOM)
		t.abortForKill()
	}
}

func (t *Task) triaged(e Triaged) {
	switch {
	case t.abort != notAborted:
	case e.Fate.EndsAll():
		t.loseStep(e.victim() + " on " + t.where.Node)
	default:
		t.logKill(t.memory.oomEvent(e.victim()+" on "+t.where.Node, t.wordFate(e.Fate)), "oom")
	}
}

// checkKill deals with a task that has ended after a kill. Its peers would wait for it for ever.
func (t *Task) checkKill() {
	switch {
	case !t.end.Killed || t.end.Status.OK():
	case t.plan.Script.CopiesFromScratch && t.Stance() == oom.Lenient:
		t.logKill(t.memory.oomEvent(t.victim(), t.wordFate(oom.InScratch)), "lost")
		t.report(wire.StepLost)
	default:
		t.loseStep(t.victim())
	}
}

// loseStep ends this step alone. The batch guard decides what that means for the job.
func (t *Task) loseStep(what string) {
	if t.isStopping() {
		return
	}
	line := advised(t.memory.oomEvent(what, "the step stops on every node"))
	if !t.plan.Supervised() {
		line.Cause = record.Memory
	}
	t.reports++
	t.do(Say{line, "lost"}, Report{Signal: wire.StepLost, EndsStep: true})
	t.abortForKill()
}

// abortForKill waits for its receipt, since srun must not return before the batch guard knows.
func (t *Task) abortForKill() {
	t.abortAs(unconfirmedAbort, record.Memory, job.Status{Code: wire.ExitOOM})
}
