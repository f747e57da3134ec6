package guard

import (
	"slices"
	"syscall"
	"time"

	"xbatch/internal/node/lifecycle/event"
	"xbatch/internal/node/procfs"
	"xbatch/internal/node/proctree"
	"xbatch/internal/node/visit"
	"xbatch/internal/record"
	"xbatch/internal/slurm"
	"xbatch/internal/survey"
)

// bareInterval is the time between two looks for kills in steps without a guard.
const bareInterval = 2 * time.Second

func (b *batch) heardOfBare(srun proctree.ID) {
	if b.counter == nil {
		return
	}
	b.steps.bare = append(b.steps.bare, srun)
	if len(b.steps.bare) == 1 {
		b.watchBare(0, b.stderr.Read(), nil)
	}
}

// watchBare looks for those while there is such a step, and makes no query. The count on this node
// shows a kill at once. Slurm's lines in the log show one on any node, once a task there has ended.
// kills, read and before are the count, the log's offset and the only step at the last look.
func (b *batch) watchBare(kills int, read uint64, before *proctree.ID) {
	b.steps.bare = slices.DeleteFunc(b.steps.bare, hasEnded)
	if len(b.steps.bare) == 0 {
		return
	}
	only, env, post := b.onlyStep(), b.env, b.poster()
	b.spawn(func() {
		var e event.BareKilled
		nowKills, written := procfs.JobKills(), b.stderr.Read()
		if nowKills > kills { // that is cheap to see, and whose kill it was is not
			node := visit.Here(survey.Request{Purpose: survey.Watch}, b.plan.Settings, env)
			e = event.BareKilled{Count: node.Kills, Supervisor: node.Supervisor}
		}
		const most = 64 << 10
		lines := string(readLog(2, int64(max(read+most, written)-most), int64(written)))
		wasAlone := only != nil && before != nil && *only == *before
		if wasAlone && slurm.TaskRanOutOfMemory(lines) { // that line names no step
			e.Lost = only
		}
		for _, step := range slurm.StepsOutOfMemory(lines, b.job.ID) {
			isOfStep := func(e record.Event) bool { return e.Task != nil && e.Task.Step == step }
			if !slices.ContainsFunc(b.journal.read(), isOfStep) {
				e.Count = max(e.Count, 1) // otherwise the step has guards, which have dealt with it
			}
		}
		post(func() { b.emit(e) })
		time.AfterFunc(bareInterval, func() { post(func() { b.watchBare(nowKills, written, only) }) })
	})
}

// onlyStep returns the srun of a step without a guard, if the job has no other.
func (b *batch) onlyStep() *proctree.ID {
	steps := slices.DeleteFunc(proctree.Steps(procfs.Read(procfs.Own())), (*proctree.Process).IsKeeper)
	if len(steps) != 1 || !slices.Contains(b.steps.bare, steps[0].ID) {
		return nil
	}
	return &steps[0].ID
}

// endStep gives srun a moment to pass on the output of a step that is ending anyway.
func (b *batch) endStep(srun proctree.ID) {
	time.AfterFunc(bareInterval, func() { procfs.Signal(srun, syscall.SIGTERM) })
}
