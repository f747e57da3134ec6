package shell

import (
	"slices"
	"strconv"
	"strings"
	"syscall"
	"unicode"

	"golang.org/x/sys/unix"
)

// Traps reports whether script appears to set a trap for sig. The kernel cannot say: bash with
// an EXIT trap catches every fatal signal, and then dies of it.
func Traps(script string, sig syscall.Signal) bool {
	name := unix.SignalName(sig)
	names := []string{name, strings.TrimPrefix(name, "SIG"), strconv.Itoa(int(sig))}
	seenTrap := false
	for line := range strings.Lines(script) {
		if strings.HasPrefix(strings.TrimSpace(line), "#") {
			continue
		}
		for statement := range strings.SplitSeq(line, ";") {
			isTrap := slices.Contains(words(statement), "trap")
			seenTrap = seenTrap || isTrap
			// The signals follow the handler's closing quote, which may be lines further down.
			quote := strings.LastIndexAny(statement, `'"`)
			if !isTrap && (!seenTrap || quote < 0) {
				continue
			}
			for _, word := range words(statement[quote+1:]) {
				if slices.Contains(names, strings.ToUpper(word)) {
					return true
				}
			}
		}
	}
	return false
}

// SendsSignals reports whether script has a command with which a trap could pass a signal on.
func SendsSignals(script string) bool {
	for line := range strings.Lines(script) {
		code, _, _ := strings.Cut(line, " #")
		if !strings.HasPrefix(code, "#") && slices.ContainsFunc(words(code), isSender) {
			return true
		}
	}
	return false
}

func isSender(word string) bool { return word == "kill" || word == "pkill" || word == "killall" }

func words(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '_'
	})
}
