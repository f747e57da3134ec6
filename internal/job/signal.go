package job

import (
	"iter"
	"strconv"
	"strings"
	"syscall"
)

// LastSignal is the highest number that a signal has.
const LastSignal = 64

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

// All yields the signals in the set.
func (s SignalSet) All() iter.Seq[syscall.Signal] {
	return func(yield func(syscall.Signal) bool) {
		for sig := syscall.Signal(1); sig <= LastSignal; sig++ {
			if s.Has(sig) && !yield(sig) {
				return
			}
		}
	}
}

// The signals that the guards of a job send each other lie in this range.
const (
	FirstOwn syscall.Signal = 58
	LastOwn  syscall.Signal = 63
)

// IsOwn reports whether sig is one of those, which would kill a program.
func IsOwn(sig syscall.Signal) bool { return FirstOwn <= sig && sig <= LastOwn }
