// Package ui writes everything that we say to a person.
//
// Messages go to stderr, start with the program's name, are in lower case and have no full stop.
// An error may be followed by a hint that names the fix. Other programs parse what sbatch and
// srun print, so a note appears only on a terminal.
package ui

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"unicode"

	"github.com/mattn/go-isatty"
)

// Printer speaks for the program of that name.
type Printer string

// Errors prints each fault in err on a line of its own.
func (p Printer) Errors(err error) {
	for _, fault := range Faults(err) {
		p.print("error", "31", fault.Error())
	}
}

// Hint names a fix, after an error.
func (p Printer) Hint(text string) { p.print("hint", "36", text) }

// Note advises a person at a terminal, and nobody else.
func (p Printer) Note(text string) {
	if OnTerminal() {
		p.print("note", "36", text)
	}
}

func (p Printer) print(label, colour, text string) {
	if OnTerminal() && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb" {
		label = "\x1b[" + colour + "m" + label + "\x1b[0m"
	}
	fmt.Fprintf(os.Stderr, "%s: %s: %s\n", string(p), label, text)
}

// OnTerminal reports whether a person reads stderr.
func OnTerminal() bool { return isatty.IsTerminal(os.Stderr.Fd()) }

// Faults flattens errors that were joined.
func Faults(err error) []error {
	var parts []error
	switch joined := err.(type) { //nolint:errorlint // only the outermost error may be taken apart
	case nil:
		return nil
	case interface{ WrappedErrors() []error }:
		parts = joined.WrappedErrors()
	case interface{ Unwrap() []error }:
		parts = joined.Unwrap()
	default:
		return []error{err}
	}
	var all []error
	for _, part := range parts {
		all = append(all, Faults(part)...)
	}
	return all
}

// OneLine makes text that came from a job safe to show: it can neither start a line nor steer a
// terminal.
func OneLine(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp) {
			return ' '
		}
		return r
	}, text)
}

// Count spells a number of things whose plural ends in s.
func Count(n int, thing string) string {
	if n == 1 {
		return "1 " + thing
	}
	return strconv.Itoa(n) + " " + thing + "s"
}
