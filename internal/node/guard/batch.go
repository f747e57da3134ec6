package guard

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"runtime/debug"
	"strconv"
	"sync"
	"syscall"
	"time"

	"xbatch/internal/bounded"
	"xbatch/internal/job"
	"xbatch/internal/linux"
	"xbatch/internal/node/ask"
	"xbatch/internal/node/ipc"
	"xbatch/internal/node/lifecycle"
	"xbatch/internal/node/lifecycle/action"
	"xbatch/internal/node/lifecycle/event"
	"xbatch/internal/node/progress"
	"xbatch/internal/node/wire"
	"xbatch/internal/plan"
	"xbatch/internal/record"
	"xbatch/internal/slurm"
	"xbatch/rewrite"
	"xbatch/templates"
)

// batch is the guard around a job's script.
type batch struct {
	*loop
	thisAttempt
	state     lifecycle.Batch
	args      []string
	env       job.Env // the script's
	workspace *workspace
	nodes     nodes
	witness   witness
	replacing bool // the witness
	listener  *listener
	pulse     *pulse
	hooks     hooks
	commands  commands
	ending    ending
	concluded bool

	log logHistory
	// ranScript and unrecorded are for the preparation of the next attempt in this allocation.
	ranScript  bool
	unrecorded []record.Event
	// reply is the answer to the message at hand.
	reply wire.Reply
	// visits are those whose srun has yet to end, and calls what must be done before the guard exits.
	visits, calls sync.WaitGroup
}

// thisAttempt is what the batch guard forgets at a restart in place.
type thisAttempt struct {
	steps steps
	files *progress.Files
	// found is the log and progress-files as it has found them, and foundErrors the size of standard error.
	found       record.Work
	foundErrors int64
	// stopFiles tell of those that tasks and visits have made.
	stopFiles []record.Event
	// silent are the nodes for which its stop does not wait.
	silent []string
	// killSocket is held once its steps have been told to end.
	killSocket *ipc.Listener
}

func newThisAttempt() thisAttempt {
	return thisAttempt{steps: steps{launchers: map[int]string{}}}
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
	return b.run(b, b.state)
}

