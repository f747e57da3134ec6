package submit

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"xbatch/internal/job"
	"xbatch/internal/linux"
	"xbatch/internal/plan"
	"xbatch/internal/slurm"
	"xbatch/internal/slurm/options"
	"xbatch/rewrite"
)

// ErrUnfit means that nothing was submitted, and that the user's own script may still be.
var ErrUnfit = errors.New("the generated script cannot be submitted")

// ErrRefused means that sbatch has said why it does not take the job.
var ErrRefused = errors.New("the job was refused")

const (
	timedOut = "sbatch: error: Batch job submission failed: Socket timed out on send/recv operation\n"
	tooLong  = "Pathname of a file, directory or other parameter too long"
	// A site's wrapper may run sbatch as another user, in a container or on another machine.
	unseen = "Unable to open file "
)

// Submission is a generated script on its way to sbatch.
type Submission struct {
	Sbatch slurm.Program
	Line   options.Line
	// Added are our own options, and Given has the user's too.
	Added, Given options.Flags
	Source       Source
	Generated    []byte
	Env          job.Env

	signals chan os.Signal
}

// Run submits the script, and returns how to end as sbatch would have.
func (s Submission) Run() (job.Status, error) {
	// We outlive sbatch, to clean up and to end as it did.
	s.signals = make(chan os.Signal, 8)
	for _, sig := range []os.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP} {
		if !signal.Ignored(sig) {
			signal.Notify(s.signals, sig)
		}
	}
	st, err := newStage(s.Source, s.Generated)
	if err != nil {
		return job.Status{}, fmt.Errorf("%w: no temporary directory takes it", ErrUnfit)
	}
	defer st.remove()
	for again := false; ; {
		status, held, err := s.runSbatch(st)
		switch {
		case err != nil || held == "":
			return status, err
		case strings.Contains(held, unseen) && st.dropAlias():
			continue
		case held != timedOut:
			return status, fmt.Errorf("%w: %s", ErrUnfit, strings.TrimSpace(held))
		}
		status, err = s.recoverJob(st)
		if !errors.Is(err, errAbsent) || again {
			if err != nil {
				fmt.Fprint(os.Stderr, timedOut)
			}
			return status, err
		}
		again = true
	}
}

// runSbatch relays what sbatch says, but holds back and returns a complaint that we can answer.
func (s Submission) runSbatch(st *stage) (status job.Status, held string, err error) {
	var pipe [2]int
	if err := unix.Pipe2(pipe[:], unix.O_CLOEXEC); err != nil {
		return status, "", err
	}
	defer unix.Close(pipe[0])
	files := []uintptr{0, 1, uintptr(pipe[1])}
	if merged() { // callers parse the last word, so the order must hold
		files[1] = files[2]
	}
	args := rewrite.Args(s.Line, s.Added, st.shown(st.path))
	pid, err := s.Sbatch.Start(args, s.Env.With(plan.SubmissionVariable+"="+st.id), files, false)
	unix.Close(pipe[1])
	if err != nil {
		return status, "", err
	}
	defer linux.Relay(pid, s.signals, 0)()
	held, refused := relay(childOutput{pipe[0], pid}, os.Stderr, st.shown(st.path))
	status = linux.Wait(pid)
	switch {
	case status.OK(): // a wrapper has dealt with it
		fmt.Fprint(os.Stderr, held)
		held = ""
	case held == "" && refused:
		return status, "", ErrRefused
	}
	return status, held, nil
}

func merged() bool {
	var out, errs unix.Stat_t
	return unix.Fstat(1, &out) == nil && unix.Fstat(2, &errs) == nil && out.Dev == errs.Dev && out.Ino == errs.Ino
}

// relay copies without waiting for whole lines, since a wrapper may prompt. sbatch writes each
// message in one piece.
func relay(from io.Reader, to io.Writer, path string) (held string, refused bool) {
	buffer := make([]byte, 16<<10)
	for {
		n, err := from.Read(buffer)
		for line := range strings.Lines(string(buffer[:n])) {
			if strings.Contains(line, ": error: ") {
				refused = !slurm.MeansAway(line)
			}
			if line == timedOut || strings.Contains(line, tooLong) || strings.Contains(line, unseen+path) {
				held = line
			} else {
				_, _ = io.WriteString(to, line) // the job does not depend on anyone reading this
			}
		}
		if err != nil {
			return held, refused
		}
	}
}

// childOutput reads a pipe until its writer has ended, though something that it started may
// hold the pipe open.
type childOutput struct{ fd, pid int }

func (c childOutput) Read(p []byte) (int, error) {
	for ended := false; ; {
		ready, err := unix.Poll([]unix.PollFd{{Fd: int32(c.fd), Events: unix.POLLIN}}, 200)
		if err == nil && ready > 0 {
			n, err := unix.Read(c.fd, p)
			if n > 0 {
				return n, nil
			}
			if !errors.Is(err, unix.EINTR) {
				return 0, io.EOF
			}
		}
		if ended {
			return 0, io.EOF
		}
		var info unix.Siginfo
		err = unix.Waitid(unix.P_PID, c.pid, &info, unix.WEXITED|unix.WNOHANG|unix.WNOWAIT, nil)
		ended = err != nil || info.Signo != 0
	}
}
