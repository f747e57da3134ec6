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

	"xbatch/internal/lifecycle"
	"xbatch/internal/link"
	"xbatch/internal/plan"
	"xbatch/internal/proc"
	"xbatch/internal/slurm"
)

// task is the guard around one task of a step.
type task struct {
	*supervisor
	state  lifecycle.Task
	argv   []string
	env    proc.Env // the task's
	node   link.Group
	saying sync.WaitGroup
	daemon *daemon // nil for an ordinary step
}

func runTask(argv []string, env proc.Env) proc.Status {
	origin, err := proc.Restore(env)
	packed := origin.Env.Get(plan.TaskVariable)
	origin.Env = origin.Env.Without(plan.TaskVariable, plan.LauncherVariable).WithoutPrefix(slurm.TrailPrefix)
	cwd, _ := syscall.Getwd() // without one, only PATH is left to search
	argv[0] = proc.Search(argv[0], cwd, append(filepath.SplitList(origin.Env.Get("PATH")), cwd)...)
	var p plan.Plan
	if err == nil {
		p, err = plan.Unpack(packed)
	}
	t := &task{argv: argv, env: taskEnv(origin.Env, p.Step)}
	if err == nil {
		t.supervisor, err = newSupervisor(p, origin)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "xbatch: the task runs without the guard:", err)
		return result(syscall.Exec(argv[0], argv, t.env))
	}

	if p.Supervised() { // a component of a heterogeneous job has an id of its own
		t.job.Address = p.Job.Address
	} else {
		t.openRecord(false)
	}
	where := lifecycle.Where{Node: t.env.Get("SLURMD_NODENAME"), First: t.env.Get("SLURM_LOCALID") == "0", Restarts: t.job.Restarts}
	t.node.Name = fmt.Sprintf("xbatch-%d/%s/%.40s", os.Getuid(), t.job.Address, where.Node)
	t.state = lifecycle.NewTask(p, where, t.memory())
	return t.run(t)
}

// taskEnv takes back what we changed for srun.
func taskEnv(env proc.Env, step plan.Step) proc.Env {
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
	return actions
}

func (t *task) signalled(sig syscall.Signal) lifecycle.Signalled {
	return lifecycle.Signalled{Signal: sig}
}

func (t *task) perform(action lifecycle.Action) {
	switch a := action.(type) {
	case lifecycle.Launch:
		t.launch()
	case lifecycle.Say:
		t.say(a)
	case lifecycle.Ask:
		t.await(t.ask)
	case lifecycle.Report:
		t.await(func() lifecycle.Event { return t.report(a.Signal) })
	case lifecycle.Probe:
		t.await(func() lifecycle.Event { return lifecycle.Probed{Err: t.probe()} })
	case lifecycle.Release:
		t.daemon.release(a.Status)
	}
}

func (t *task) launch() {
	files, err := []uintptr{0, 1, 2}, error(nil)
	if t.plan.Step.Token != "" && t.daemon == nil {
		t.daemon = newDaemon(t)
		defer t.daemon.closeEnds()
		files, err = t.daemon.open()
	}
	if err == nil {
		err = t.start(t.argv[0], t.argv, t.env, files)
	}
	if err != nil {
		t.failToStart(t.argv[0], err)
	}
}

// topic keeps apart what each step must do for itself.
func (t *task) topic(name string) string { return t.env.Get("SLURM_STEP_ID") + "/" + name }

func (t *task) say(a lifecycle.Say) {
	t.saying.Add(1)
	t.beside(func() {
		defer t.saying.Done()
		if a.Topic == "" {
			t.write(a.Event)
			return
		}
		t.node.Share(t.topic(a.Topic), ioPatience, func() string {
			t.write(a.Event)
			return ""
		})
	})
}

// ask makes one request for all tasks of the job on this node.
func (t *task) ask() lifecycle.Event {
	answer := t.node.Share("status", 2*slurm.Patience, func() string {
		answer, _ := t.client.Query(t.job.Address) // no answer does not parse
		// A heterogeneous job has many rows, and a message has a size.
		return answer[:min(len(answer), 8000)]
	})
	status, err := slurm.ParseStatus(strings.TrimSpace(answer))
	return lifecycle.Answered{Status: status, Err: err}
}

// report makes one report for all tasks of the step on this node.
func (t *task) report(sig syscall.Signal) lifecycle.Reported {
	result := t.node.Share(t.topic("report-"+strconv.Itoa(int(sig))), 2*slurm.Insistence, func() string { return strconv.FormatBool(t.tell(sig)) })
	return lifecycle.Reported{Signal: sig, Lost: result != "true"}
}

// tell reports whether sig is on its way to the batch guard, directly if that is on this node.
func (t *task) tell(sig syscall.Signal) bool {
	if t.plan.Supervised() && t.env.Get("SLURMD_NODENAME") == t.plan.Job.Node {
		if _, err := link.Call(t.plan.Job.Socket, 5*time.Second, link.Signal, strconv.Itoa(int(sig))); err == nil {
			return true
		}
	}
	if t.plan.Supervised() && slurm.Insist(func() error { return t.client.SignalBatch(t.job.Address, sig) }) == nil {
		return true
	}
	if sig == lifecycle.StepOOM { // this step at least must end, and nothing is left to try after it
		_ = slurm.Insist(func() error {
			return t.client.SignalSteps(t.job.Address+"."+t.env.Get("SLURM_STEP_ID"), lifecycle.Abort)
		})
	}
	return false
}

func (t *task) settle() {}

func (t *task) close() {
	if t.daemon != nil {
		t.daemon.drain()
	}
	t.within(func() {
		t.saying.Wait()
		t.node.Wait()
	})
}
