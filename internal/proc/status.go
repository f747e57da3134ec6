// Package proc starts, imitates and ends processes exactly as a shell or Slurm would have.
package proc

import (
	"fmt"
	"os"
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"
)

// Status is how a process ended: with Code, or by Signal.
type Status struct {
	Code   int
	Signal syscall.Signal
}

// StatusOf decodes what wait gave.
func StatusOf(w syscall.WaitStatus) Status {
	if w.Signaled() {
		return Status{Signal: w.Signal()}
	}
	return Status{Code: w.ExitStatus()}
}

// OK reports success.
func (s Status) OK() bool { return s == Status{} }

// Number is the status as a shell gives it.
func (s Status) Number() int {
	if s.Signal != 0 {
		return 128 + int(s.Signal)
	}
	return s.Code
}

func (s Status) String() string {
	if s.Signal != 0 {
		return fmt.Sprintf("signal %d (%v)", int(s.Signal), s.Signal)
	}
	return fmt.Sprintf("status %d", s.Code)
}

// Exit ends this process in the same way.
func (s Status) Exit() {
	if s.Signal != 0 {
		// Go would turn the signal into a stack dump, and our core would replace the program's.
		// Whatever fails here, the status below still tells the signal.
		runtime.LockOSThread()
		_ = unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0)
		new(action).take(s.Signal)
		_ = unix.PthreadSigmask(unix.SIG_SETMASK, new(unix.Sigset_t), nil)
		_ = unix.Tgkill(os.Getpid(), unix.Gettid(), s.Signal)
	}
	os.Exit(s.Number())
}
