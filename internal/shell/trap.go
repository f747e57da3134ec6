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
			isTrap := slices.Contains(Words(statement), "trap")
			seenTrap = seenTrap || isTrap
			// The signals follow the handler's closing quote, which may be lines further down.
			quote := strings.LastIndexAny(statement, `'"`)
			if !isTrap && (!seenTrap || quote < 0) {
				continue
			}
			for _, word := range Words(statement[quote+1:]) {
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
		if !strings.HasPrefix(code, "#") && slices.ContainsFunc(Words(code), isSender) {
			return true
		}
	}
	return false
}

// Waits reports whether script appears to wait for background commands that it does not end itself.
func Waits(script string) bool { return calls(script, "wait") && !SendsSignals(script) }

// Sources reports whether script appears to read commands from another file.
func Sources(script string) bool { return calls(script, ".", "source") }

func calls(script string, names ...string) bool {
	isOperator := func(r rune) bool { return strings.ContainsRune(";&|{(", r) }
	isKeyword := func(word string) bool { return word == "then" || word == "do" || word == "else" }
	for line := range strings.Lines(script) {
		code, _, _ := strings.Cut(line, "#")
		for command := range strings.FieldsFuncSeq(code, isOperator) {
			fields := slices.DeleteFunc(strings.Fields(command), isKeyword)
			if len(fields) > 0 && slices.Contains(names, fields[0]) {
				return true
			}
		}
	}
	return false
}

func isSender(word string) bool { return word == "kill" || word == "pkill" || word == "killall" }

// Words returns the runs of letters, digits and underscores in text.
func Words(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '_'
	})
}
