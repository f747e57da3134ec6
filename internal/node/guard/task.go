package guard

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"syscall"
	"time"

	"xbatch/internal/bounded"
	"xbatch/internal/job"
	"xbatch/internal/linux"
	"xbatch/internal/node/daemon"
	"xbatch/internal/node/gate"
	"xbatch/internal/node/ipc"
	"xbatch/internal/node/lifecycle"
	"xbatch/internal/node/lifecycle/action"
	"xbatch/internal/node/lifecycle/event"
	"xbatch/internal/node/wire"
	"xbatch/internal/plan"
	"xbatch/internal/record"
	"xbatch/internal/record/news"
	"xbatch/internal/slurm"
)

// stopFileDelay is the head start of the tasks that can tell the batch guard of a stop file directly.
const stopFileDelay = 300 * time.Millisecond

// task is the guard around one task of a step.
type task struct {
	*loop
	argv   []string
	env    job.Env // the task's
	node   ipc.Group
	saying sync.WaitGroup
	// queries counts those that this task has put to the controller.
	queries int
	daemon  *daemon.Streams // nil for an ordinary step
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
	where := lifecycle.Where{Node: t.env.Get("SLURMD_NODENAME"), Rank: t.number("SLURM_PROCID")}
	where.First = t.env.Get("SLURM_LOCALID") == "0"
	t.journal.stamp.Task = &record.Task{Step: t.env.Get("SLURM_STEP_ID"), Node: where.Node, Rank: where.Rank}
	t.journal.stamp.Task.Try = p.Step.Try
	t.node.Name = fmt.Sprintf("xbatch-%d/%s/%.40s", os.Getuid(), t.job.Address, where.Node)
	t.courier.Tell = t.tellOfStopFile
	if p.Supervised() && !t.isBesideBatch() {
		t.courier.Delay = stopFileDelay
		if p.Summary && where.First {
			t.meter.start()
		}
	}
	return t.run(t, lifecycle.ForTask(p, where, t.memory()))
}

// isBesideBatch reports whether the task can reach a batch guard through its socket.
func (t *task) isBesideBatch() bool {
	return t.plan.Supervised() && t.env.Get("SLURMD_NODENAME") == t.plan.Job.Node
}

// tellOfStopFile lets the batch guard remove the file if this task is killed, even without a record.
func (t *task) tellOfStopFile(n news.News) {
	t.loop.tellOfStopFile(n)
	made, ok := n.(news.StopFileMade)
	if ok && t.isBesideBatch() {
		_ = ipc.Send(t.plan.Job.Socket, wire.Message{StopFile: &made.File}) // the job may have ended
	}
}

