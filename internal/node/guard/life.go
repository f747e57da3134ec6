package guard

import (
	"cmp"
	"path/filepath"
	"slices"

	"xbatch/internal/node/lifecycle/action"
	"xbatch/internal/node/lifecycle/event"
	"xbatch/internal/node/procfs"
	"xbatch/internal/node/proctree"
	"xbatch/internal/node/progress"
	"xbatch/internal/node/visit"
	"xbatch/internal/survey"
)

// logOffset changes whenever the script, or anything that it has started, writes to the log.
func (b *batch) logOffset() uint64 { return b.stdout.Read() + b.stderr.Read() }

// sample seeks a sign of life on this node.
func (b *batch) sample(a action.Sample) {
	if a.IsBaseline {
		b.emit(b.baseline())
		return
	}
	afterKill, ownWrites := b.isAfterKill(), b.workspace.preambleWrites()
	env, files := b.env, b.files
	b.await(func() event.Event {
		e := b.sampleOutput(a, files)
		e.AfterKill = afterKill
		if e.Output != a.Output && !e.SharesLog {
			return e
		}
		node := visit.Here(survey.Request{Purpose: survey.Watch}, b.plan.Settings, env)
		e.Supervisor = node.Supervisor
		work, _ := b.ownProcesses()
		e.StepRuns = len(proctree.Steps(work)) > 0
		if !b.plan.DefinesProgress() {
			e.Activity, e.Toil, e.HasWritten = node.Activity, node.Toil, node.Writes > ownWrites
		}
		return e
	})
}

// preambleWrites counts those that the script's shell makes for us: one to say that it has begun, and one
// to take the script's name.
func (w *workspace) preambleWrites() uint64 {
	switch {
	case !w.hasPreamble:
		return 0
	case filepath.Base(w.interpreter[0]) == "env":
		return 1
	}
	return 2
}

// baseline holds the script up for a few seconds at most, so that nothing which that does is part of it.
func (b *batch) baseline() event.Sampled {
	e := event.Sampled{IsBaseline: true}
	if len(b.plan.ProgressFiles) > 0 {
		e.Output = b.files.Digest()
	}
	if b.plan.ProgressPattern != "" {
		e.Lines = searchLog(b.plan.ProgressPattern, action.LogPlace{}, ioTimeout)
	}
	return e
}

func (b *batch) sampleOutput(a action.Sample, files *progress.Files) (e event.Sampled) {
	if len(b.plan.ProgressFiles) > 0 {
		e.Output = cmp.Or(files.Digest(), files.Last())
		e.NoFiles = e.Output == progress.NoFiles
	}
	if b.plan.ProgressPattern != "" {
		e.Lines = searchLog(b.plan.ProgressPattern, a.From, 5*ioTimeout)
	}
	if b.plan.DefinesProgress() {
		return e
	}
	e.Output = b.logOffset() // first, so that whoever has moved it shows in Printed
	work, monitors := b.ownProcesses()
	keepers := proctree.Keepers(work) // they print for the daemons
	e.SharesLog = slices.ContainsFunc(proctree.All(slices.Concat(monitors, keepers)...), procfs.HasLog)
	e.Printed = procfs.Printed(proctree.Without(work, keepers))
	return e
}

func (b *batch) ownProcesses() (work, monitors []*proctree.Process) {
	trees := procfs.OwnTrees()
	monitors = proctree.Monitors(trees, b.plan.Settings)
	return proctree.Without(trees, monitors), monitors
}
