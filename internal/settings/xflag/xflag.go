// Package xflag separates our --x-* flags from Slurm's.
package xflag

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"xbatch/internal/settings"
	"xbatch/internal/slurm/options"
)

// Action is a flag that calls for something other than a submission.
type Action struct{ Name, Help string }

// Actions are our flags that are not settings.
var Actions = []Action{
	{"dry-run", "Prints the generated script, or for xrun the command, and submits nothing."},
	{"explain", "Prints each setting with the file, line and rule that chose it, and submits nothing."},
	{"help", "Prints this help. --help and --version are Slurm's."},
}

// Line is a command line with our flags taken out.
type Line struct {
	// Slurm is what is left. It is complete only if Unparsed is nil.
	Slurm    options.Line
	Unparsed error
	// Advice is for a line that Slurm will refuse, because a flag of ours lacks its prefix.
	Advice string

	Set                   []settings.Assignment
	DryRun, Explain, Help bool
}

// Split reads args with scanner. Its error lists the faults in our own flags.
func Split(scanner options.Scanner, args []string) (Line, error) {
	withOurs := scanner
	withOurs.Resolve = func(spelling string) (string, options.Arity, bool) {
		name, ours := strings.CutPrefix(spelling, settings.FlagPrefix)
		if !ours {
			return scanner.Resolve(spelling)
		}
		// What follows an unknown flag may be the script, and our message should be the one seen.
		if d, ok := settings.Find(name); ok && !d.IsSwitch() {
			return spelling, options.Required, true
		}
		return spelling, options.Optional, true
	}
	whole, err := withOurs.ScanLine(args)
	ours := slices.DeleteFunc(whole.Flags(), func(f options.Flag) bool {
		return !strings.HasPrefix(f.Name, settings.FlagPrefix)
	})
	var (
		line   Line
		faults []error
	)
	rest := whole.Operands()
	if err != nil && strings.HasPrefix(rest[0], "--"+settings.FlagPrefix) {
		faults = append(faults, err)
	}
	for _, flag := range ours {
		faults = append(faults, line.take(flag, scanner.Command == options.Srun))
	}
	line.Slurm, line.Unparsed = scanner.ScanLine(options.Without(args, ours))
	if line.Unparsed != nil {
		line.Advice = advise(line.Slurm.Operands()[0], scanner.Command == options.Srun)
	}
	return line, errors.Join(faults...)
}

// Words spells the line's settings as flags.
func (l Line) Words() []string {
	words := make([]string, len(l.Set))
	for i, a := range l.Set {
		words[i] = "--" + settings.FlagPrefix + a.Name + "=" + a.Value
	}
	return words
}

func advise(refused string, forStep bool) string {
	spelling, _, _ := strings.Cut(refused, "=")
	meant := "--" + settings.FlagPrefix + strings.TrimPrefix(spelling, "--")
	if !slices.Contains(Spellings(forStep), meant) {
		return ""
	}
	return spelling + " is not Slurm's: on the command line, write " + meant
}

func (l *Line) take(flag options.Flag, forStep bool) error {
	name := strings.TrimPrefix(flag.Name, settings.FlagPrefix)
	actions := map[string]*bool{"dry-run": &l.DryRun, "explain": &l.Explain, "help": &l.Help}
	if action, ok := actions[name]; ok {
		if flag.HasValue {
			return fmt.Errorf("--%s takes no value", flag.Name)
		}
		*action = true
		return nil
	}
	if _, ok := settings.Find(name); !ok {
		hint := options.Suggest("--"+flag.Name, Spellings(forStep))
		if hint == "" {
			hint = "; --x-help lists ours"
		}
		return fmt.Errorf("there is no flag --%s%s", flag.Name, hint)
	}
	a := settings.Assignment{Name: name, Value: flag.Value, Origin: "command line"}
	if !flag.HasValue {
		a.Value = "true"
	}
	if err := a.Check(forStep); err != nil {
		return err
	}
	l.Set = append(l.Set, a)
	return nil
}

// Spellings lists our flags.
func Spellings(forStep bool) []string {
	var all []string
	for _, action := range Actions {
		all = append(all, "--"+settings.FlagPrefix+action.Name)
	}
	for _, d := range settings.All {
		if forStep || !d.StepOnly {
			all = append(all, "--"+settings.FlagPrefix+d.Name)
		}
	}
	return all
}

// TurnsOff reports whether the last word on guard in assignments is off. Nothing of lower
// precedence is read then, so a broken policy cannot stand in the way.
func TurnsOff(assignments []settings.Assignment) bool {
	return settings.Choices{}.Apply(assignments...).Guard == settings.Off
}
