package linux

import (
	"os"
	"os/signal"
	"strings"
	"syscall"

	"xbatch/internal/job"
)

// Caught is the signals that reach this process.
type Caught struct {
	Signals chan os.Signal
	// Exits stands for CHLD.
	Exits chan os.Signal
	// Ignored is what this process ignored until now. Go leaves only a few of them so, such as HUP.
	Ignored job.SignalSet
}

// Catch takes over every signal that a stand-in passes on.
func Catch() Caught {
	// os/signal drops what does not fit, so the buffer must outlast a storm.
	c := Caught{Signals: make(chan os.Signal, 2048), Exits: make(chan os.Signal, 1)}
	for sig := range passedOn().All() {
		if signal.Ignored(sig) {
			c.Ignored |= job.SetOf(sig)
		}
		signal.Notify(c.Signals, sig)
	}
	signal.Notify(c.Exits, syscall.SIGCHLD)
	return c
}

// Drain takes the signals that have come so far.
func (c Caught) Drain() (all []syscall.Signal) {
	// Stop returns only when os/signal has handed on all that it holds.
	flush := make(chan os.Signal, 1)
	signal.Notify(flush, syscall.SIGCHLD)
	signal.Stop(flush)
	for range len(c.Signals) {
		all = append(all, (<-c.Signals).(syscall.Signal))
	}
	return all
}

// passedOn leaves out what cannot be caught, what reports a fault of this process, what its own
// writes raise, and what Go and the C library keep for themselves.
func passedOn() job.SignalSet {
	set := ^job.SetOf(
		syscall.SIGKILL, syscall.SIGSTOP,
		syscall.SIGILL, syscall.SIGTRAP, syscall.SIGBUS, syscall.SIGFPE,
		syscall.SIGSEGV, syscall.SIGSTKFLT, syscall.SIGSYS,
		syscall.SIGPIPE, syscall.SIGXFSZ,
		syscall.SIGCHLD, syscall.SIGPROF, 32, 33, 34,
	)
	// Go interrupts itself with URG, unless a launcher has told it not to.
	if !strings.Contains(os.Getenv("GODEBUG"), "asyncpreemptoff=1") {
		set &^= job.SetOf(syscall.SIGURG)
	}
	return set
}

// Ignoring runs start with those signals ignored, so that its child inherits that.
func (c Caught) Ignoring(set job.SignalSet, start func()) {
	set &^= job.SetOf(syscall.SIGCHLD)
	for sig := range set.All() {
		signal.Ignore(sig)
	}
	start()
	for sig := range (set & passedOn()).All() {
		signal.Notify(c.Signals, sig)
	}
}
