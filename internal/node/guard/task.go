package guard

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"xbatch/internal/job"
	"xbatch/internal/linux"
	"xbatch/internal/node/daemon"
	"xbatch/internal/node/gate"
	"xbatch/internal/node/ipc"
	"xbatch/internal/node/lifecycle"
	"xbatch/internal/node/oom"
	"xbatch/internal/node/wire"
	"xbatch/internal/plan"
	"xbatch/internal/record"
	"xbatch/internal/slurm"
	"xbatch/internal/ui"
)

// task is the guard around one task of a step.
type task struct {
	*loop
	state  lifecycle.Task
	argv   []string
	env    job.Env // the task's
	node   ipc.Group
	saying sync.WaitGroup
	// questions counts those that this task has put to the controller.
	questions int
	daemon    *daemon.Streams // nil for an ordinary step
}

func runTask(argv []string, env job.Env) job.Status {
	origin, err := linux.Restore(env)
	packed := origin.Env.Get(plan.TaskVariable)
	origin.Env = origin.Env.Without(plan.TaskVariable, plan.LauncherVariable).WithoutPrefix(slurm.TrailPrefix)
	cwd, _ := syscall.Getwd() // without one, only PATH is left to search
	argv[0] = linux.Search(argv[0], cwd, append(filepath.SplitList(origin.Env.Get("PATH")), cwd)...)
	var p plan.Plan
	if err == nil {
		p, err = plan.Unpack(packed)
	}
	t := &task{argv: argv, env: taskEnv(origin.Env, p.Step)}
	if err != nil {
		fmt.Fprintln(os.Stderr, "xbatch: the task runs without the guard:", err)
		return result(syscall.Exec(argv[0], argv, t.env))
	}

	t.loop = newLoop(p, origin)
	if gate.Serves(argv[0], gate.LaunchersIn(p.Launchers)) {
		t.openGate()
	}
	if p.Supervised() { // a component of a heterogeneous job has an id of its own
		t.job.Address = p.Job.Address
	}
	t.journal.open(p, t.job.Address, t.env)
	t.journal.stamp.Task = &record.Task{Step: t.env.Get("SLURM_STEP_ID"), Node: t.env.Get("SLURMD_NODENAME"), Rank: t.number("SLURM_PROCID")}
	where := lifecycle.Where{Node: t.env.Get("SLURMD_NODENAME"), Rank: t.number("SLURM_PROCID"), First: t.env.Get("SLURM_LOCALID") == "0"}
	t.node.Name = fmt.Sprintf("xbatch-%d/%s/%.40s", os.Getuid(), t.job.Address, where.Node)
	if p.Summary && p.Supervised() && where.First && where.Node != p.Job.Node {
		t.meter.start()
	}
	t.state = lifecycle.NewTask(p, where, t.memory())
	return t.run(t)
}

// taskEnv takes back what we changed for srun.
func taskEnv(env job.Env, step plan.Step) job.Env {
	if library, given := env.Lookup(plan.PreloadVariable); given {
		env = env.Without(plan.PreloadVariable).With("LD_PRELOAD=" + library)
	}
	if step.OurExitCode {
		env = env.Without("SLURM_EXIT_ERROR")
	}
	if step.OurName && step.JobName != "" {
		env = env.With("SLURM_JOB_NAME=" + step.JobName)
	}
	return env
}

func (t *task) step(e lifecycle.Event) (actions []lifecycle.Action) {
	t.state, actions = t.state.Step(time.Now(), e)
	t.raiseGate(t.state.GateRaised())
	return actions
}

func (t *task) verdict(lifecycle.Asker) lifecycle.Verdict { return t.state.Verdict() }

func (t *task) stance() oom.Stance { return t.state.Stance() }

func (t *task) signalled(sig syscall.Signal) lifecycle.Signalled {
	return lifecycle.Signalled{Signal: sig}
}

func (t *task) perform(action lifecycle.Action) {
	switch a := action.(type) {
	case lifecycle.Launch:
		t.launch()
	case lifecycle.Say:
		t.say(a)
	case lifecycle.Note:
		t.journal.offer(a.Event)
	case lifecycle.Ask:
		t.questions++
		number := t.questions
		t.await(func() lifecycle.Event { return t.ask(number) })
	case lifecycle.Report:
		t.await(func() lifecycle.Event { return t.report(a) })
	case lifecycle.Probe:
		t.await(func() lifecycle.Event { return lifecycle.Probed{Err: daemon.Probe(t.plan.Settings, t.env)} })
	case lifecycle.Release:
		t.daemon.Release(a.Status)
	default:
		panic(unknownAction(a))
	}
}

