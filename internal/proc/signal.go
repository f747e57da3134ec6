package proc

import (
	"os"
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

// Relayed lists the signals that a stand-in for another process passes on to it. The rest cannot
// be caught, or come from the stand-in's own work.
func Relayed() []os.Signal {
	return []os.Signal{
		syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP, syscall.SIGQUIT, syscall.SIGUSR1, syscall.SIGUSR2,
		syscall.SIGWINCH, syscall.SIGCONT, syscall.SIGTSTP, syscall.SIGALRM, syscall.SIGABRT, syscall.SIGXCPU,
	}
}
