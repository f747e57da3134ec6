package linux

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"time"

	"xbatch/internal/bounded"
	"xbatch/internal/job"
)

// Failure is the end of a command with anything but 0.
type Failure struct{ job.Status }

func (f Failure) Error() string { return "has ended with " + f.String() }

// Command is one that a setting gives, such as health-command.
type Command struct {
	Argv []string
	Env  job.Env
	// Limit is when it is killed. Run waits no longer, even if that has no effect.
	Limit time.Duration
	// InJob makes it print to our own streams and stay in our process group, so that it ends with the job.
	InJob bool
	// Input is what it reads.
	Input []byte
	// Started is given its pid, if it is set.
	Started func(pid int)
}

// Shell returns the Argv that runs a line of the user's.
func Shell(line string) []string { return []string{"/bin/sh", "-c", line} }

// Run returns the last lines that the command has printed, unless it is InJob.
func (c Command) Run() ([]string, error) {
	output := new(tail)
	cmd := exec.Command(c.Argv[0], c.Argv[1:]...)
	cmd.Env = c.Env
	cmd.Stdout, cmd.Stderr = output, output
	if c.Input != nil {
		cmd.Stdin = bytes.NewReader(c.Input)
	}
	if c.InJob {
		cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: !c.InJob}
	cmd.WaitDelay = time.Second // a daemon may keep the pipe open
	if err := cmd.Start(); err != nil {
		return nil, fmt.Errorf("cannot be started: %w", err)
	}
	if c.Started != nil {
		c.Started(cmd.Process.Pid)
	}
	_, inTime := bounded.Call(c.Limit, cmd.Wait)
	if !inTime {
		c.kill(cmd.Process.Pid)
		return output.lines(), errors.New("has not ended in time")
	}
	status := StatusOf(cmd.ProcessState.Sys().(syscall.WaitStatus))
	if !status.OK() {
		return output.lines(), Failure{status}
	}
	return output.lines(), nil
}

func (c Command) kill(pid int) {
	if c.InJob {
		Send(pid, syscall.SIGKILL)
	} else {
		Send(-pid, syscall.SIGKILL)
	}
}

// tail keeps the end of what is written to it.
type tail struct {
	mutex sync.Mutex
	text  []byte
}

func (t *tail) Write(p []byte) (int, error) {
	const most = 8 << 10
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.text = append(t.text, p...)
	t.text = t.text[max(len(t.text)-most, 0):]
	return len(p), nil
}

func (t *tail) lines() []string {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	return strings.FieldsFunc(string(t.text), func(r rune) bool { return r == '\n' })
}
