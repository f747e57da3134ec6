package options

import (
	"bytes"
	"strings"
)

// ForeignWindow is how many lines that are not comments sbatch reads past in search of #PBS and
// #BSUB directives.
const ForeignWindow = 100

// Foreign holds the directives for another scheduler that sbatch would obey.
type Foreign struct {
	Lines []string
	// Depth counts the lines that are not comments before the last of them.
	Depth   int
	dialect dialect
}

type dialect struct {
	prefix  string
	bare    string // the letters that take no value
	letters map[byte]string
}

var dialects = []dialect{
	{"#BSUB", "x", map[byte]string{
		'c': "chdir", 'e': "error", 'J': "job-name", 'm': "nodelist", 'M': "mem-per-cpu",
		'n': "ntasks", 'o': "output", 'q': "partition", 'W': "time", 'x': "exclusive",
	}},
	{"#PBS", "hIVz", map[byte]string{
		'a': "begin", 'A': "account", 'd': "chdir", 'e': "error", 'h': "hold", 'J': "array",
		'l': "", 'm': "mail-type", 'M': "mail-user", 'N': "job-name", 'o': "output", 'p': "nice",
		'q': "partition", 't': "array", 'v': "export", 'w': "chdir", 'W': "",
	}},
}

// pbsResources maps the keys of #PBS -l and -W to the options that they decide.
var pbsResources = map[string][]string{
	"walltime": {"time"}, "cput": {"time"}, "pcput": {"time"}, "mem": {"mem"}, "file": {"tmp"},
	"nodes": {"nodes", "ntasks"}, "select": {"nodes"}, "ncpus": {"mincpus", "cpus-per-task"},
	"mpiprocs": {"ntasks-per-node"}, "mppwidth": {"ntasks"}, "mppnppn": {"ntasks-per-node"},
	"mppdepth": {"cpus-per-task"}, "mppnodes": {"nodelist"}, "nice": {"nice"},
	"proc": {"constraint"}, "naccelerators": {"gres"}, "depend": {"dependency"},
}

// IsForeign reports whether line is a #PBS or #BSUB directive.
func IsForeign(line string) bool {
	return strings.HasPrefix(line, "#PBS") || strings.HasPrefix(line, "#BSUB")
}

// FindForeign returns the script's #BSUB directives or, if it has none, its #PBS ones.
func FindForeign(script []byte) Foreign {
	for _, d := range dialects {
		found, depth := Foreign{dialect: d}, 0
		for line := range bytes.Lines(script) {
			if bytes.HasPrefix(line, []byte(d.prefix)) {
				found.Lines = append(found.Lines, strings.TrimSuffix(string(line), "\n"))
				found.Depth = depth
			} else if line[0] != '#' {
				depth++
				if depth > ForeignWindow {
					break
				}
			}
		}
		if len(found.Lines) > 0 {
			return found
		}
	}
	return Foreign{}
}

// Flags translates the directives into the options that they decide.
func (f Foreign) Flags() Flags {
	var words []string
	for _, line := range f.Lines {
		split, _ := SplitDirective(line[len(f.dialect.prefix):]) // sbatch reports the fault
		words = append(words, split...)
	}
	var flags Flags
	for i := 0; i < len(words); i++ {
		letters, ok := strings.CutPrefix(words[i], "-")
		for ok && letters != "" {
			letter, value := letters[0], ""
			letters = letters[1:]
			switch {
			case strings.IndexByte(f.dialect.bare, letter) >= 0:
			case letters != "":
				value, letters = letters, ""
			case i+1 < len(words):
				i++
				value = words[i]
			}
			flags = append(flags, f.dialect.translate(letter, value)...)
		}
	}
	return flags
}

func (d dialect) translate(letter byte, value string) Flags {
	name, known := d.letters[letter]
	if !known {
		return nil
	}
	if name != "" {
		return Flags{{Name: name, Value: value, HasValue: value != ""}}
	}
	var flags Flags
	for item := range strings.SplitSeq(value, ",") {
		for part := range strings.SplitSeq(item, ":") {
			key, _, _ := strings.Cut(part, "=")
			_, rest, _ := strings.Cut(item, key+"=")
			for _, name := range pbsResources[key] {
				flags = append(flags, Flag{Name: name, Value: rest, HasValue: true})
			}
		}
	}
	return flags
}