func (t *task) launch() {
	files, err := []uintptr{0, 1, 2}, error(nil)
	if t.plan.Step.Token != "" && t.daemon == nil {
		t.daemon = daemon.NewStreams(t.plan.Step, t.env, t.spawn)
		t.child.Daemon, t.journal.print = true, t.daemon.Log
		defer t.daemon.CloseEnds()
		files, err = t.daemon.Open(func() { t.post(func() { t.emit(lifecycle.Dismissed{}) }) })
	}
	if err == nil {
		err = t.start(t.argv[0], t.argv, t.env, files)
	}
	if err != nil {
		t.failToStart(t.argv[0], err)
	} else if t.plan.Site.SignalsAll {
		t.catchUp()
	}
}

// catchUp gives the new task the signals that Slurm has sent to every process before it was one.
func (t *task) catchUp() {
	for _, sig := range t.caught.Drain() {
		if !job.IsOwn(sig) {
			linux.Send(t.child.PID, sig)
		}
		t.emit(t.signalled(sig))
	}
}

// topic keeps apart what each step must do for itself.
func (t *task) topic(name string) string { return t.env.Get("SLURM_STEP_ID") + "/" + name }

// number reads one of the variables that Slurm gives every task.
func (t *task) number(variable string) int {
	n, _ := strconv.Atoi(t.env.Get(variable))
	return n
}

// recordingNodes is how many nodes of a step record what all of them say. The record is one file.
const recordingNodes = 4

func (t *task) say(a lifecycle.Say) {
	write := func() string {
		if a.Event.Kind == record.OutOfMemory || a.Topic == "" || t.number("SLURM_NODEID") < recordingNodes {
			t.journal.write(a.Event)
		} else {
			t.journal.say(ui.OneLine(a.Event.Text))
		}
		return ""
	}
	t.saying.Add(1)
	t.spawn(func() {
		defer t.saying.Done()
		if a.Topic == "" {
			write()
		} else {
			ipc.Share(&t.node, t.topic(a.Topic), ioTimeout, write)
		}
	})
}

// ask makes one request for all tasks of the job on this node. They get the same signals, so they
// ask alike. The number keeps the answer about one TERM from serving for the next.
func (t *task) ask(number int) lifecycle.Event {
	answer := ipc.Share(&t.node, "status-"+strconv.Itoa(number), 2*job.AskTimeout, func() string {
		answer, _ := t.client.Query(t.job.Address) // no answer does not parse
		// A heterogeneous job has many rows, and a message has a size.
		return answer[:min(len(answer), 8000)]
	})
	status, err := slurm.ParseStatus(strings.TrimSpace(answer))
	return lifecycle.Answered{Info: status, Err: err}
}

// report makes one report for all tasks of the step on this node.
func (t *task) report(a lifecycle.Report) lifecycle.Reported {
	if a.Signal == wire.StepFailed { // the batch guard will look in the record
		t.journal.flush()
	}
	topic := t.topic(fmt.Sprint("report-", int(a.Signal)))
	told := ipc.Share(&t.node, topic, 4*slurm.RetryTime, func() bool {
		told := t.tell(a.Signal)
		if !told || a.EndsStep {
			t.endStep(a)
		}
		return told
	})
	return lifecycle.Reported{Signal: a.Signal, Lost: !told}
}

// tell reports whether sig is on its way to the batch guard, directly if that is on this node.
func (t *task) tell(sig syscall.Signal) bool {
	if !t.plan.Supervised() {
		return false
	}
	if t.env.Get("SLURMD_NODENAME") == t.plan.Job.Node && ipc.Send(t.plan.Job.Socket, wire.Message{Signal: sig}) == nil {
		return true
	}
	return slurm.Retry(func() error { return t.client.SignalBatch(t.job.Address, sig) }) == nil
}

// endStep ends this task's step on every node, if the report is one that does. Nothing is left to try after it.
func (t *task) endStep(a lifecycle.Report) {
	step := t.job.Address + "." + t.env.Get("SLURM_STEP_ID")
	switch {
	case a.EndsStep || a.Signal == wire.StepOOM:
		_ = t.orderSteps(step, wire.Abort)
	case a.Signal == wire.StepFailed:
		time.Sleep(time.Second) // Halt would kill a launcher that is still starting, whose status would hide ours
		_ = t.orderSteps(step, wire.Quit)
	}
}

func (t *task) conclude() { t.reportOutputs(true) }

func (t *task) look() {}

func (t *task) close() {
	if t.plan.Summary && t.plan.Supervised() {
		t.reportUsage()
	}
	if t.daemon != nil {
		t.daemon.Drain()
	}
	briefly(func() {
		t.saying.Wait()
		t.node.Wait()
	})
}
