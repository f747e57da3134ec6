package options

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
)

const blanks = " \t\n\v\f\r"

// MaxHeader is the most lines that we read before a script's first command.
const MaxHeader = 100_000

// Header returns the lines at the top of script in which sbatch looks for #SBATCH: those before
// the first command. They include the interpreter line and have no line ends. It stops after
// one more than MaxHeader.
func Header(script []byte) []string {
	var lines []string
	for line := range bytes.Lines(script) {
		text := bytes.TrimLeft(line, blanks)
		isCommand := len(text) > 0 && text[0] != '#'
		if isCommand || len(lines) > MaxHeader {
			break
		}
		lines = append(lines, strings.TrimSuffix(string(line), "\n"))
	}
	return lines
}

// DirectiveText returns what follows #SBATCH, or the obsolete #SLURM, on a line.
func DirectiveText(line string) (string, bool) {
	if text, ok := strings.CutPrefix(line, "#SBATCH"); ok {
		return text, true
	}
	return strings.CutPrefix(line, "#SLURM")
}

// DirectiveError is a directive that sbatch would refuse.
type DirectiveError struct {
	Line int
	Err  error
}

func (e *DirectiveError) Error() string { return fmt.Sprintf("line %d: %v", e.Line, e.Err) }

// Directives returns the options in header, for each component of the job. The words of all its
// lines are read as one command line.
func (s Scanner) Directives(header []string) ([]Flags, error) {
	type component struct {
		words []string
		lines []int
	}
	components := []component{{}}
	for i, line := range header {
		text, ok := DirectiveText(line)
		if !ok {
			continue
		}
		words, err := SplitDirective(text)
		if err != nil {
			return nil, &DirectiveError{i + 1, err}
		}
		if len(words) > 0 && startsComponent(words[0]) {
			components = append(components, component{})
		}
		last := &components[len(components)-1]
		for _, word := range words {
			if startsComponent(word) {
				break
			}
			last.words = append(last.words, word)
			last.lines = append(last.lines, i+1)
		}
	}
	all := make([]Flags, len(components))
	for i, c := range components {
		flags, next, err := s.Scan(c.words, 0)
		if err == nil && next < len(c.words) {
			err = fmt.Errorf("%q belongs to no option: quote the value, or put # before a comment", c.words[next])
		}
		if err != nil {
			return nil, &DirectiveError{c.lines[next], err}
		}
		all[i] = flags
	}
	return all, nil
}

func startsComponent(word string) bool {
	return strings.EqualFold(word, "hetjob") || strings.EqualFold(word, "packjob")
}

// SplitDirective splits a directive's text into words. Unlike a shell, Slurm honours a backslash
// inside single quotes, starts a comment in mid-word, and drops the line from an empty word on.
func SplitDirective(text string) ([]string, error) {
	var words []string
	for {
		text = strings.TrimLeft(text, blanks)
		if strings.HasPrefix(text, ":") {
			return nil, errors.New("a word in a directive cannot start with a colon")
		}
		word, rest, err := firstWord(text)
		if err != nil || word == "" {
			return words, err
		}
		words, text = append(words, word), rest
	}
}

func firstWord(text string) (word, rest string, err error) {
	var (
		out   []byte
		quote byte
	)
	for i := 0; i < len(text); i++ {
		c := text[i]
		switch {
		case c == '\\':
			i++
			if i < len(text) {
				out = append(out, text[i])
			}
		case quote != 0 && c == quote:
			quote = 0
		case quote != 0:
			out = append(out, c)
		case c == '"' || c == '\'':
			quote = c
		case c == '#':
			return string(out), "", nil
		case strings.IndexByte(blanks, c) >= 0:
			return string(out), text[i:], nil
		default:
			out = append(out, c)
		}
	}
	if quote != 0 {
		return "", "", fmt.Errorf("the quote %c is never closed", quote)
	}
	return string(out), "", nil
}

// QuoteDirective spells word, which must not hold a line break, so that every release reads it
// back whole.
func QuoteDirective(word string) string {
	if word != "" && word[0] != ':' && !strings.ContainsAny(word, blanks+`\"'#`) {
		return word
	}
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(word) + `"`
}
