package guard

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"runtime/debug"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"xbatch/internal/job"
	"xbatch/internal/linux"
	"xbatch/internal/node/ask"
	"xbatch/internal/node/ipc"
	"xbatch/internal/node/lifecycle"
	"xbatch/internal/node/oom"
	"xbatch/internal/node/procfs"
	"xbatch/internal/node/proctree"
	"xbatch/internal/node/wire"
	"xbatch/internal/plan"
	"xbatch/internal/record"
	"xbatch/internal/settings"
	"xbatch/internal/slurm"
	"xbatch/rewrite"
	"xbatch/templates"
)

// judgeTime is how long done-command may take.
const judgeTime = 10 * time.Minute

// batch is the guard around a job's script.
type batch struct {
	*loop
	state     lifecycle.Batch
	args      []string
	env       job.Env // the script's
	workspace *workspace
	witness   witness
	replacing bool // the witness
	listener  *listener
	log       logHistory
	files     progressFiles
	// found is the log and progress-files as this attempt has found them.
	found record.Work
	// bare are the sruns of steps without a guard.
	bare []proctree.ID
	// ranBare means that there has been one.
	ranBare bool
	ending  ending
	marking sync.WaitGroup
	// visits are those whose srun has yet to end.
	visits sync.WaitGroup
	// unlaunched are the pids of sruns that have given up.
	unlaunched []int
	// exposed are the sruns of steps that get a grace time's TERM.
	exposed []proctree.ID
	// unfinished is the calls that must be made before the guard exits.
	unfinished sync.WaitGroup
}

func runBatch(generated string, args []string, env job.Env) job.Status {
	origin, err := linux.Restore(env)
	var b *batch
	if err == nil {
		b, err = newBatch(generated, args, origin)
	}
	if err != nil { // the launcher knows how to do without us
		argv := append([]string{templates.Bash, "-p", generated}, args...)
		return result(syscall.Exec(argv[0], argv, origin.Env.With("XBATCH_UNGUARDED="+err.Error())))
	}
	return b.run(b)
}

func newBatch(generated string, args []string, origin linux.Origin) (b *batch, err error) {
	defer func() {
		if fault := recover(); fault != nil {
			err = fmt.Errorf("%v", fault)
		}
	}()
	text, err := os.ReadFile(generated)
	if err != nil {
		return nil, err
	}
	p, script, err := rewrite.Open(text)
	if err != nil {
		return nil, err
	}
	id := job.In(origin.Env)
	p.Job.ID, p.Job.Address, p.Job.Socket = id.ID, id.Address, ipc.NewName()
	p.Job.Submission, origin.Env = origin.Env.Get(plan.SubmissionVariable), origin.Env.Without(plan.SubmissionVariable)
	p.Job.Node = origin.Env.Get("SLURMD_NODENAME")
	if p.ReportTo != "" {
		p.Job.ReportName = fmt.Sprintf("%016x", rand.Uint64())
	}
	p.Site = slurm.ReadSite(origin.Env, p.Install.SlurmDir)
	socket, err := ipc.Listen(p.Job.Socket)
	if err != nil {
		return nil, fmt.Errorf("it cannot open a local socket: %w", err)
	}
	b = &batch{args: args, ending: ending{began: time.Now()}}
	b.loop = newLoop(p, origin)
	b.openGate()
	if b.workspace, err = newWorkspace(generated, script, b.preamble(script), origin); err != nil {
		return nil, err
	}
	b.journal.open(p, b.job.Address, origin.Env)
	past := b.recall()
	p.Job.KilledBefore = past.Killed || past.LastCause == record.Unknown
	if p.Prelude != "" && p.Acts() && !past.Finished {
		origin.Env = b.runPrelude(origin.Env)
	}
	if b.files.patterns = expand(p.ProgressFiles, origin.Env); p.OnTimeout == settings.Requeue {
		b.found = b.findWork()
	}
	b.env, b.state = jobEnv(origin.Env, p, past), lifecycle.NewBatch(p, past, b.memory())
	b.spawn(func() { b.serve(socket) })
	if len(text) > 256<<10 {
		time.AfterFunc(time.Second, debug.FreeOSMemory)
	}
	return b, nil
}

// recall reads what earlier attempts have recorded, and clears up after them.
func (b *batch) recall() record.Past {
	if b.job.Restarts == 0 {
		past := record.Recall(nil, 0)
		b.beginLog(past)
		return past
	}
	events := b.journal.read()
	briefly(func() { ask.RemoveLeft(events) })
	past := record.Recall(events, b.job.Restarts)
	if b.beginLog(past); !past.Finished {
		b.moveAside(events, b.job.Restarts)
	}
	return past
}

