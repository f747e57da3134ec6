// Package excerpt finds the lines of a log that explain a failure. It does no I/O.
package excerpt

import (
	"regexp"
	"slices"
	"strings"

	"xbatch/internal/ui"
)

const (
	maxLines = 3
	// maxLength is in characters.
	maxLength = 200
	// lookBack is how many of the last lines may hold the error.
	lookBack = 60
)

// Excerpt is a few lines that are safe to show.
type Excerpt struct {
	Log   string   `json:"log"`
	Lines []string `json:"lines"`
	// IsError means that they read like one. Otherwise they are only the last.
	IsError bool `json:"-"`
	// Sign is what is known of that error, if anything.
	Sign Sign `json:"-"`
}

var (
	// escapes are those that colour a terminal or set its title, whose remains would be noise.
	escapes = regexp.MustCompile("\x1b(\\[[0-?]*[ -/]*[@-~]|\\][^\a\x1b]*(\a|\x1b\\\\))")
	// scriptPath is where the job has run its script from, which is none of the user's places.
	scriptPath = regexp.MustCompile(`^/\S*/slurm_script:`)
	// quantities differ between tasks that have the same error: numbers, paths and what is quoted.
	quantities = regexp.MustCompile(`'[^']*'|"[^"]*"|[^\s:]*[0-9/][^\s:]*|\w+\.[a-z]\w*\b`)
)

// Of picks the lines from the end of a log. It reports false if the job has printed none.
func Of(log, end string) (Excerpt, bool) {
	lines := ownLines(end)
	e := Excerpt{Log: log}
	frame := "" // the innermost of a traceback that is not in a library, if any is not
	for _, line := range lines {
		switch {
		case strings.HasPrefix(line, pythonFrame):
			if frame == "" || !strings.Contains(line, "/lib/python") {
				frame = line
			}
		case frame != "" && !strings.HasPrefix(line, " "): // an exception may have any name
			e.Lines, e.IsError, frame = append(e.Lines, frame, line), true, ""
		case isError(line):
			e.Lines, e.IsError = append(e.Lines, line), true
		}
	}
	if !e.IsError {
		e.Lines = lines
	}
	e.Lines = lastOf(e.Lines)
	e.Sign = signIn(e.Lines)
	for i, line := range e.Lines {
		e.Lines[i] = clip(strings.TrimSpace(line))
	}
	return e, len(e.Lines) > 0
}

const pythonFrame = `  File "`

// ownLines returns the last lines that the job itself has printed in its last attempt, less those of stacks.
func ownLines(text string) (lines []string) {
	all := strings.FieldsFunc(text, func(r rune) bool { return r == '\n' || r == '\r' })
	for i, line := range slices.Backward(all) {
		opensAttempt := strings.HasPrefix(line, "xbatch: attempt ") && strings.Contains(line, "the last one")
		if len(lines) == lookBack || opensAttempt {
			break
		}
		// Python quotes the source below each frame, and that may hold any word.
		isSource := strings.HasPrefix(line, "    ") && i > 0 && strings.HasPrefix(all[i-1], pythonFrame)
		if !isSource && !isNoise(line) {
			lines = append(lines, clean(line))
		}
	}
	slices.Reverse(lines)
	return lines
}

func clean(line string) string {
	if strings.Contains(line, "\x1b") {
		line = escapes.ReplaceAllString(line, "")
	}
	if strings.HasPrefix(line, "/") {
		line = scriptPath.ReplaceAllString(line, "script:")
	}
	return ui.OneLine(line)
}

// isNoise is true of what the guard and Slurm say of any failure, of a trace, and of a stack's frames.
func isNoise(line string) bool {
	text := strings.TrimSpace(line)
	for _, start := range []string{"xbatch: ", "srun: error: ", "srun: Job step", "+ ", "++ ", "Traceback (most"} {
		if strings.HasPrefix(text, start) {
			return !strings.Contains(text, "Unable to")
		}
	}
	isJavaFrame := strings.HasPrefix(line, "\tat ") || strings.HasPrefix(line, "\t... ")
	return isJavaFrame || strings.Trim(text, "^~") == ""
}

// lastOf keeps the last few, each once. The first that has a sign stays too, since the others often follow from it.
func lastOf(lines []string) (last []string) {
	for _, line := range slices.Backward(lines) {
		if len(last) < maxLines && !slices.Contains(last, line) {
			last = slices.Insert(last, 0, line)
		}
	}
	first := slices.IndexFunc(lines, func(line string) bool { return signIn([]string{line}) != Sign{} })
	if first >= 0 && signIn(last) == (Sign{}) {
		last[0] = lines[first]
	}
	return last
}

func clip(line string) string {
	letters := []rune(line)
	if len(letters) <= maxLength {
		return line
	}
	return string(letters[:maxLength]) + "..."
}

// Kind is the same for excerpts that differ only in numbers, files and quoted names.
func (e Excerpt) Kind() string {
	if !e.IsError {
		return ""
	}
	return quantities.ReplaceAllString(strings.Join(e.Lines, "\n"), "_")
}
