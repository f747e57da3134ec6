package guard

import (
	"runtime"
	"strconv"
	"syscall"

	"xbatch/internal/job"
	"xbatch/internal/linux"

	"golang.org/x/sys/unix"
)

// witness is an idle process in the guard's group that blocks every signal. The script has a
// group of its own, and `scancel --full` signals ours. Only a signal that the witness also has
// pending was meant for the whole group.
type witness struct{ pid, pipe int }

func (w witness) saw(sig syscall.Signal) bool {
	if w.pid == 0 {
		return false
	}
	status, _ := linux.ReadKernel("/proc/" + strconv.Itoa(w.pid) + "/status") // if it is gone, it saw nothing
	return job.ParseSignalSet(string(status), "ShdPnd").Has(sig)
}

// replaceWitness starts a fresh one, since nothing clears a pending signal.
func (b *batch) replaceWitness() {
	if b.replacing {
		return
	}
	b.replacing = true
	b.spawn(func() {
		fresh := startWitness()
		b.post(func() {
			b.takeSignals() // those so far are for the old one to attest
			old := b.witness
			b.witness, b.replacing = fresh, false
			b.spawn(old.stop)
		})
	})
}

// startWitness gives none if it cannot. Every signal then counts as one for the script alone.
func startWitness() witness {
	var pipe [2]int
	if unix.Pipe2(pipe[:], unix.O_CLOEXEC) != nil {
		return witness{}
	}
	defer unix.Close(pipe[0])
	runtime.LockOSThread() // a child inherits its thread's mask
	defer runtime.UnlockOSThread()
	var all, before unix.Sigset_t
	all.Val[0] = ^all.Val[0]
	if unix.PthreadSigmask(unix.SIG_SETMASK, &all, &before) != nil {
		return witness{pipe: pipe[1]}
	}
	end := uintptr(pipe[0])
	attributes := &syscall.ProcAttr{Dir: "/", Files: []uintptr{end, end, end}}
	pid, _ := syscall.ForkExec("/bin/cat", []string{"cat"}, attributes)
	_ = unix.PthreadSigmask(unix.SIG_SETMASK, &before, nil) // it has just worked
	return witness{pid, pipe[1]}
}

func (w witness) stop() {
	if w.pipe != 0 {
		unix.Close(w.pipe)
	}
	if w.pid != 0 {
		linux.Send(w.pid, syscall.SIGKILL)
		linux.Wait(w.pid)
	}
}