func jobEnv(env job.Env, p plan.Plan, past record.Past) job.Env {
	env = env.WithoutPrefix(slurm.TrailPrefix).Without(plan.LastCauseVariable)
	if p.Job.OurOpenMode { // srun would read it
		env = env.Without("SLURM_OPEN_MODE")
	}
	if past.LastCause != "" {
		env = env.With(plan.LastCauseVariable + "=" + string(past.LastCause))
	}
	p.Script = plan.Script{CopiesFromScratch: p.Script.CopiesFromScratch} // the rest is no task's concern
	return env.With(plan.JobVariable+"="+p.Pack(), plan.SlurmDirVariable+"="+p.Install.SlurmDir, plan.AttemptVariable+"="+strconv.Itoa(past.Attempt))
}

func (b *batch) step(e lifecycle.Event) (actions []lifecycle.Action) {
	if answer, ok := e.(lifecycle.Answered); ok && answer.Err == nil {
		b.heardFromSlurm(answer.Info)
	}
	b.state, actions = b.state.Step(time.Now(), e)
	// The gate goes up before any action can end a command.
	b.raiseGate(b.state.GateRaised())
	return actions
}

func (b *batch) verdict(asker lifecycle.Asker) lifecycle.Verdict { return b.state.Verdict(asker) }

func (b *batch) stance() oom.Stance { return b.state.Stance() }

func (b *batch) signalled(sig syscall.Signal) lifecycle.Signalled {
	everyone := b.witness.saw(sig)
	if everyone {
		b.replaceWitness()
	}
	return lifecycle.Signalled{Signal: sig, Everyone: everyone}
}

func (b *batch) perform(action lifecycle.Action) {
	address := b.job.Address
	switch a := action.(type) {
	case lifecycle.Launch:
		b.launch(a.Listen)
	case lifecycle.Say:
		b.journal.write(a.Event)
		b.mark(a.Event)
	case lifecycle.Finish:
		recorded := b.journal.write(a.Event)
		b.unfinished.Go(func() {
			if !receive(recorded, ioTimeout) {
				b.forbidRequeue()
			}
		})
	case lifecycle.Ask:
		e, work := lifecycle.Answered{Silence: b.log.silence()}, b.workSoFar()
		b.await(func() lifecycle.Event {
			if a.Headway {
				e.Headway = b.headway(work)
			}
			e.Info, e.Err = b.client.Status(address)
			return e
		})
	case lifecycle.Note:
		b.journal.offer(a.Event)
	case lifecycle.Forbid:
		b.spawn(b.forbidRequeue)
	case lifecycle.Judge:
		b.await(func() lifecycle.Event {
			_, err := linux.Command{Argv: linux.Shell(b.plan.DoneCommand), Env: b.env, Limit: judgeTime}.Run()
			return lifecycle.Judged{Err: err}
		})
	case lifecycle.Look:
		afterKill := b.isAfterKill()
		b.await(func() lifecycle.Event {
			e := b.lookForLife(a)
			e.AfterKill = afterKill
			return e
		})
	case lifecycle.EndStep:
		b.endStep(a.Srun)
	case lifecycle.Measure:
		b.await(func() lifecycle.Event {
			memory, err := b.client.Memory(address, procfs.NodeMemory())
			return lifecycle.Measured{Memory: memory, Err: err}
		})
	case lifecycle.Visit:
		b.await(func() lifecycle.Event { return b.visit(a.Request) })
	case lifecycle.Trace:
		b.await(b.trace)
	case lifecycle.Inspect:
		b.await(func() lifecycle.Event { return b.inspect(a) })
	case lifecycle.Requeue:
		if b.plan.Site.SignalsAll { // they will be gone before the guard hears of Slurm's TERM
			b.cutOutputs(proctree.All(b.trees()...))
		}
		b.await(func() lifecycle.Event {
			b.journal.flush()       // Slurm may kill us before it replies
			briefly(b.marking.Wait) // the accounts take the Comment at the requeue
			return lifecycle.Requeued{Err: b.client.Requeue(address)}
		})
	case lifecycle.Update:
		b.await(func() lifecycle.Event { return lifecycle.Updated{Err: b.client.Change(address, a.Updates...)} })
	case lifecycle.SignalSteps:
		b.signalSteps(a.Signal)
	case lifecycle.RunCommand:
		b.spawn(b.runCommand)
	default:
		panic(unknownAction(a))
	}
}

