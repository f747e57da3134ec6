package shell

import (
	"bytes"
	"path"
	"slices"
	"strings"
)

// Interpreter returns the program on a script's #! line and its one argument, if any, as Linux
// splits them. It returns nothing for a script without that line.
func Interpreter(script []byte) []string {
	line, _, _ := bytes.Cut(script, []byte("\n"))
	text, ok := strings.CutPrefix(string(line), "#!")
	text = strings.Trim(text, " \t")
	if !ok || text == "" {
		return nil
	}
	i := strings.IndexAny(text, " \t")
	if i >= 0 {
		return []string{text[:i], strings.TrimLeft(text[i:], " \t")}
	}
	return []string{text}
}

// Language returns the name of the program that will read script, looking through env, and the
// options that it is given.
func Language(script []byte) (name string, options []string) {
	words := strings.Fields(strings.Join(Interpreter(script), " "))
	if len(words) > 0 && path.Base(words[0]) == "env" {
		words = words[1:]
		for len(words) > 0 && (words[0] == "-S" || strings.Contains(words[0], "=")) {
			words = words[1:]
		}
	}
	if len(words) == 0 {
		return "", nil
	}
	return path.Base(words[0]), words[1:]
}

// IsShell reports whether a program of this name runs one command after another.
func IsShell(name string) bool {
	shells := []string{"sh", "bash", "dash", "ash", "zsh", "ksh", "mksh", "csh", "tcsh", "fish"}
	return slices.Contains(shells, strings.TrimPrefix(name, "-"))
}
