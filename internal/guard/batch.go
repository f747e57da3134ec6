package guard

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime/debug"
	"strconv"
	"strings"
	"syscall"
	"time"

	"xbatch/internal/lifecycle"
	"xbatch/internal/link"
	"xbatch/internal/plan"
	"xbatch/internal/proc"
	"xbatch/internal/proctree"
	"xbatch/internal/record"
	"xbatch/internal/slurm"
	"xbatch/rewrite"
	"xbatch/templates"
)

// batch is the guard around a job's script.
type batch struct {
	*supervisor
	state     lifecycle.Batch
	args      []string
	env       proc.Env // the script's
	workspace *workspace
	gates     []gate // waiting for a verdict
	witness   witness
	replacing bool // the witness
	listener  *listener
	// unlaunched are the pids of sruns that have given up.
	unlaunched []string
}

func runBatch(generated string, args []string, env proc.Env) proc.Status {
	origin, err := proc.Restore(env)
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

func newBatch(generated string, args []string, origin proc.Origin) (b *batch, err error) {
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
	job := slurm.JobIn(origin.Env)
	p.Job.ID, p.Job.Address, p.Job.Socket = job.ID, job.Address, link.NewName()
	p.Job.Node = origin.Env.Get("SLURMD_NODENAME")
	p.Site = slurm.ReadSite(origin.Env, p.Install.SlurmDir)
	socket, err := link.Listen(p.Job.Socket)
	if err != nil {
		return nil, fmt.Errorf("it cannot open a local socket: %w", err)
	}
	b = &batch{args: args}
	if b.supervisor, err = newSupervisor(p, origin); err != nil {
		return nil, err
	}
	if b.workspace, err = b.prepare(script, generated); err != nil {
		return nil, err
	}
	b.gated = b.workspace.stillGated
	b.openRecord(p.Job.Array)
	past := b.recall()
	b.env, b.state = jobEnv(origin.Env, p, past), lifecycle.NewBatch(p, past, b.memory(), b.workspace.gated)
	b.beside(func() { b.serve(socket) })
	if len(text) > 256<<10 {
		time.AfterFunc(time.Second, debug.FreeOSMemory)
	}
	return b, nil
}

func (b *batch) recall() record.Past {
	events := make(chan []record.Event, 1)
	if b.job.Restarts > 0 && b.within(func() { events <- b.record.Read() }) {
		return record.Recall(<-events, b.job.Restarts)
	}
	return record.Recall(nil, b.job.Restarts)
}

func jobEnv(env proc.Env, p plan.Plan, past record.Past) proc.Env {
	env = env.WithoutPrefix(slurm.TrailPrefix).Without(plan.LastCauseVariable)
	if p.Job.OurOpenMode { // srun would read it
		env = env.Without("SLURM_OPEN_MODE")
	}
	if past.LastCause != "" {
		env = env.With(plan.LastCauseVariable + "=" + string(past.LastCause))
	}
	return env.With(plan.JobVariable+"="+p.Pack(), plan.AttemptVariable+"="+strconv.Itoa(past.Attempt))
}

func (b *batch) step(e lifecycle.Event) (actions []lifecycle.Action) {
	if b.workspace.gated && !b.workspace.stillGated() {
		b.workspace.gated = false
		b.state, _ = b.state.Step(time.Now(), lifecycle.Ungated{})
	}
	b.state, actions = b.state.Step(time.Now(), e)
	// The gate goes up before any action can end a command.
	b.workspace.raise(b.state.GateRaised())
	return actions
}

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
		b.within(func() { b.write(a.Event) })
		b.beside(func() { b.record.Prune(time.Now()) })
	case lifecycle.Finish:
		recorded := make(chan bool, 1)
		if !b.within(func() { recorded <- b.write(a.Event) }) || !<-recorded {
			b.complain("forbid another run", b.update("Requeue=0"))
		}
	case lifecycle.Ask:
		b.await(func() lifecycle.Event {
			status, err := b.client.Status(address)
			return lifecycle.Answered{Status: status, Err: err}
		})
	case lifecycle.Inspect:
		b.await(func() lifecycle.Event { return b.inspect(a) })
	case lifecycle.Requeue:
		b.await(func() lifecycle.Event { return lifecycle.Requeued{Err: b.requeue(a.Update)} })
	case lifecycle.Update:
		b.complain(raising, b.update(a.Field))
	case lifecycle.SignalSteps:
		b.signalSteps(a.Signal)
	case lifecycle.RunCommand:
		b.beside(b.runCommand)
	}
}

