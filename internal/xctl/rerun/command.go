package rerun

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/mattn/go-isatty"

	"xbatch/internal/job"
	"xbatch/internal/login/cli"
	"xbatch/internal/login/submit"
	"xbatch/internal/record"
	"xbatch/internal/settings/xflag"
	"xbatch/internal/slurm"
	"xbatch/internal/slurm/options"
	"xbatch/internal/ui"
	"xbatch/rewrite"
)

// unusable are the options with which sbatch would not tell of a new job, and return.
var unusable = []string{"wait", "quiet"}

// command is a job's command line, with its script as that is now.
type command struct {
	scanner options.Scanner
	line    xflag.Line
	source  submit.Source
	request rewrite.Request
}

func newScanner(env job.Env) (options.Scanner, error) {
	sbatch, err := slurm.Find("sbatch", env)
	return sbatch.Scanner(options.Sbatch, env), err
}

// readOptions reads those that follow the job's id.
func readOptions(scanner options.Scanner, words []string) (xflag.Line, error) {
	line, err := xflag.Split(scanner, words)
	flags := line.Slurm.Flags()
	refused, isRefused := flags.Last("wait", "wrap", "cluster", "clusters")
	switch {
	case cmp.Or(err, line.Unparsed) != nil:
		return line, cmp.Or(err, line.Unparsed)
	case len(line.Slurm.Operands()) > 0 || len(line.Slurm.Components) > 1:
		return line, errors.New("only options can follow the job's id: give one job at a time")
	case isRefused:
		return line, fmt.Errorf("a rerun cannot take --%s", refused.Name)
	case line.Explain || line.Help || line.Slurm.Informs():
		return line, errors.New("that option submits nothing: to see what a rerun would submit, give --dry-run")
	}
	return line, nil
}

// readCommand changes to the job's directory.
func readCommand(scanner options.Scanner, stored record.CommandLine, env job.Env) (command, error) {
	c := command{scanner: scanner}
	if stored.IsTooLong {
		return c, errors.New("its command line was too long to be kept")
	}
	if err := os.Chdir(string(stored.Dir)); err != nil {
		return c, fmt.Errorf("it was submitted from %s: %w", ui.OneLine(string(stored.Dir)), errors.Unwrap(err))
	}
	var err error
	c.line, err = xflag.Split(scanner, record.Strings(stored.Args))
	if err := cmp.Or(err, c.line.Unparsed); err != nil {
		return c, fmt.Errorf("its command line is no longer accepted: %w", err)
	}
	isOnStdin := len(c.line.Slurm.Operands()) == 0 && !c.line.Slurm.Flags().Has("wrap")
	if !isOnStdin || !isatty.IsTerminal(os.Stdin.Fd()) {
		c.source, err = submit.Read(c.line.Slurm, env)
	}
	switch {
	case err != nil:
		name := ui.OneLine(strings.Join(c.line.Slurm.Operands()[:min(len(c.line.Slurm.Operands()), 1)], ""))
		return c, fmt.Errorf("its script %s cannot be read: %w", name, cmp.Or(errors.Unwrap(err), err))
	case isOnStdin && len(c.source.Script) == 0:
		return c, errors.New("its script came from standard input, so give it there again, as with <FILE")
	}
	c.request, err = rewrite.Read(scanner, c.line.Slurm, c.source.Script, env.Lookup)
	if err != nil {
		return c, fmt.Errorf("%s: %w", c.name(), err)
	}
	header, _ := scanner.Directives(c.request.Header) // they have just been read
	if flag, found := slices.Concat(header...).Last(unusable...); found {
		return c, fmt.Errorf("%s has #SBATCH --%s, which a rerun cannot take: remove that line", c.name(), flag.Name)
	}
	return c, nil
}

func (c command) name() string {
	if c.source.Path == "" {
		return "the script"
	}
	return ui.OneLine(c.source.Name)
}

// changedVariables names those that the job depends on, and that no longer have the value with which it was submitted.
func (c command) changedVariables(stored record.CommandLine, env job.Env) (changed []string) {
	now := cli.Checks(c.request, env)
	for name, was := range stored.Checks {
		if check, isSet := now[name]; cli.DependsOn(c.request, name) && (!isSet || check != was) {
			changed = append(changed, name)
		}
	}
	// A script that has been fixed may name one that it did not before.
	isSameScript := cli.Digest(c.source.Script) == stored.Script
	for name := range now {
		_, wasSet := stored.Checks[name]
		hasDefault := bytes.Contains(c.source.Script, []byte("${"+name+":"))
		if !wasSet && (isSameScript || hasDefault || cli.GivesOptions(name)) {
			changed = append(changed, name)
		}
	}
	return slices.Sorted(slices.Values(changed))
}

// words returns the arguments of xbatch, with more in place of the job's own.
func (c command) words(settings []string, more options.Flags) []string {
	isDropped := func(f options.Flag) bool {
		return f.Name == "hold" || f.Name == "parsable" || slices.Contains(unusable, f.Name)
	}
	words := slices.Concat(c.line.Words(), settings)
	for i, component := range c.line.Slurm.Components {
		flags := slices.Clone(component.Flags)
		if i == 0 {
			flags = slices.Concat(flags.Beneath(more), more)
		} else {
			words = append(words, ":")
		}
		words = append(words, slices.DeleteFunc(flags, isDropped).Words()...)
	}
	operands := c.line.Slurm.Operands()
	if len(operands) > 0 && strings.HasPrefix(operands[0], "-") {
		words = append(words, "--")
	}
	return append(words, operands...)
}
