package proc

import (
	"os"
	"os/signal"
	"runtime"
	"strconv"
	"strings"
	"syscall"
)

// SignalSet is a mask of signals, as /proc shows it.
type SignalSet uint64

// ParseSignalSet reads a field such as SigCgt from the text of /proc/PID/status.
func ParseSignalSet(status, field string) SignalSet {
	_, rest, _ := strings.Cut(status, "\n"+field+":\t")
	digits, _, _ := strings.Cut(rest, "\n")
	set, _ := strconv.ParseUint(digits, 16, 64) // a missing field is the empty set
	return SignalSet(set)
}

// Has reports whether sig is in the set.
func (s SignalSet) Has(sig syscall.Signal) bool { return sig > 0 && s&(1<<(sig-1)) != 0 }

// Common lists the signals that Slurm, people and the guards send. A stand-in for another process
// catches these before it starts that.
func Common() []os.Signal {
	return []os.Signal{
		syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP, syscall.SIGQUIT, syscall.SIGABRT, syscall.SIGUSR1, syscall.SIGUSR2,
		syscall.SIGWINCH, syscall.SIGCONT, syscall.SIGTSTP, syscall.Signal(60), syscall.Signal(61), syscall.Signal(62), syscall.Signal(63),
	}
}

// CatchOthers catches the other signals that a stand-in passes on. Each takes time, so this is
// for when the process runs, and Go ignores them until then. PIPE and XFSZ come from our own writes.
func CatchOthers(to chan<- os.Signal) {
	others := []os.Signal{syscall.SIGALRM, syscall.SIGXCPU, syscall.SIGTTIN, syscall.SIGTTOU, syscall.SIGVTALRM, syscall.SIGIO, syscall.SIGPWR}
	// Go interrupts itself with URG, unless a launcher has told it not to.
	if strings.Contains(os.Getenv("GODEBUG"), "asyncpreemptoff=1") {
		others = append(others, syscall.SIGURG)
	}
	for sig := syscall.Signal(64); sig > 34; sig-- {
		others = append(others, sig)
	}
	for _, sig := range others {
		signal.Notify(to, sig)
		runtime.Gosched() // a short task need not wait for all this
	}
}