func (b *batch) launch(listen bool) {
	if listen {
		b.listener = startListener(b)
	}
	w, env := b.workspace, b.env
	if path, ok := env.Lookup("PATH"); ok && !w.loadsPrelude {
		env = env.With("PATH=" + b.plan.Install.Shims() + ":" + path)
	}
	err := errors.ErrUnsupported
	if !w.loadsPrelude { // the kernel then names the process, as it would have
		err = b.start(w.script(), append([]string{w.script()}, b.args...), env, []uintptr{0, 1, 2})
	}
	if err != nil { // the interpreter does not mind a noexec mount
		argv := append(append(w.interpreter, w.script()), b.args...)
		err = b.start(argv[0], argv, env, []uintptr{0, 1, 2})
	}
	if err != nil {
		b.failToStart("bad interpreter("+w.interpreter[0]+")", err)
		return
	}
	b.replaceWitness()
}

func (b *batch) inspect(a lifecycle.Inspect) (e lifecycle.Inspected) {
	if a.Memory {
		e.Memory, e.Err = b.client.Memory(b.job.Address)
	} else {
		e.Preemption, e.Err = b.client.Preemption(b.job.Address)
	}
	return e
}

func (b *batch) requeue(update string) error {
	err := b.client.Requeue(b.job.Address)
	// A requeue that has failed or timed out may still have been carried out. Only a requeued job
	// takes the update, and it cannot start before the credentials of this attempt expire.
	if update != "" {
		if updateErr := b.update(update); err == nil {
			b.complain(raising, updateErr)
		}
	}
	return err
}

// raising is what the update after a requeue is for.
const raising = "raise the job's memory"

func (b *batch) update(field string) error {
	return slurm.Insist(func() error { return b.client.Update(b.job.Address, field) })
}

// signalSteps may deliver sig more than once, and late. The tasks allow for that.
func (b *batch) signalSteps(sig syscall.Signal) {
	if sig == lifecycle.Abort {
		_, _ = link.Listen(b.plan.Job.KillMark()) // held until we exit; without it a later step is not spared
	}
	steps := proctree.Steps(proctree.Read(proctree.Own()))
	b.await(func() lifecycle.Event {
		if len(steps) > 0 {
			b.complain("signal the job's steps", slurm.Insist(func() error { return b.client.SignalSteps(b.job.Address, sig) }))
		}
		return lifecycle.Relayed{Signal: sig}
	})
}

func (b *batch) runCommand() {
	cmd := exec.Command("/bin/sh", "-c", b.plan.CheckpointCommand) // the job's end stops it
	cmd.Env, cmd.Stdout, cmd.Stderr = b.env, os.Stdout, os.Stderr
	if err := cmd.Run(); err != nil {
		b.post(func() { b.emit(lifecycle.CommandFailed{Err: err}) })
	}
}

func (b *batch) complain(task string, err error) {
	if err != nil {
		b.write(record.Event{Kind: record.Noted, Text: "cannot " + task + ": " + strings.TrimSpace(err.Error())})
	}
}

func (b *batch) close() {
	b.workspace.raise(false)
	b.settle()
	if b.exit != nil {
		b.listener.stop()
		b.witness.stop()
		b.workspace.remove()
	}
}
