package settings

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

type duration struct {
	to   *time.Duration
	zero string // the word for zero, if that is allowed
}

// Duration binds a length of time, which is "none" when zero.
func Duration(to *time.Duration) Value { return duration{to, "none"} }

func (d duration) Set(text string) error {
	if d.zero != "" && strings.EqualFold(strings.TrimSpace(text), d.zero) {
		*d.to = 0
		return nil
	}
	length, err := ParseDuration(text)
	if err == nil {
		*d.to = length
	}
	return err
}

func (d duration) String() string {
	if *d.to == 0 {
		return d.zero
	}
	return FormatDuration(*d.to)
}

func (d duration) Syntax() string { return strings.TrimPrefix(d.zero+"|DURATION", "|") }

// ParseDuration reads 90s, 1h30m, 2d, HH:MM:SS or D-HH:MM:SS.
func ParseDuration(text string) (time.Duration, error) {
	word := strings.ToLower(strings.Join(strings.Fields(text), ""))
	if _, err := strconv.ParseUint(word, 10, 64); err == nil {
		return 0, fmt.Errorf("%q has no unit: write %ss for seconds or %sm for minutes", text, word, word)
	}
	parts := strings.Split(word, ":")
	if len(parts) == 3 {
		word = parts[0] + "h" + parts[1] + "m" + parts[2] + "s"
		if strings.Index(word, "-") > 0 {
			word = strings.Replace(word, "-", "d", 1)
		}
	}
	count, rest, _ := strings.Cut(word, "d")
	days, err := strconv.ParseUint(count, 10, 12)
	if err == nil {
		word = cmp.Or(rest, "0")
	} else {
		days = 0
	}
	length, err := time.ParseDuration(word)
	if err != nil {
		return 0, fmt.Errorf("%q is not a duration: write it like 90s, 1h30m or 01:30:00", text)
	}
	length += time.Duration(days) * 24 * time.Hour
	if length <= 0 {
		return 0, fmt.Errorf("%q is too short: it must be more than zero", text)
	}
	return length, nil
}

// FormatDuration spells d without its empty units at the end.
func FormatDuration(d time.Duration) string {
	text := d.String()
	if strings.HasSuffix(text, "m0s") {
		text = strings.TrimSuffix(text, "0s")
	}
	if strings.HasSuffix(text, "h0m") {
		text = strings.TrimSuffix(text, "0m")
	}
	return text
}

type signalValue struct{ to *syscall.Signal }

// Signal binds a signal that a program can catch.
func Signal(to *syscall.Signal) Value { return signalValue{to} }

func (s signalValue) Set(text string) error {
	sig, ok := ParseSignal(text)
	if !ok {
		return fmt.Errorf("%q is not a signal: write it like USR1, SIGTERM or 10", text)
	}
	if !Catchable(sig) {
		return fmt.Errorf("no program can catch %s: choose another signal, such as USR1", SignalName(sig))
	}
	*s.to = sig
	return nil
}
func (s signalValue) String() string { return SignalName(*s.to) }
func (signalValue) Syntax() string   { return "SIGNAL" }

// ParseSignal reads USR1, sigusr1 or 10.
func ParseSignal(text string) (syscall.Signal, bool) {
	word := strings.ToUpper(strings.TrimSpace(text))
	if n, err := strconv.Atoi(word); err == nil {
		return syscall.Signal(n), n >= 1 && n <= 64
	}
	sig := unix.SignalNum("SIG" + strings.TrimPrefix(word, "SIG"))
	return sig, sig != 0
}

// SignalName spells sig as USR1, or as its number if it has no name.
func SignalName(sig syscall.Signal) string {
	name := unix.SignalName(sig)
	if name != "" {
		return strings.TrimPrefix(name, "SIG")
	}
	return strconv.Itoa(int(sig))
}

// Catchable reports whether a program can catch sig.
func Catchable(sig syscall.Signal) bool { return sig != syscall.SIGKILL && sig != syscall.SIGSTOP }
