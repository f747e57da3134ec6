package guard

import (
	"syscall"

	"xbatch/internal/job"
	"xbatch/internal/linux"
	"xbatch/internal/node/ipc"
	"xbatch/internal/node/lifecycle"
	"xbatch/internal/node/lifecycle/action"
	"xbatch/internal/node/lifecycle/event"
	"xbatch/internal/node/procfs"
	"xbatch/internal/node/proctree"
	"xbatch/internal/node/wire"
	"xbatch/internal/record"
	"xbatch/internal/record/news"
	"xbatch/internal/slurm"
)

func (b *batch) perform(a action.Action) {
	switch a := a.(type) {
	case action.Prepare:
		b.prepare(a)
	case action.Launch:
		b.launch(a.Listen)
	case action.Renew:
		b.renew(a)
	case action.Look:
		b.look(a)
	case action.Abandon:
		b.abandon(a)
	case action.Appraise:
		b.hooks.done.appraise(b.child.PID)
	case action.Review:
		b.review(a)
	case action.Say:
		b.journal.write(a.News)
		b.notifyHooks(a.News.Event())
		b.ending.hasGivenUp = b.ending.hasGivenUp || a.News.Event().Kind == record.GaveUp
	case action.Note:
		b.noteStopFile(a.News.Event().File)
		b.journal.offer(a.News)
	case action.Finish:
		b.finish(a.News)
	case action.Refuse:
		b.reply.Refusal = a.Reason.String()
	case action.Sample:
		b.sample(a)
	case action.Visit:
		env := b.env
		b.await(func() event.Event { return b.visit(a.Request, env) })
	case action.FindFailure:
		b.await(b.findFailure)
	case action.SignalSteps:
		b.signalSteps(a.Signal)
	case action.EndStep:
		b.endStep(a.Srun)
	case action.RunCommand:
		b.runCommand()
	default:
		b.callSlurm(a)
	}
}

func (b *batch) callSlurm(a action.Action) {
	address := b.job.Address
	switch a := a.(type) {
	case action.Query:
		b.query(a)
	case action.Measure:
		b.await(func() event.Event {
			memory, err := b.client.Memory(address, procfs.NodeMemory())
			return event.Measured{Memory: memory, Err: err}
		})
	case action.Inspect:
		env := b.env
		b.await(func() event.Event { return b.inspect(a, env) })
	case action.Requeue:
		b.requeue()
	case action.Update:
		b.await(func() event.Event { return event.Updated{Err: b.client.Change(address, a.Updates...)} })
	case action.Forbid:
		b.spawn(b.forbidRequeue)
	case action.Cancel:
		b.calls.Go(b.netted(b.cancel))
	default:
		panic(unknownAction(a))
	}
}

func (b *batch) query(a action.Query) {
	e, headway := event.Answered{Silence: b.log.silence()}, b.headway(a.IsUndone)
	b.spawn(func() {
		if a.Headway {
			e.Headway = headway()
		}
		e.Info, e.Err = b.client.Status(b.job.Address)
		b.post(func() {
			if e.Err == nil {
				b.ending.heard(e.Info)
			}
			b.emit(e)
		})
	})
}

func (b *batch) inspect(a action.Inspect, env job.Env) (e event.Inspected) {
	address := b.job.Address
	switch a.About {
	case action.AboutTime:
		e.Time, e.Err = pointTo(b.client.Time(address, b.plan.Job.Partitions))
	case action.AboutPreemption:
		e.Preemption, e.Err = pointTo(b.client.Preemption(address))
	case action.AboutMemory:
		e.Memory, e.Err = pointTo(b.client.Memory(address, procfs.NodeMemory()))
	case action.AboutHealth:
		e.Unhealthy = b.findUnhealthy(env)
	case action.AboutNodes:
		e.Exclusion, e.Err = pointTo(b.client.Exclusion(address, a.Suspects))
	}
	return e
}

func pointTo[T any](answer T, err error) (*T, error) { return &answer, err }

func (b *batch) requeue() {
	if b.plan.Site.SignalsAll { // they will be gone before the guard hears of Slurm's TERM
		b.cutOutputs(proctree.All(b.trees()...))
	}
	b.await(func() event.Event {
		b.journal.flush()         // Slurm may kill us before it replies
		b.hooks.settle(ioTimeout) // the accounts take the Comment at the requeue
		return event.Requeued{Err: b.client.Requeue(b.job.Address)}
	})
}

func (b *batch) finish(line news.Finished) {
	isRecorded := b.journal.writeNow(line)
	b.calls.Go(b.netted(func() {
		if !isRecorded() {
			b.forbidRequeue()
		}
	}))
}

func (b *batch) forbidRequeue() {
	update := job.Update{Field: job.MayRequeue, Value: "0"}
	err := slurm.Retry(func() error { return b.client.Update(b.job.Address, update) })
	b.journal.complain(news.ForbidRequeue, err)
}

func (b *batch) cancel() {
	b.journal.complain(news.CancelRequeue, slurm.Retry(func() error { return b.client.Cancel(b.job.Address) }))
}

func (b *batch) findFailure() event.Event {
	failures := failuresOf(b.journal.read(), b.journal.attempt())
	if len(failures) == 0 {
		return event.FailureFound{}
	}
	return event.FailureFound{Task: failures[0].Task, Status: failures[0].Failure()}
}

// signalSteps may deliver sig more than once, and late. The tasks allow for that.
func (b *batch) signalSteps(sig syscall.Signal) {
	release := func() {}
	if sig == wire.Abort || sig == wire.Quit {
		release = b.spareLaterSteps()
	}
	steps := proctree.Steps(procfs.Read(procfs.Own()))
	sent := lifecycle.StepSignal(sig, steps, b.plan.Site)
	b.await(func() event.Event {
		defer release()
		if len(steps) == 0 {
			return event.Relayed{Signal: sig}
		}
		isAstray, err := b.orderSteps(b.job.Address, sent, func() bool { return isAnyAlive(proctree.IDs(steps)) })
		b.journal.complain(news.SignalSteps, err)
		return event.Relayed{Signal: sig, IsAstray: isAstray}
	})
}

// spareLaterSteps keeps an order to end from those of an EXIT trap. They wait until release is called, and
// then ignore a late copy.
func (b *batch) spareLaterSteps() (release func()) {
	killed, err := ipc.Listen(b.plan.Job.KillSocket())
	if err == nil { // without it a later step is not spared
		b.killSocket = &killed
	}
	ordering, err := ipc.Listen(b.plan.Job.OrderSocket())
	if err != nil { // an earlier order still holds it
		return func() {}
	}
	return ordering.Close
}

func (b *batch) runCommand() {
	command := linux.Command{Argv: linux.Shell(b.plan.CheckpointCommand), Env: b.env, Limit: job.NoLimit, InJob: true}
	b.await(func() event.Event { return event.CommandEnded{Err: b.commands.run(command)} })
}
