package world

import (
	"errors"
	"slices"
	"syscall"
	"time"

	"xbatch/internal/job"
	"xbatch/internal/node/lifecycle"
	"xbatch/internal/node/lifecycle/action"
	"xbatch/internal/node/lifecycle/event"
	"xbatch/internal/node/lifecycle/restart"
	"xbatch/internal/node/oom"
	"xbatch/internal/node/proctree"
	"xbatch/internal/node/wire"
	"xbatch/internal/record"
	"xbatch/internal/record/news"
	"xbatch/internal/settings"
)

var errFailed = errors.New("exits with 1")

// batchGuard is the guard around the script. With guard=off it stands for slurmstepd.
type batchGuard struct {
	*guard
	// number is the attempt's, from 1.
	number  int
	listens bool
	exposed []*process
	// hasEndedSteps means that the steps were told to end, which a later one must know.
	hasEndedSteps bool
	// found is the log and the files at the start.
	found record.Work
}

func (w *world) startBatchGuard() {
	past := record.Recall(w.record, w.slurm.info.Restarts)
	b := &batchGuard{number: past.Attempt}
	b.guard = w.newGuard(nil, "batch", w.job.plan, b)
	b.node, b.found = "n1", w.findWork()
	b.onEnd = append(b.onEnd, w.complete)
	b.machine = lifecycle.ForBatch(b.plan, past, w.memoryOfGuard(), w.roster())
	if b.plan.Guard == settings.Off {
		b.machine = plainSlurm{}
	}
	w.batch = b
	b.emit(event.Started{})
}

func (w *world) findWork() record.Work {
	return record.Work{From: int64(len(w.log)), Files: w.files(), Began: w.now}
}

func (w *world) memoryOfGuard() news.Memory {
	size := job.Megabytes(pick(w, 0, w.slurm.memory))
	return news.Memory{Limit: size, Option: "--mem", Request: size}
}

// files stands for progress-files, which change with each save.
func (w *world) files() uint64 { return uint64(w.saved) + 1 }

// plainSlurm decides for a job without a guard.
type plainSlurm struct{}

func (plainSlurm) GateRaised() bool                          { return false }
func (plainSlurm) Verdict(lifecycle.Shell) lifecycle.Verdict { return lifecycle.Verdict{} }
func (plainSlurm) Stance() oom.Stance                        { return oom.Lenient }

func (plainSlurm) Step(_ time.Time, e event.Event) []action.Action {
	switch e := e.(type) {
	case event.Started:
		return []action.Action{action.Launch{}}
	case event.Signalled:
		return []action.Action{action.Forward{Signal: e.Signal, Group: e.Everyone}}
	case event.Ended:
		return []action.Action{action.Exit{Status: e.Status}}
	}
	return nil
}

func (b *batchGuard) perform(a action.Action) {
	w := b.w
	switch a := a.(type) {
	case action.Prepare:
		b.prepare(a)
	case action.Renew:
		b.renew(a)
	case action.Look:
		b.look(a)
	case action.Abandon:
		b.abandon(a)
	case action.Appraise: // review draws lots
	case action.Review:
		b.review()
	case action.Refuse:
		w.facts.orders = w.facts.orders[:len(w.facts.orders)-1] // the last has come to nothing
	case action.Cancel:
		w.slurm.isPending = false
	case action.Launch:
		b.listens, b.script = a.Listen, w.startScript(b.process)
		b.child.PID = b.script.PID
	case action.Say:
		b.write(a.News, nil)
	case action.Note:
		b.write(a.News, nil)
	case action.Finish:
		b.write(a.News, nil)
		w.slurm.forbidsRequeue = w.slurm.forbidsRequeue || w.job.HasNoRecord
	case action.Forbid:
		w.slurm.forbidsRequeue = true
	case action.Query:
		b.query(a)
	case action.Inspect:
		b.inspect(a)
	case action.Measure:
		emit := b.emitter()
		read(w, w.memory, func(m job.Memory, err error) { emit(event.Measured{Memory: m, Err: err}) })
	case action.Requeue:
		w.call(w.serveRequeue, func(err error) { b.emit(event.Requeued{Err: err}) })
	case action.Update:
		serve := func() error { return w.serveUpdate(a.Updates) }
		w.insist(serve, func(err error) { b.emit(event.Updated{Err: err}) })
	case action.SignalSteps:
		b.signalSteps(a.Signal)
	case action.EndStep:
		w.after(2*time.Second, func() { w.signal(w.processes[a.Srun.PID], syscall.SIGTERM) })
	case action.RunCommand:
		b.runCheckpointCommand()
	case action.Sample:
		b.sample(a)
	case action.Visit:
		b.visit(a.Request)
	case action.FindFailure:
		b.findFailure()
	default:
		panic(cannotPerform(a))
	}
}

// prepare stands for the hooks before the script.
func (b *batchGuard) prepare(a action.Prepare) {
	switch {
	case a.Clears:
		b.vacate(func() { b.runHooks(a) })
	case b.plan.HealthCommand == "" && b.plan.Prelude == "":
		b.emit(event.Prepared{})
	default:
		b.runHooks(a)
	}
}

