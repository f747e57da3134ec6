package options

import (
	"slices"
	"strconv"
	"strings"
)

// Flags are options in order of rising precedence.
type Flags []Flag

// Last returns the flag that takes effect for any of names.
func (fs Flags) Last(names ...string) (Flag, bool) {
	for _, f := range slices.Backward(fs) {
		if slices.Contains(names, f.Name) {
			return f, true
		}
	}
	return Flag{}, false
}

// Has reports whether any of names was given.
func (fs Flags) Has(names ...string) bool {
	_, ok := fs.Last(names...)
	return ok
}

// Value returns the value in effect for name, or "".
func (fs Flags) Value(name string) string {
	f, _ := fs.Last(name)
	return f.Value
}

// Covers reports whether fs has already decided what the option name would.
func (fs Flags) Covers(name string) bool {
	for _, group := range rivals {
		if slices.Contains(group, name) {
			return fs.Has(group...)
		}
	}
	return fs.Has(name)
}

// Beneath returns the flags of fs that given leaves undecided.
func (fs Flags) Beneath(given Flags) Flags {
	return slices.DeleteFunc(slices.Clone(fs), func(f Flag) bool { return given.Covers(f.Name) })
}

// Winners returns the flags that must come after the user's.
func (fs Flags) Winners() Flags {
	return slices.DeleteFunc(slices.Clone(fs), func(f Flag) bool { return !f.Wins })
}

// Words spells each flag as one argument.
func (fs Flags) Words() []string {
	words := make([]string, len(fs))
	for i, f := range fs {
		words[i] = f.Word()
	}
	return words
}

// Without returns args less the words of fs, which must be long options.
func Without(args []string, fs Flags) []string {
	kept := make([]string, 0, len(args))
	for i, word := range args {
		if !slices.ContainsFunc(fs, func(f Flag) bool { return f.From <= i && i < f.To }) {
			kept = append(kept, word)
		}
	}
	return kept
}

// Environment looks up a variable, as os.LookupEnv does.
type Environment func(name string) (string, bool)

// Get returns the variable's value, or "".
func (e Environment) Get(name string) string {
	value, _ := e(name)
	return value
}

// FromEnvironment returns the options that c takes from variables.
func FromEnvironment(c Command, env Environment) Flags {
	var flags Flags
	for _, o := range options {
		if o.commands&c == 0 {
			continue
		}
		for _, name := range o.variables(c) {
			if value, ok := env(name); ok && (o.arity != None || enables(value)) {
				flags = append(flags, Flag{Name: o.name, Value: value, HasValue: o.arity != None})
			}
		}
	}
	return flags
}

func enables(value string) bool {
	n, err := strconv.Atoi(value)
	return value == "" || strings.EqualFold(value, "yes") || err == nil && n != 0
}