func newBatch(generated string, args []string, origin linux.Origin) (b *batch, err error) {
	defer func() {
		fault := recover()
		if fault != nil {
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
	bind(&p, origin.Env)
	origin.Env = origin.Env.Without(plan.SubmissionVariable)
	socket, err := ipc.Listen(p.Job.Socket)
	if err != nil {
		return nil, fmt.Errorf("it cannot open a local socket: %w", err)
	}
	b = &batch{loop: newLoop(p, origin), thisAttempt: newThisAttempt(), args: args}
	b.scriptPath = generated
	roster, err := b.findNodes()
	if err != nil {
		return nil, fmt.Errorf("it cannot tell the job's nodes: %w", err)
	}
	b.openGate()
	b.workspace, err = newWorkspace(generated, script, b.preamble(script), origin)
	if err != nil {
		return nil, err
	}
	b.workspace.keepsText = p.Restarts()
	b.journal.open(p, b.job.Address, origin.Env)
	past := recall(p, &b.journal, b.job.Restarts)
	b.setEnv(action.Renew{Past: past, Working: roster.Working})
	b.state = lifecycle.ForBatch(p, past, b.memory(), roster)
	b.addHooks()
	b.spawn(func() { b.serve(socket) })
	if len(text) > 256<<10 {
		time.AfterFunc(time.Second, debug.FreeOSMemory)
	}
	return b, nil
}

// bind adds to a plan what only the running job knows.
func bind(p *plan.Plan, env job.Env) {
	id := job.In(env)
	p.Job.ID, p.Job.Address = id.ID, id.Address
	p.Job.Submission = env.Get(plan.SubmissionVariable)
	p.Job.Node, p.Job.Socket = env.Get("SLURMD_NODENAME"), ipc.NewName()
	if p.ReportTo != "" {
		p.Job.ReportName = fmt.Sprintf("%016x", rand.Uint64())
	}
	p.Site = slurm.ReadSite(env, p.Install.SlurmDir)
}

// recall reads what earlier attempts have recorded, and clears up after them.
func recall(p plan.Plan, j *journal, restarts int) record.Past {
	if restarts == 0 {
		past := record.Recall(nil, 0)
		beginLog(p, j, past)
		return past
	}
	events := j.read()
	bounded.Run(ioTimeout, func() { ask.RemoveLeft(events) })
	past := record.Recall(events, restarts)
	j.number.Store(int64(past.Attempt))
	beginLog(p, j, past)
	if !past.Finished {
		moveAside(j, events, past.Attempt-1)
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
	if past.InPlace > 0 { // scripts go by it to resume, and steps to number their events
		env = env.With("SLURM_RESTART_COUNT=" + strconv.Itoa(past.Attempt-1))
	}
	p.Job.ComesBack = p.Acts() && p.Returns()
	p.Job.KilledBefore = past.Killed || past.LastCause == record.Unknown
	env = env.With(job.ArrayVariables(p.Job.WholeArray)...)
	// The rest is no task's concern.
	p.Script, p.Job.CommandLine, p.Job.WholeArray = plan.Script{CopiesFromScratch: p.Script.CopiesFromScratch}, "", ""
	return env.With(
		plan.JobVariable+"="+p.Pack(),
		plan.SlurmDirVariable+"="+p.Install.SlurmDir,
		plan.AttemptVariable+"="+strconv.Itoa(past.Attempt),
	)
}

func (b *batch) signalled(sig syscall.Signal) event.Signalled {
	everyone := b.witness.saw(sig)
	if everyone {
		b.replaceWitness()
	}
	return event.Signalled{Signal: sig, Everyone: everyone}
}

func (b *batch) launch(listen bool) {
	if b.plan.FollowsProgress() {
		b.findWork()
	}
	if listen && b.listener == nil {
		b.listener = startListener(b)
	}
	b.ranScript = true
	if b.workspace.isUsed {
		fresh, err := b.workspace.again()
		if err != nil {
			b.failToStart(scriptName, err)
			return
		}
		b.workspace = fresh
	}
	w, env := b.workspace, b.env
	script := w.enter()
	b.spawn(w.leave)
	path, ok := env.Lookup("PATH")
	if ok && !w.hasPreamble {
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
	if b.log == nil {
		b.followLog()
	}
	b.log = append(b.log[:0], b.sampleNow())
}

// removeStopFiles sees to those of tasks that were killed in their save, too.
func (b *batch) removeStopFiles() {
	b.removeOwnStopFiles()
	if b.hasDelivered() {
		told := b.stopFiles
		bounded.Run(ioTimeout, func() { ask.RemoveLeft(told) })
		events := b.journal.read()
		bounded.Run(ioTimeout, func() { ask.RemoveLeft(events) })
	}
}

func (b *batch) conclude() {
	b.removeStopFiles()
	b.ending.status = *cmp.Or(b.exit, &job.Status{Signal: syscall.SIGKILL}) // Slurm's is about to come
	b.ending.isRequeued = b.state.IsRequeued()
	unrecorded := b.reportOutputs(!b.ending.isSuccess(b.job.Restarts))
	if !b.concluded {
		b.concluded = true
		for _, hook := range b.hooks.atExit {
			hook.atExit(b.ending)
		}
	}
	if b.state.IsRequeued() {
		// The next attempt would not know of them.
		bounded.Run(ioTimeout, func() { moveAside(&b.journal, unrecorded, b.journal.attempt()) })
		b.journal.flush()
		b.keepLog()
	}
}

func (b *batch) close() {
	b.commands.kill()
	b.calls.Wait()
	b.hooks.settle(slurm.RetryTime)
	b.hooks.notify.settle()
	if b.hasDelivered() { // a visit may have stop files to remove
		bounded.Run(ioTimeout, b.visits.Wait)
	}
	b.listener.stop()
	b.pulse.stop()
	b.witness.stop()
	b.workspace.remove()
}
