package proctree

import (
	"path"
	"slices"
	"strings"

	"xbatch/internal/settings"
	"xbatch/internal/settings/xflag"
	"xbatch/internal/shell"
	"xbatch/internal/slurm/options"
)

// role is what commands do for a job, going by their text. Together they have the highest of their roles.
type role uint8

const (
	helps role = iota
	watches
	works
)

var (
	// helpers make no result, whatever their arguments.
	helpers = []string{
		"sleep", "date", "echo", "printf", "hostname", "uptime", "free", "ps", "pgrep", "seq", "mkdir",
		"true", "false", ":", "test", "[", "read", "cd", "set", "export", "local", "wait", "kill",
		"break", "continue", "return", "exit",
	}
	// shapers are helpers while they read a pipe, as the filters are.
	shapers = []string{"head", "sort", "uniq", "wc", "paste", "column"}
	// wrappers run the command that follows their options and numbers.
	wrappers = []string{"exec", "command", "timeout", "stdbuf", "nohup", "setsid", "nice", "env"}
)

func roleOfText(text string, s settings.Settings) role {
	script, ok := shell.ScriptOf(text)
	if !ok {
		return works
	}
	return roleOfAll(script.Commands, s)
}

func roleOfAll(commands []shell.Command, s settings.Settings) (highest role) {
	for _, c := range commands {
		highest = max(highest, roleOf(c, s))
	}
	return highest
}

func roleOf(c shell.Command, s settings.Settings) role {
	if len(c.Words) == 0 {
		return works
	}
	name, args := c.Words[0], c.Words[1:]
	p := &Process{Name: path.Base(name), Argv: c.Words}
	switch {
	case p.isNamedMonitor(s):
		return watches
	case p.IsStep():
		return roleOfStep(args, s)
	case p.IsShell() && len(args) > 1 && args[0] == "-c":
		return roleOfText(args[1], s)
	case slices.Contains(wrappers, name):
		c.Words = withoutOptions(args)
		return roleOf(c, s)
	case slices.Contains(helpers, name) || c.IsPiped && p.shapesOutput(s):
		return helps
	}
	return works
}

func withoutOptions(args []string) []string {
	for len(args) > 0 && strings.IndexAny(args[0], "-0123456789") == 0 {
		args = args[1:]
	}
	return args
}

// roleOfStep takes the arguments of srun, as the user has given them or as its stand-in passes them on.
func roleOfStep(args []string, s settings.Settings) (highest role) {
	line, err := xflag.Split(options.Offline(options.Srun), args)
	if err != nil || line.Unparsed != nil {
		return works
	}
	for _, c := range line.Slurm.Components {
		command, _ := cutLauncher(line.Slurm.Args[c.Operand:c.End])
		highest = max(highest, roleOf(shell.Command{Words: command}, s))
	}
	return highest
}