func (b *batchGuard) runHooks(a action.Prepare) {
	w := b.w
	e := event.Prepared{TookTime: true}
	if b.plan.HealthCommand != "" && w.oneIn(2) {
		w.facts.isEventful, w.facts.isUnhealthy = true, !a.OnlyChecks
		failing := news.Blame{Nodes: []string{pick(w, w.working...)}, Ground: record.FailsCheck}
		e.Objection = &event.Objection{Cause: record.Health, Blame: failing}
	}
	b.emitLater(pick(w, time.Second, time.Second, time.Minute), e)
}

// review stands for those after it.
func (b *batchGuard) review() {
	if b.plan.DoneCommand == "" {
		b.emit(event.Reviewed{})
		return
	}
	b.emitLater(5*time.Second, event.Reviewed{Unfinished: b.w.oneIn(2)})
}

func (b *batchGuard) query(a action.Query) {
	e := event.Answered{Silence: b.w.now.Sub(b.w.facts.lastWork)}
	if a.Headway {
		evidence := b.evidence()
		if a.IsUndone {
			evidence.Undone = &restart.Undone{Files: b.w.files()}
		}
		e.Headway = new(evidence.Headway())
	}
	read(b.w, b.w.status, func(info job.Info, err error) {
		e.Info, e.Err = info, err
		b.emit(e)
	})
}

func (b *batchGuard) evidence() restart.Evidence {
	w, work := b.w, b.found
	work.To, work.Ended = int64(len(w.log)), w.now
	work.Half = (work.From + work.To) / 2
	return restart.Evidence{
		Attempt:      b.number,
		Work:         work,
		WatchesFiles: len(b.plan.ProgressFiles) > 0,
		Files:        w.files(),
		Events:       w.record,
		Log:          func(from, to int64) []byte { return w.log[from:to] },
	}
}

func (b *batchGuard) inspect(a action.Inspect) {
	w := b.w
	find := func() (e event.Inspected, err error) {
		switch a.About {
		case action.AboutPreemption:
			e.Preemption, err = pointTo(w.preemption())
		case action.AboutMemory:
			e.Memory, err = pointTo(w.memory())
		case action.AboutNodes:
			e.Exclusion, err = pointTo(w.exclusion())
		case action.AboutHealth:
			e.Unhealthy = w.findUnhealthy()
		case action.AboutTime:
			e.Time, err = pointTo(w.time())
		}
		return e, err
	}
	read(w, find, func(e event.Inspected, err error) {
		e.Err = err
		b.emit(e)
	})
}

func pointTo[T any](answer T, err error) (*T, error) { return &answer, err }

func (b *batchGuard) signalSteps(sig syscall.Signal) {
	b.hasEndedSteps = b.hasEndedSteps || sig == wire.Abort || sig == wire.Quit
	steps := proctree.Steps(b.Trees())
	if len(steps) == 0 {
		b.emitLater(time.Millisecond, event.Relayed{Signal: sig})
		return
	}
	sent := lifecycle.StepSignal(sig, steps, b.plan.Site)
	serve := neverRefused(func() { b.w.signalSteps(sent) })
	emit, began := b.emitter(), b.w.now
	b.w.insist(serve, func(error) {
		emit(event.Relayed{Signal: sig, IsAstray: b.w.now.Sub(began) >= job.QueryTimeout})
	})
}

// runCheckpointCommand makes a file that all workers look for, unless it fails.
func (b *batchGuard) runCheckpointCommand() {
	w, epoch := b.w, b.epoch
	b.post(w.upTo(2*time.Second), func() {
		if b.epoch != epoch { // a restart kills it
			return
		}
		if w.oneIn(4) {
			b.emit(event.CommandEnded{Err: errFailed})
			return
		}
		for _, k := range w.liveWorkers() {
			k.wasAsked = true
			k.run(k.save)
		}
		b.emit(event.CommandEnded{})
	})
}

func (b *batchGuard) findFailure() {
	var e event.FailureFound
	for _, line := range slices.Backward(b.w.record) {
		if line.Kind == record.TaskFailed && line.Cause != "" && line.Attempt == b.number {
			e.Task, e.Status = line.Task, line.Failure()
		}
	}
	b.emitLater(50*time.Millisecond, e)
}

func (b *batchGuard) hearGrace() {
	if b.listens {
		b.emitLater(20*time.Millisecond, event.Heard{})
	}
}

func (b *batchGuard) expose(srun *process) {
	b.exposed = append(b.exposed, srun)
	b.emit(event.StepExposed{})
}

func (b *batchGuard) poll() {
	before := len(b.exposed)
	b.exposed = slices.DeleteFunc(b.exposed, func(p *process) bool { return p.hasEnded })
	if len(b.exposed) < before {
		b.emit(event.ExposedEnded{Count: before - len(b.exposed)})
	}
}
