package settings

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"xbatch/internal/shell"
	"xbatch/internal/slurm/options"
)

// Value is a variable that reads and spells itself. Set accepts whatever String returns.
type Value interface {
	Set(text string) error
	String() string
	Syntax() string
}

type choice[T ~string] struct {
	to      *T
	allowed []string
}

// oneOf binds one of a few words, in any letter case.
func oneOf[T ~string](to *T, allowed ...T) Value {
	c := choice[T]{to: to}
	for _, word := range allowed {
		c.allowed = append(c.allowed, string(word))
	}
	return c
}

func (c choice[T]) Set(text string) error {
	word := strings.ToLower(strings.TrimSpace(text))
	if !slices.Contains(c.allowed, word) {
		hint := options.Suggest(word, c.allowed)
		return fmt.Errorf("%q is not one of %s%s", text, strings.Join(c.allowed, ", "), hint)
	}
	*c.to = T(word)
	return nil
}
func (c choice[T]) String() string { return string(*c.to) }
func (c choice[T]) Syntax() string { return strings.Join(c.allowed, "|") }

type toggle struct{ to *bool }

// Switch binds a boolean.
func Switch(to *bool) Value { return toggle{to} }

func (t toggle) Set(text string) error {
	switch strings.ToLower(strings.TrimSpace(text)) {
	case "true", "yes", "on", "1":
		*t.to = true
	case "false", "no", "off", "0":
		*t.to = false
	default:
		return fmt.Errorf("%q is neither true nor false", text)
	}
	return nil
}
func (t toggle) String() string { return strconv.FormatBool(*t.to) }
func (toggle) Syntax() string   { return "true|false" }

type count struct{ to *int }

// Count binds a whole number that is not negative.
func Count(to *int) Value { return count{to} }

func (c count) Set(text string) error {
	n, err := strconv.Atoi(strings.TrimSpace(text))
	if err != nil || n < 0 {
		return fmt.Errorf("%q is not a whole number, such as 0 or 10", text)
	}
	*c.to = n
	return nil
}
func (c count) String() string { return strconv.Itoa(*c.to) }
func (count) Syntax() string   { return "N" }

type factor struct{ to *float64 }

func (f factor) Set(text string) error {
	n, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	valid := n == 0 || n >= 1 && n <= 1000
	if err != nil || !valid {
		return fmt.Errorf("%q is not a factor: write 0 for none, or a number from 1 to 1000, such as 5", text)
	}
	*f.to = n
	return nil
}

func (f factor) String() string { return strconv.FormatFloat(*f.to, 'f', -1, 64) }
func (factor) Syntax() string   { return "N" }

type sink struct{ to *string }

func (s sink) Set(text string) error {
	word := strings.TrimSpace(text)
	switch {
	case word == "" || strings.EqualFold(word, "none"):
		*s.to = ""
	case strings.EqualFold(word, Syslog):
		*s.to = Syslog
	case path.IsAbs(word):
		return Text(s.to, "").Set(word)
	default:
		return fmt.Errorf("%q is no place for reports: write none, syslog, or a directory's full path", text)
	}
	return nil
}

func (s sink) String() string { return *s.to }
func (sink) Syntax() string   { return "none|syslog|DIRECTORY" }

type freeText struct {
	to     *string
	syntax string
}

// Text binds any text that fits in an argument.
func Text(to *string, syntax string) Value { return freeText{to, syntax} }

func (t freeText) Set(text string) error {
	if strings.Contains(text, "\x00") {
		return errors.New("the text holds a NUL character; remove it")
	}
	*t.to = text
	return nil
}
func (t freeText) String() string { return *t.to }
func (t freeText) Syntax() string { return t.syntax }

// Inherited stands, in a list of patterns, for the list so far.
const Inherited = "..."

// maxPatterns bounds a list, which Inherited could double with each line.
const maxPatterns = 2000

type patterns struct{ to *shell.Patterns }

func (p patterns) Set(text string) error {
	var list shell.Patterns
	items := splitList(text)
	if err := shell.Patterns(items).Check(); err != nil {
		return err
	}
	for _, item := range items {
		if item == Inherited {
			list = append(list, *p.to...)
		} else {
			list = append(list, item)
		}
		if len(list) > maxPatterns {
			return fmt.Errorf("a list may hold %d patterns at most: use * for like ones, and %s only once",
				maxPatterns, Inherited)
		}
	}
	*p.to = list
	return nil
}
func (p patterns) String() string { return JoinList(*p.to) }
func (patterns) Syntax() string   { return "PATTERN,..." }

// JoinList spells patterns as one value, with a backslash before their own commas.
func JoinList(items []string) string {
	escaped := make([]string, len(items))
	for i, item := range items {
		escaped[i] = strings.Join(cutAtCommas(item), `\,`)
	}
	return strings.Join(escaped, ",")
}

func splitList(text string) []string {
	items := cutAtCommas(text)
	for i, item := range items {
		items[i] = strings.TrimSpace(item)
	}
	return slices.DeleteFunc(items, func(item string) bool { return item == "" })
}

// cutAtCommas keeps the backslash of an escaped comma, which a pattern reads as the comma itself.
func cutAtCommas(text string) []string {
	var items []string
	start := 0
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case '\\':
			i++
		case ',':
			items = append(items, text[start:i])
			start = i + 1
		}
	}
	return append(items, text[start:])
}
