// Package shell knows the little that we need about shells: quoting, patterns, interpreter lines,
// traps, and the commands in a text.
package shell

import "strings"

// Quote spells any text without a NUL as one word for a POSIX shell. All text that we put into a
// script goes through it.
func Quote(text string) string {
	if text != "" && strings.Trim(text, plain) == "" {
		return text
	}
	// The empty quotes keep the text off the start of a line, where it could pass for a directive
	// or one of our signs.
	return "'" + strings.NewReplacer("'", `'\''`, "\n", "''\n''").Replace(text) + "'"
}

const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=%@:,./"

// Join spells words as a command line.
func Join(words []string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = Quote(word)
	}
	return strings.Join(quoted, " ")
}
