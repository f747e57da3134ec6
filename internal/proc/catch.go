package proc

import (
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"strings"
	"sync/atomic"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// os/signal switches threads twice for each signal that it is asked for, and a stand-in needs
// fifty before its child starts. So the handler is our own, in assembly. All it does is
//
//	pending[sig] = 1
//	write(bell, &ring, 8)
//
//nolint:unused // the linter reads no assembly
var (
	pending [lastSignal + 1]atomic.Uint32
	bell    int64 // an eventfd
	ring    = uint64(1)
)

// handlerCode returns the addresses of the handler and of the code that it returns to.
func handlerCode() (handler, restorer uintptr)

// Caught is the signals that reach this process. Like the kernel, it merges repeats that wait.
type Caught struct {
	Signals chan os.Signal
	// Exits stands for CHLD, and follows the other signals that wait with it.
	Exits chan struct{}
	// Ignored is what this process ignored until now. Go leaves only a few of them so, such as HUP.
	Ignored SignalSet
}

// Catch takes over every signal that a stand-in passes on. A process may call it once.
func Catch() (Caught, error) {
	fd, err := unix.Eventfd(0, unix.EFD_CLOEXEC|unix.EFD_NONBLOCK)
	if err != nil {
		return Caught{}, fmt.Errorf("it cannot catch signals: %w", err)
	}
	bell = int64(fd)
	ignored := (passedOn() | SetOf(syscall.SIGCHLD)).handle()
	c := Caught{make(chan os.Signal, lastSignal), make(chan struct{}, 1), ignored}
	go c.collect(os.NewFile(uintptr(fd), "bell"))
	return c, nil
}

// passedOn leaves out what cannot be caught, what reports a fault of this process, what its own
// writes raise, and what Go and the C library keep for themselves.
func passedOn() SignalSet {
	set := ^SetOf(syscall.SIGKILL, syscall.SIGSTOP, syscall.SIGCHLD, syscall.SIGPIPE, syscall.SIGXFSZ, syscall.SIGPROF, 32, 33, 34,
		syscall.SIGILL, syscall.SIGTRAP, syscall.SIGBUS, syscall.SIGFPE, syscall.SIGSEGV, syscall.SIGSTKFLT, syscall.SIGSYS)
	// Go interrupts itself with URG, unless a launcher has told it not to.
	if !strings.Contains(os.Getenv("GODEBUG"), "asyncpreemptoff=1") {
		set &^= SetOf(syscall.SIGURG)
	}
	return set
}

func (c Caught) collect(rings *os.File) {
	// A launcher may have been started with signals blocked, and Go then keeps most of them so.
	var mask unix.Sigset_t
	if unix.PthreadSigmask(unix.SIG_BLOCK, nil, &mask) == nil && mask.Val[0] != 0 {
		runtime.LockOSThread()
		_ = unix.PthreadSigmask(unix.SIG_SETMASK, new(unix.Sigset_t), nil) // it has just worked
	}
	for count := make([]byte, 8); ; {
		_, _ = rings.Read(count) // nobody closes it
		exited := pending[syscall.SIGCHLD].Swap(0) != 0
		for sig := range pending {
			if sig != int(syscall.SIGCHLD) && pending[sig].Swap(0) != 0 {
				c.Signals <- syscall.Signal(sig)
			}
		}
		if exited && len(c.Exits) == 0 {
			c.Exits <- struct{}{}
		}
	}
}

// Ignoring runs start with those signals ignored, so that its child inherits that. Unless the set
// is empty, Catch must have been called.
func Ignoring(set SignalSet, start func()) {
	set &^= SetOf(syscall.SIGCHLD)
	for sig := range set.All() {
		signal.Ignore(sig) // or Go would reset it in the child
	}
	defer (set & passedOn()).handle()
	start()
}

// action is the kernel's struct sigaction. Its zero value is the default action.
type action struct {
	handler, flags, restorer uintptr
	mask                     SignalSet
}

// handle installs our handler, and returns the signals that were ignored.
func (s SignalSet) handle() (ignored SignalSet) {
	const ignore = 1
	// Go's stacks are too small for a handler, and each of its threads has another for that.
	const onStack, restart, hasRestorer = 0x08000000, 0x10000000, 0x04000000
	a := action{flags: onStack | restart | hasRestorer, mask: ^SignalSet(0)}
	a.handler, a.restorer = handlerCode()
	for sig := range s.All() {
		if a.take(sig).handler == ignore {
			ignored |= SetOf(sig)
		}
	}
	return ignored
}

// take makes a the action for sig. Only an emulator refuses, for signals that it cannot deliver.
func (a *action) take(sig syscall.Signal) (before action) {
	_, _, _ = unix.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(sig), uintptr(unsafe.Pointer(a)), uintptr(unsafe.Pointer(&before)), unsafe.Sizeof(a.mask), 0, 0)
	return before
}
