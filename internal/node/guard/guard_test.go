package guard

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"xbatch/internal/linux"
	"xbatch/internal/node/lifecycle"
	"xbatch/internal/node/lifecycle/action"
	"xbatch/internal/node/lifecycle/event"
	"xbatch/internal/node/wire"
	"xbatch/internal/plan"
	"xbatch/internal/record/news"
	"xbatch/internal/settings"
)

// faulty is a task's guard with a bug, which nothing outside could provoke.
type faulty struct {
	lifecycle.Machine
	loop *loop
	when string
}

func (f faulty) Step(now time.Time, e event.Event) []action.Action {
	switch e.(type) {
	case event.Started:
		if f.when == "before" {
			panic("a bug")
		}
	case event.Signalled:
		if f.when == "spawned" {
			f.loop.spawn(func() { panic("a bug") })
			return nil
		}
		if f.when == "unknown" {
			return []action.Action{action.RunCommand{}}
		}
		panic("a bug")
	}
	return f.Machine.Step(now, e)
}

// earlySignals reach a guard before its task exists.
var earlySignals = map[string]syscall.Signal{"early": syscall.SIGUSR1, "early-save": wire.Save}

func TestMain(m *testing.M) {
	if Invoked() {
		p := plan.Plan{Settings: settings.Default()}
		p.Site.SignalsAll = earlySignals[os.Args[2]] != 0
		t := &task{loop: newLoop(p, linux.Origin{}), argv: os.Args[3:]}
		machine := lifecycle.ForTask(p, lifecycle.Where{}, news.Memory{})
		if earlySignals[os.Args[2]] != 0 {
			linux.Send(os.Getpid(), earlySignals[os.Args[2]])
			linux.Exit(t.run(t, machine))
		}
		linux.Exit(t.run(t, faulty{machine, t.loop, os.Args[2]}))
	}
	m.Run()
}

// Under proctrack/linuxproc Slurm signals every process that there is. No lab can choose this moment.
func TestASignalBeforeTheTaskExistsReachesIt(t *testing.T) {
	cmd := exec.Command("/proc/self/exe")
	cmd.Args = []string{"xguard", "task", "early", "/bin/sleep", "60"}
	out, err := cmd.CombinedOutput()
	if err == nil || cmd.ProcessState.Sys().(syscall.WaitStatus).Signal() != syscall.SIGUSR1 {
		t.Errorf("%v, %s", err, out)
	}
}

func TestAnEarlyOrderIsKeptFromTheTask(t *testing.T) {
	cmd := exec.Command("/proc/self/exe")
	cmd.Args = []string{"xguard", "task", "early-save", "/bin/sleep", "0.2"}
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Errorf("%v, %s", err, out)
	}
}

func TestAPanicLeavesTheJobRunning(t *testing.T) {
	for _, when := range []string{"before", "during", "unknown", "spawned"} {
		cmd := exec.Command("/proc/self/exe")
		const script = `trap 'exit 7' USR2; trap : USR1; echo running >&2; while :; do /bin/sleep 0.05; done`
		cmd.Args = []string{"xguard", "task", when, "/bin/sh", "-c", script}
		log, err := cmd.StderrPipe()
		if err == nil {
			err = cmd.Start()
		}
		if err != nil {
			t.Fatal(err)
		}
		lines, running, failed := bufio.NewScanner(log), false, false
		for (!running || !failed) && lines.Scan() {
			failed = failed || strings.Contains(lines.Text(), "the job goes on without it: ")
			if lines.Text() == "running" {
				running = true
				linux.Send(cmd.Process.Pid, syscall.SIGUSR1)
			}
		}
		linux.Send(cmd.Process.Pid, syscall.SIGUSR2)
		rest, _ := io.ReadAll(log)
		err = cmd.Wait()
		if !failed || cmd.ProcessState.ExitCode() != 7 {
			t.Errorf("%s: %v, %s", when, err, rest)
		}
	}
}
