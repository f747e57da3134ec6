package proc

import (
	"os"
	"os/signal"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"time"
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

// SetOf returns the set of those signals.
func SetOf(signals ...syscall.Signal) (set SignalSet) {
	for _, sig := range signals {
		set |= 1 << (sig - 1)
	}
	return set
}

// Has reports whether sig is in the set.
func (s SignalSet) Has(sig syscall.Signal) bool { return sig > 0 && s&(1<<(sig-1)) != 0 }

// The signals that the guards of a job send each other lie in this range.
const (
	FirstOwn syscall.Signal = 60
	LastOwn  syscall.Signal = 63
)

// StepStart is how long a step runs before the rarer signals are worth catching.
const StepStart = 20 * time.Millisecond

// CatchCommon catches the signals that Slurm, people and the guards send.
func CatchCommon(to chan<- os.Signal) {
	signal.Notify(to, syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP, syscall.SIGQUIT, syscall.SIGABRT,
		syscall.SIGUSR1, syscall.SIGUSR2, syscall.SIGWINCH, syscall.SIGCONT, syscall.SIGTSTP)
	for sig := FirstOwn; sig <= LastOwn; sig++ {
		signal.Notify(to, sig)
	}
}

// CatchOthers catches the other signals that a stand-in passes on, after a delay. Each costs two
// thread switches, and Go ignores them until then. PIPE and XFSZ come from our own writes.
func CatchOthers(to chan<- os.Signal, delay time.Duration) {
	time.AfterFunc(delay, func() {
		signal.Notify(to, syscall.SIGALRM, syscall.SIGXCPU, syscall.SIGTTIN, syscall.SIGTTOU, syscall.SIGVTALRM, syscall.SIGIO, syscall.SIGPWR)
		// Go interrupts itself with URG, unless a launcher has told it not to.
		if strings.Contains(os.Getenv("GODEBUG"), "asyncpreemptoff=1") {
			signal.Notify(to, syscall.SIGURG)
		}
		for sig := syscall.Signal(64); sig > 34; sig-- {
			signal.Notify(to, sig)
			runtime.Gosched() // the process may have ended meanwhile
		}
	})
}
