package ask

import (
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/google/shlex"

	"xbatch/internal/node/procfs"
	"xbatch/internal/node/proctree"
	"xbatch/internal/settings"
	"xbatch/internal/shell"
)

// nameFor returns the path of the stop file that a process looks for, as it would spell it.
func nameFor(p *proctree.Process, recipe settings.Recipe) (string, error) {
	return fillName(recipe.File, sync.OnceValue(func() string { return inputOf(p) })), nil
}

// inputOf returns the start of each file that a process has as an argument or as its stdin.
func inputOf(p *proctree.Process) string {
	proc, argv := "/proc/"+strconv.Itoa(p.PID), p.Argv
	text := procfs.ReadRegular(proc + "/fd/0")
	for _, arg := range argv[min(len(argv), 1):min(len(argv), 20)] {
		text += "\n" + procfs.ReadRegular(seenBy(proc, arg))
	}
	return text
}

// fillName replaces each {KEY:DEFAULT} with the value that follows a word like KEY in the input. That
// serves both for prefix = 'si' and for PROJECT si.
func fillName(name string, input func() string) string {
	before, rest, _ := strings.Cut(name, "{")
	field, after, found := strings.Cut(rest, "}")
	if !found {
		return name
	}
	key, fallback, _ := strings.Cut(field, ":")
	after = fillName(after, input)
	for line := range strings.Lines(input()) {
		line, _, _ = strings.Cut(line, "!")
		words, _ := shlex.Split(strings.NewReplacer("=", " ", ",", " ").Replace(line)) // the words before an open quote will do
		if i := slices.IndexFunc(words, func(word string) bool { return shell.Patterns{key}.Match(strings.ToLower(word)) }); i >= 0 && i+1 < len(words) {
			return before + strings.TrimSpace(words[i+1]) + after
		}
	}
	return before + fallback + after
}
