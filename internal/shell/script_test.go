package shell

import (
	"fmt"
	"strings"
	"testing"

	"xbatch/internal/dev/mutate"
)

func spell(commands []Command) string {
	var names []string
	for _, c := range commands {
		name := c.Words[0]
		if c.IsPiped {
			name = "|" + name
		}
		names = append(names, name)
	}
	return strings.Join(names, " ")
}

// Each is a text, and its commands with those of each background job, or "?" if it cannot be followed.
var parsed = [][2]string{
	{"a 1; B=2 b >x 2>&1 && c || d # e\nf | g |& h", "a b c d f |g |h"},
	{"while a; do b >>x; done >y 2>&1 &\nc &", "a b c [1: a b]"},
	{"a | b & c && d & (e) | { f; } &", "a |b c d e f [1: c d] [2: e f]"},
	{"f() { a; g; }\nfunction g {\n b; f\n}\nf & c", "a b c [1: a b]"},
	{"for i in $(a) x; do if b; then c; elif d; then e; else f; fi; done", "a b c d e f"},
	{"for ((i = 0; i < $(a); i++)); do ((n += 1)); b; done; for x do c; done", "a b c"},
	{"case $(a) in\n x|y) b;;\n (z) c ;& *) d\nesac &", "a b c d [1: a b c d]"},
	{"e \"$(a \")\"),`b`\" '$(no)' ${x:-$(c)} $((1 + (2))) <(d) \\\n more", "e a b c d"},
	{"[[ $x == @(a|b) && -n $(a) ]] && x=(1 2\n3) y+=$(b) z=()", "a b"},
	{"a `b \\`c\\``", "a b c"},
	{"a <<-'END' &\n\twhile ( '\n\tEND\nb <<<c", "a b"},
	{`"$PYTHON" x; ${run} y; 'a' z; ! time "sl"e\ep`, "$ $ a sleep"},
	{"a done; b '&' \\& \"&\" x#y; c &>x", "a b c"},
	{"while a; do b", "?"},
	{"a 'b", "?"},
	{"a )", "?"},
	{"a ;; b", "?"},
	{"a <<END\nb", "?"},
	{strings.Repeat("( ", 9999) + "a" + strings.Repeat(" )", 9999), "?"},
}

func TestScriptOf(t *testing.T) {
	for _, c := range parsed {
		script, ok := ScriptOf(c[0])
		got := spell(script.Commands)
		for _, job := range script.Background {
			got += fmt.Sprintf(" [%d: %s]", job.Subshells, spell(job.Commands))
		}
		if !ok {
			got = "?"
		}
		if got != c[1] {
			t.Errorf("%.80q: got %s, want %s", c[0], got, c[1])
		}
	}
}

// The guard parses whatever a job's shells run, so no text may make that panic or go on for ever.
func FuzzScriptOf(f *testing.F) {
	var texts []string
	for _, c := range parsed {
		texts = append(texts, c[0])
	}
	for _, text := range mutate.Seeds(texts...) {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		script, _ := ScriptOf(text)
		for _, c := range script.Commands {
			if len(c.Words) == 0 {
				t.Errorf("%q has a command without a name", text)
			}
		}
	})
}
