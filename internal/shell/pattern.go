package shell

import (
	"fmt"
	"path"
	"strings"
)

// Patterns are shell globs in which * also matches a slash, as in a case statement.
type Patterns []string

// Check returns an error for the first malformed pattern.
func (ps Patterns) Check() error {
	for _, p := range ps {
		if _, err := match(p, ""); err != nil {
			return fmt.Errorf(`%q is not a pattern: close each [ with ], or write \[ for the character`, p)
		}
	}
	return nil
}

// Match reports whether any pattern matches any of texts.
func (ps Patterns) Match(texts ...string) bool {
	for _, p := range ps {
		for _, text := range texts {
			ok, _ := match(p, text)
			if ok { // a malformed pattern matches nothing
				return true
			}
		}
	}
	return false
}

func match(pattern, text string) (bool, error) {
	// path.Match stops * at a slash, so slashes travel as a byte that no argument can hold.
	hide := func(s string) string { return strings.ReplaceAll(s, "/", "\x00") }
	return path.Match(strings.ReplaceAll(hide(pattern), "[!", "[^"), hide(text))
}

// CommandLine joins argv for matching, without the program's directory.
func CommandLine(argv []string) string {
	if len(argv) == 0 {
		return ""
	}
	return strings.Join(append([]string{path.Base(argv[0])}, argv[1:]...), " ")
}