func (b *batch) launch(listen bool) {
	if listen {
		b.listener = startListener(b)
	}
	w, env := b.workspace, b.env
	script := w.enter()
	b.spawn(w.leave)
	if path, ok := env.Lookup("PATH"); ok && !w.hasPreamble {
		env = env.With("PATH=" + b.plan.Install.Shims() + ":" + path)
	}
	err := errors.ErrUnsupported
	if !w.hasPreamble { // the kernel then names the process, as it would have
		err = b.start(script, append([]string{script}, b.args...), env, []uintptr{0, 1, 2})
	}
	if err != nil { // the interpreter does not mind a noexec mount
		argv := append(append(w.interpreter, script), b.args...)
		err = b.start(argv[0], argv, env, []uintptr{0, 1, 2})
	}
	if err != nil {
		b.failToStart("bad interpreter("+w.interpreter[0]+")", err)
		return
	}
	b.replaceWitness()
	b.followLog()
	if b.plan.Summary {
		b.meter.start()
	}
}

func (b *batch) inspect(a lifecycle.Inspect) (e lifecycle.Inspected) {
	switch e.About = a.About; a.About {
	case lifecycle.AboutTime:
		e.Time, e.Err = b.client.Time(b.job.Address, b.plan.Job.Partitions)
	case lifecycle.AboutPreemption:
		e.Preemption, e.Err = b.client.Preemption(b.job.Address)
	case lifecycle.AboutMemory:
		e.Memory, e.Err = b.client.Memory(b.job.Address, procfs.NodeMemory())
	case lifecycle.AboutNodes:
		e.Exclusion, e.Err = b.client.Exclusion(b.job.Address, a.Suspects)
	}
	return e
}

func (b *batch) trace() lifecycle.Event {
	for _, e := range b.journal.read() {
		if e.Kind == record.TaskFailed && e.Cause != "" && e.Attempt == b.journal.stamp.Attempt {
			return lifecycle.Traced{Failure: e}
		}
	}
	return lifecycle.Traced{}
}

func (b *batch) forbidRequeue() {
	b.complain("forbid another run", b.update(job.Update{Field: job.MayRequeue, Value: "0"}))
}

func (b *batch) update(updates ...job.Update) error {
	return slurm.Retry(func() error { return b.client.Update(b.job.Address, updates...) })
}

// signalSteps may deliver sig more than once, and late. The tasks allow for that.
func (b *batch) signalSteps(sig syscall.Signal) {
	if sig == wire.Abort || sig == wire.Quit {
		_, _ = ipc.Listen(b.plan.Job.KillMark()) // held until we exit; without it a later step is not spared
	}
	steps := proctree.Steps(procfs.Read(procfs.Own()))
	sent := lifecycle.StepSignal(sig, steps, b.plan.Site)
	b.await(func() lifecycle.Event {
		if len(steps) > 0 {
			b.complain("signal the job's steps", b.orderSteps(b.job.Address, sent))
		}
		return lifecycle.Relayed{Signal: sig}
	})
}

func (b *batch) runCommand() {
	cmd := exec.Command("/bin/sh", "-c", b.plan.CheckpointCommand) // the job's end stops it
	cmd.Env, cmd.Stdout, cmd.Stderr = b.env, os.Stdout, os.Stderr
	err := cmd.Run()
	b.post(func() { b.emit(lifecycle.CommandEnded{Err: err}) })
}

func (b *batch) complain(task string, err error) {
	if err != nil {
		b.journal.write(record.Event{Kind: record.Noted, Text: "cannot " + task + ": " + strings.TrimSpace(err.Error())})
	}
}

func (b *batch) conclude() {
	unrecorded := b.reportOutputs(b.state.IsRequeued())
	b.reportEnd()
	if b.state.IsRequeued() {
		briefly(func() { b.moveAside(unrecorded, b.journal.stamp.Attempt) }) // the next attempt would not know of them
		b.journal.flush()
		b.keepLog()
	}
}

func (b *batch) close() {
	b.unfinished.Wait()
	b.marking.Wait()
	if b.saving != nil { // a visit may have stop files to remove
		briefly(b.visits.Wait)
	}
	b.listener.stop()
	b.witness.stop()
	b.workspace.remove()
}
