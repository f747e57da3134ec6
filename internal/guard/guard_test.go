package guard

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"xbatch/internal/lifecycle"
	"xbatch/internal/plan"
	"xbatch/internal/proc"
	"xbatch/internal/settings"
)

// faulty is a task's guard with a bug, which nothing outside could provoke.
type faulty struct {
	*task
	when string
}

func (f faulty) step(e lifecycle.Event) []lifecycle.Action {
	switch e.(type) {
	case lifecycle.Started:
		if f.when == "before" {
			panic("a bug")
		}
	case lifecycle.Signalled:
		if f.when == "beside" {
			f.beside(func() { panic("a bug") })
			return nil
		}
		panic("a bug")
	}
	return f.task.step(e)
}

func TestMain(m *testing.M) {
	if Invoked() {
		p := plan.Plan{Settings: settings.Default()}
		s, err := newSupervisor(p, proc.Origin{})
		if err != nil {
			result(err).Exit()
		}
		t := &task{supervisor: s, argv: os.Args[3:], state: lifecycle.NewTask(p, lifecycle.Where{}, lifecycle.Memory{})}
		t.run(faulty{t, os.Args[2]}).Exit()
	}
	m.Run()
}

func TestAPanicLeavesTheJobRunning(t *testing.T) {
	for _, when := range []string{"before", "during", "beside"} {
		cmd := exec.Command("/proc/self/exe")
		cmd.Args = []string{"xguard", "task", when, "/bin/sh", "-c", `trap 'exit 7' USR2; trap : USR1; echo running >&2; while :; do /bin/sleep 0.05; done`}
		log, err := cmd.StderrPipe()
		if err == nil {
			err = cmd.Start()
		}
		if err != nil {
			t.Fatal(err)
		}
		lines, running, failed := bufio.NewScanner(log), false, false
		for (!running || !failed) && lines.Scan() {
			failed = failed || strings.HasSuffix(lines.Text(), "the job goes on without it: a bug")
			if lines.Text() == "running" {
				running = true
				proc.Send(cmd.Process.Pid, syscall.SIGUSR1)
			}
		}
		proc.Send(cmd.Process.Pid, syscall.SIGUSR2)
		rest, _ := io.ReadAll(log)
		if err := cmd.Wait(); !failed || cmd.ProcessState.ExitCode() != 7 {
			t.Errorf("%s: %v, %s", when, err, rest)
		}
	}
}

func TestLocate(t *testing.T) {
	const script = "#!/bin/bash\necho one\n  ./hog | tee log\necho two\n( ./hog )\necho three\n"
	for _, c := range []struct {
		last, next int
		command    string
		want       lifecycle.Place
	}{
		{3, 4, "tee log", lifecycle.Place{Line: 3, Text: "./hog | tee log", Killed: true}},
		{4, 6, "echo two", lifecycle.Place{Line: 5, Text: "( ./hog )"}},
		{2, 3, "./sourced", lifecycle.Place{Text: "./sourced", Killed: true}},
	} {
		if got := locate(script, c.last, c.next, c.command, true); got != c.want {
			t.Errorf("%+v: got %+v", c, got)
		}
	}
}
