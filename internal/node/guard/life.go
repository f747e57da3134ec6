package guard

import (
	"cmp"

	"xbatch/internal/node/lifecycle/action"
	"xbatch/internal/node/lifecycle/event"
	"xbatch/internal/node/procfs"
	"xbatch/internal/node/proctree"
	"xbatch/internal/node/visit"
	"xbatch/internal/survey"
)

// logOffset changes whenever the script, or anything that it has started, writes to the log.
func (b *batch) logOffset() uint64 { return b.stdout.Read() + b.stderr.Read() }

// sample seeks a sign of life on this node.
func (b *batch) sample(a action.Sample) {
	e := event.Sampled{AfterKill: b.isAfterKill()}
	b.await(func() event.Event {
		e.Output = b.logOffset()
		if len(b.plan.ProgressFiles) > 0 {
			e.Output = cmp.Or(b.files.digest(), b.files.last.Load())
			e.NoFiles = e.Output == noFiles
		}
		if e.Output != a.Output {
			return e
		}
		node := visit.Here(survey.Request{Purpose: survey.Watch}, b.plan.Settings, b.env)
		e.Supervisor = node.Supervisor
		e.StepRuns = len(proctree.Steps(procfs.Read(procfs.Own()))) > 0
		if len(b.plan.ProgressFiles) == 0 {
			e.Activity = node.Activity
		}
		return e
	})
}
