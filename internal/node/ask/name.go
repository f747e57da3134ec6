package ask

import (
	"iter"
	"slices"
	"strconv"
	"strings"

	"xbatch/internal/job"
	"xbatch/internal/node/procfs"
	"xbatch/internal/node/proctree"
	"xbatch/internal/settings"
)

// maxArguments is how many of a program's arguments are tried as its input.
const maxArguments = 20

// outputOptions name a file that may quote the input of this run, or that of an earlier one.
var outputOptions = []string{"o", "out", "output", "log"}

// nameFor returns the path of the stop file that a process looks for, as it would spell it. A wrong
// name would pass for a request, or stop another run, so any doubt is an error.
func nameFor(p *proctree.Process, recipe settings.Recipe) (string, error) {
	if !strings.Contains(recipe.File, "{") {
		return recipe.File, nil
	}
	return fillName(recipe.File, inputsOf(p), procfs.Environ(p.PID))
}

// inputsOf reads the start of each text file that a process has as its stdin or as an argument. It holds
// one at a time, since the guard's memory is the job's.
func inputsOf(p *proctree.Process) iter.Seq[input] {
	proc := "/proc/" + strconv.Itoa(p.PID)
	paths := []string{proc + "/fd/0"}
	names := []string{"stdin"}
	for _, name := range inputNames(p.Argv) {
		paths = append(paths, seenBy(proc, name))
		names = append(names, name)
	}
	return func(yield func(input) bool) {
		for i, path := range paths {
			text := procfs.ReadRegular(path)
			isText := text != "" && !strings.Contains(text, "\x00")
			if isText && !yield(input{names[i], text}) {
				return
			}
		}
	}
}

// inputNames lists the arguments and values of options that may name an input.
func inputNames(argv []string) (names []string) {
	option := ""
	for i := 1; i < len(argv) && i <= maxArguments; i++ {
		name := argv[i]
		if strings.HasPrefix(name, "-") {
			option, name, _ = strings.Cut(strings.TrimLeft(name, "-"), "=")
		}
		if name == "" {
			continue
		}
		if !slices.Contains(outputOptions, option) {
			names = append(names, name)
		}
		option = ""
	}
	return names
}

// fillName replaces each {SECTION/KEY:DEFAULT} in a name.
func fillName(name string, inputs iter.Seq[input], env job.Env) (string, error) {
	before, rest, _ := strings.Cut(name, "{")
	text, after, found := strings.Cut(rest, "}")
	if !found {
		return name, nil
	}
	value, err := parseField(text, env).valueIn(inputs)
	if err != nil {
		return "", err
	}
	after, err = fillName(after, inputs, env)
	if err != nil {
		return "", err
	}
	return before + value + after, nil
}