// taskEnv takes back what we changed for srun.
func taskEnv(env job.Env, step plan.Step) job.Env {
	library, given := env.Lookup(plan.PreloadVariable)
	if given {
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

func (t *task) signalled(sig syscall.Signal) event.Signalled {
	return event.Signalled{Signal: sig}
}

func (t *task) perform(a action.Action) {
	switch a := a.(type) {
	case action.Launch:
		t.launch()
	case action.Say:
		t.say(a)
	case action.Note:
		t.journal.offer(a.News)
	case action.Query:
		t.queries++
		topic, since := "status-"+strconv.Itoa(t.queries), time.Now()
		t.await(func() event.Event { return t.query(topic, since) })
	case action.Report:
		t.await(func() event.Event { return t.report(a) })
	case action.Excuse:
		if t.isBesideBatch() { // otherwise its srun has to tell
			step := wire.Step{Outcome: wire.Interrupted, Signal: a.Signal}
			_ = ipc.Send(t.plan.Job.Socket, wire.Message{Step: &step}) // the job may have ended
		}
	case action.Probe:
		t.await(func() event.Event { return event.Probed{Err: daemon.Probe(t.plan.Settings, t.env)} })
	case action.Release:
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
		files, err = t.daemon.Open(func() { t.post(func() { t.emit(event.Dismissed{}) }) })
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

func (t *task) say(a action.Say) {
	_, isKill := a.News.(news.OutOfMemory)
	_, isFailure := a.News.(news.TaskFailed)
	records := isKill || a.Topic == "" || t.number("SLURM_NODEID") < recordingNodes
	if isFailure && t.plan.Step.Try != "" { // its srun must find it there, whatever the node
		t.journal.offer(a.News)
		records = false
	}
	write := func() string {
		if records {
			t.journal.write(a.News)
		} else {
			t.journal.say(a.News)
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

// sharedAnswer is the controller's, as one task passes it to the others of its node.
type sharedAnswer struct {
	Info    *job.Info // nil if there was none
	Step    string
	Queried time.Time
}

// query makes one request for all tasks of the job on this node, where that can serve them. Those of a
// step get the same signals, so the topic keeps the answer about one TERM from serving for the next.
// Another step's answer must be final, or newer than what has raised the question.
func (t *task) query(topic string, since time.Time) event.Answered {
	step := t.env.Get("SLURM_STEP_ID")
	request := func() sharedAnswer {
		answer := sharedAnswer{Step: step, Queried: time.Now()}
		info, err := t.client.Status(t.job.Address)
		if err == nil {
			answer.Info = &info
		}
		return answer
	}
	answer := ipc.Share(&t.node, topic, 2*job.QueryTimeout, request)
	if answer.Step != step && answer.Info != nil && answer.Info.Running && answer.Queried.Before(since) {
		answer = ipc.Share(&t.node, t.topic(topic), 2*job.QueryTimeout, request)
	}
	if answer.Info == nil {
		return event.Answered{Err: job.ErrAway}
	}
	return event.Answered{Info: *answer.Info}
}

// report makes one report for all tasks of the step on this node.
func (t *task) report(a action.Report) event.Reported {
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
	return event.Reported{Signal: a.Signal, Lost: !told}
}

// tell reports whether sig is on its way to the batch guard, directly if that is on this node.
func (t *task) tell(sig syscall.Signal) bool {
	if !t.plan.Supervised() || sig == wire.StepFailed && t.isLeftToSrun() {
		return false
	}
	if t.isBesideBatch() && ipc.Send(t.plan.Job.Socket, wire.Message{Signal: sig}) == nil {
		return true
	}
	return slurm.Retry(func() error { return t.client.SignalBatch(t.job.Address, sig) }) == nil
}

// isLeftToSrun reports whether this task's failure is one that its srun will find, and run the step again for.
func (t *task) isLeftToSrun() bool {
	if t.plan.Step.Try == "" {
		return false
	}
	_, isRecorded := record.FailureOfTry(t.journal.read(), t.plan.Step.Try)
	return isRecorded
}

// endStep ends this task's step on every node, if the report is one that does. Nothing is left to try after it.
func (t *task) endStep(a action.Report) {
	step := t.job.Address + "." + t.env.Get("SLURM_STEP_ID")
	mayRun := func() bool { return true }
	switch {
	case a.EndsStep || a.Signal == wire.StepOOM:
		_, _ = t.orderSteps(step, wire.Abort, mayRun)
	case a.Signal == wire.StepFailed:
		time.Sleep(time.Second) // Quit would kill a launcher that is still starting, whose status would hide ours
		_, _ = t.orderSteps(step, wire.Quit, mayRun)
	}
}

func (t *task) conclude() {
	t.removeOwnStopFiles()
	t.reportOutputs(true)
}

func (t *task) heardAtGate(*gate.Question) {}

func (t *task) poll() {}

func (t *task) close() {
	if t.plan.Summary && t.plan.Supervised() {
		t.reportUsage()
	}
	if t.daemon != nil {
		t.daemon.Drain()
	}
	bounded.Run(ioTimeout, func() {
		t.saying.Wait()
		t.node.Wait()
	})
}
