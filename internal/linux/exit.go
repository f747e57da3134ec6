// Package linux starts, imitates and ends processes exactly as a shell or Slurm would have.
package linux

import (
	"os"
	"runtime"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"

	"xbatch/internal/job"
)

// StatusOf decodes what wait gave.
func StatusOf(w syscall.WaitStatus) job.Status {
	if w.Signaled() {
		return job.Status{Signal: w.Signal()}
	}
	return job.Status{Code: w.ExitStatus()}
}

// Exit ends this process in the way that s says.
func Exit(s job.Status) {
	if s.Signal != 0 {
		// Go would turn the signal into a stack dump, and our core would replace the program's.
		// Whatever fails here, the status below still tells the signal.
		runtime.LockOSThread()
		_ = unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0)
		var byDefault [4]uint64 // the kernel's struct sigaction
		_, _, _ = unix.RawSyscall6(unix.SYS_RT_SIGACTION,
			uintptr(s.Signal), uintptr(unsafe.Pointer(&byDefault)), 0, 8, 0, 0)
		_ = unix.PthreadSigmask(unix.SIG_SETMASK, new(unix.Sigset_t), nil)
		_ = unix.Tgkill(os.Getpid(), unix.Gettid(), s.Signal)
	}
	os.Exit(s.Number())
}
