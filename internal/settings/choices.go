package settings

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/google/shlex"

	"xbatch/internal/slurm/options"
)

// OptionsVariable holds settings, spelt as flags.
const OptionsVariable = "XBATCH_OPTIONS"

// FlagPrefix sets our flags apart from Slurm's.
const FlagPrefix = "x-"

// Assignment gives a setting a value, somewhere.
type Assignment struct {
	Name, Value string
	Origin      string // such as "job.sh:3:9"
	FromPolicy  bool
}

// Check reports a name or value that Apply would refuse. forStep allows what only a step can set.
func (a Assignment) Check(forStep bool) error {
	d, ok := Find(a.Name)
	switch {
	case !ok:
		hint := options.Suggest(a.Name, Names())
		if slices.Contains(options.Spellings(options.Sbatch), "--"+a.Name+"=") {
			hint = "; that option is Slurm's, for #SBATCH"
		} else if hint == "" {
			hint = "; xbatch --x-help lists them"
		}
		return fmt.Errorf("%s: there is no setting %q%s", a.Origin, a.Name, hint)
	case d.StepOnly && !forStep:
		return fmt.Errorf("%s: %s is for one step: write srun --x-%[2]s, or list the command in daemon-commands",
			a.Origin, a.Name)
	}
	if err := d.Bind(new(Settings)).Set(a.Value); err != nil {
		return fmt.Errorf("%s: %s: %w", a.Origin, a.Name, err)
	}
	return nil
}

// Choices are settings that remember who chose them.
type Choices struct {
	Settings
	last map[string]Assignment
	// fault is of an assignment that was sound by itself, but not on top of the earlier ones.
	fault error
}

// Apply returns c with the assignments made, in order. They must have passed Check.
func (c Choices) Apply(assignments ...Assignment) Choices {
	last := make(map[string]Assignment)
	maps.Copy(last, c.last)
	c.last = last
	for _, a := range assignments {
		d, ok := Find(a.Name)
		if !ok {
			continue
		}
		err := d.Bind(&c.Settings).Set(a.Value)
		if err == nil {
			c.last[a.Name] = a
			c.ChoseSignal = c.ChoseSignal || c.UserGave("checkpoint-signal")
		} else if c.fault == nil {
			c.fault = fmt.Errorf("%s: %s: %w", a.Origin, a.Name, err)
		}
	}
	return c
}

// Origin says where a setting got its value, or "" if nothing assigned it.
func (c Choices) Origin(name string) string { return c.last[name].Origin }

// UserGave reports whether a setting has its value from a flag, a directive or XBATCH_OPTIONS.
func (c Choices) UserGave(name string) bool {
	a, assigned := c.last[name]
	return assigned && !a.FromPolicy
}

// Check reports settings that cannot work together.
func (c Choices) Check() error {
	if c.fault != nil {
		return c.fault
	}
	if c.Guard != Off && c.OnOOM == Retry && c.MaxMem == 0 {
		return fmt.Errorf("%s: on-oom=retry needs a ceiling: also set max-mem, to a size such as 64G",
			c.Origin("on-oom"))
	}
	if c.Guard != Off && c.OnTimeout == Retry && c.MaxTime == 0 {
		return fmt.Errorf("%s: on-timeout=retry needs a ceiling: also set max-time, to a duration such as 48h",
			c.Origin("on-timeout"))
	}
	return nil
}

// parseFlags reads text such as `--on-oom=warn --max-restarts 3`, where the x- of a flag is
// optional. locate gives the origin of a word, or of all the text for "". It returns every fault.
func parseFlags(text string, forStep bool, locate func(word string) string) ([]Assignment, error) {
	words, err := shlex.Split(text)
	if err != nil {
		return nil, fmt.Errorf("%s: a quote is never closed, or a backslash ends the text", locate(""))
	}
	var (
		assignments []Assignment
		faults      []error
	)
	for i := 0; i < len(words); i++ {
		spelling, value, attached := strings.Cut(words[i], "=")
		name, isFlag := strings.CutPrefix(spelling, "--")
		name = strings.TrimPrefix(strings.ToLower(name), FlagPrefix)
		a := Assignment{Name: name, Value: value, Origin: locate(spelling)}
		d, known := Find(name)
		var fault error
		switch {
		case !isFlag && i > 0 && !strings.ContainsAny(spelling, "-–—"):
			fault = fmt.Errorf("%q belongs to no flag: put quotes around a value with spaces", words[i])
		case !isFlag:
			fault = fmt.Errorf("%q is not a flag: write it with two plain dashes, like --on-oom=warn", words[i])
		case attached:
		case known && d.IsSwitch():
			a.Value = "true"
		case i+1 < len(words) && !strings.HasPrefix(words[i+1], "--"):
			i++
			a.Value = words[i]
		case known:
			fault = fmt.Errorf("%s needs a value: write --%[1]s=%s", name, d.Syntax())
		}
		if fault != nil {
			faults = append(faults, fmt.Errorf("%s: %w", a.Origin, fault))
			continue
		}
		if err := a.Check(forStep); err != nil {
			faults = append(faults, err)
			continue
		}
		assignments = append(assignments, a)
	}
	return assignments, errors.Join(faults...)
}

// ParseOptions reads the value of XBATCH_OPTIONS.
func ParseOptions(text string, forStep bool) ([]Assignment, error) {
	return parseFlags(text, forStep, func(string) string { return OptionsVariable })
}

// ParseDirectives reads the #XBATCH lines in a script's header.
func ParseDirectives(file string, header []string) ([]Assignment, error) {
	var (
		assignments []Assignment
		faults      []error
	)
	for i, line := range header {
		text, ok := strings.CutPrefix(line, "#XBATCH")
		if !ok || text != "" && !strings.ContainsAny(text[:1], " \t-") {
			continue
		}
		found, err := parseFlags(text, false, func(word string) string {
			return fmt.Sprintf("%s:%d:%d", file, i+1, max(0, strings.Index(line, word))+1)
		})
		assignments = append(assignments, found...)
		faults = append(faults, err)
	}
	return assignments, errors.Join(faults...)
}
