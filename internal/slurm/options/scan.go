package options

import (
	"fmt"
	"strings"
)

// Flag is one option as it was given.
type Flag struct {
	Name     string // the long name in full
	Value    string
	HasValue bool
	// From and To bound the words that it came from. The flags of a short cluster share them.
	From, To int
	// Origin is where a policy file gives it, if one does.
	Origin string
	// Wins means that we add it to take the place of the user's own.
	Wins bool
}

// Word spells the flag as a single argument.
func (f Flag) Word() string {
	if f.HasValue {
		return "--" + f.Name + "=" + f.Value
	}
	return "--" + f.Name
}

// Resolver names a long option that the table cannot: a plugin's, one of ours, or an
// abbreviation that only some releases find ambiguous. It may change the name.
type Resolver func(spelling string) (name string, arity Arity, ok bool)

// Scanner splits arguments as getopt_long does when told to stop at the first operand.
type Scanner struct {
	Command Command
	Resolve Resolver // may be nil
}

// Offline returns a scanner for where Slurm cannot be queried. It takes an unknown option for a
// plugin's, unless that looks like a slip.
func Offline(command Command) Scanner {
	resolve := func(name string) (string, Arity, bool) { return name, Optional, Slip(command, name) == "" }
	return Scanner{command, resolve}
}

// Scan reads the options in args from index from, and returns the index after them. With an
// error it still returns the flags before the fault.
func (s Scanner) Scan(args []string, from int) (flags Flags, next int, err error) {
	for i := from; i < len(args); {
		var found Flags
		word := args[i]
		switch {
		case word == "--":
			return flags, i + 1, nil
		case len(word) < 2 || word[0] != '-':
			return flags, i, nil
		case word[1] == '-':
			found, err = s.long(args, i)
		default:
			found, err = s.cluster(args, i)
		}
		if err != nil {
			return flags, i, err
		}
		flags = append(flags, found...)
		i = found[len(found)-1].To
	}
	return flags, len(args), nil
}

func (s Scanner) long(args []string, i int) (Flags, error) {
	spelling, value, attached := strings.Cut(args[i][2:], "=")
	name, arity, ok := s.lookUp(spelling)
	if !ok {
		return nil, fmt.Errorf("%s has no option --%s%s", s.Command, spelling, Slip(s.Command, spelling))
	}
	flag := Flag{Name: name, Value: value, HasValue: attached, From: i, To: i + 1}
	if arity == Required && !attached {
		return takeNext(nil, flag, args)
	}
	return Flags{flag}, nil
}

func (s Scanner) lookUp(spelling string) (string, Arity, bool) {
	var matches []option
	for _, o := range options {
		if o.commands&s.Command == 0 || !strings.HasPrefix(o.name, spelling) {
			continue
		}
		if o.name == spelling {
			return o.name, o.arity, true
		}
		matches = append(matches, o)
	}
	if len(matches) == 1 {
		return matches[0].name, matches[0].arity, true
	}
	if s.Resolve == nil || spelling == "" {
		return "", None, false
	}
	name, arity, ok := s.Resolve(spelling)
	if ok && arity != Required {
		// Slurm spells out only the options that need a value.
		for _, o := range matches {
			if o.arity != Required {
				return o.name, o.arity, true
			}
		}
	}
	return name, arity, ok
}

func (s Scanner) cluster(args []string, i int) (Flags, error) {
	var flags Flags
	for rest := args[i][1:]; rest != ""; {
		o, ok := s.short(rest[0])
		if !ok {
			return nil, fmt.Errorf("%s has no option -%s", s.Command, rest[:1])
		}
		rest = rest[1:]
		flag := Flag{Name: o.name, From: i, To: i + 1}
		if o.arity == Required && rest == "" {
			return takeNext(flags, flag, args)
		}
		if o.arity != None && rest != "" {
			flag.Value, flag.HasValue, rest = rest, true, ""
		}
		flags = append(flags, flag)
	}
	return flags, nil
}

func (s Scanner) short(letter byte) (option, bool) {
	for _, o := range options {
		if o.short == letter && letter != 0 && o.commands&s.Command != 0 {
			return o, true
		}
	}
	return option{}, false
}

// takeNext gives flag the following word. Slurm removes a lone colon before it looks for values.
func takeNext(flags Flags, flag Flag, args []string) (Flags, error) {
	if flag.To == len(args) || args[flag.To] == ":" {
		return nil, fmt.Errorf("--%s needs a value", flag.Name)
	}
	flag.Value, flag.HasValue = args[flag.To], true
	flag.To++
	return append(flags, flag), nil
}
