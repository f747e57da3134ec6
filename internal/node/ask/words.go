package ask

import (
	"iter"
	"strings"
)

const (
	blanks     = " \t\r\n\ufeff"
	comments   = "!#"
	separators = "=:,;"
)

// word is a key or a value in a program's input.
type word struct {
	// text is without its quotes.
	text string
	line int
	// quote is the character around it, if any. unclosed means that its line ends before the second one.
	quote    byte
	unclosed bool
	// separator is what stands between it and the word before, other than blanks.
	separator string
	// tail is its line from the word on.
	tail string
}

// isAssigned reports whether w follows = or :, and so is no key.
func (w word) isAssigned() bool { return w.separator == "=" || w.separator == ":" }

// keyword returns w in lower case, or "" if it can only be a value.
func (w word) keyword() string {
	if w.quote != 0 || w.isAssigned() {
		return ""
	}
	return strings.ToLower(w.text)
}

// value returns w as a value, which = and : do not end. Fortran drops the blanks at its end.
func (w word) value() string {
	if w.quote != 0 {
		return strings.TrimRight(w.text, " ")
	}
	return upTo(w.tail, blanks+comments+",;")
}

// wordsOf serves both for Fortran's namelists, with prefix = 'si', and for files like CP2K's, with PROJECT si.
func wordsOf(text string) iter.Seq[word] {
	return func(yield func(word) bool) {
		number, separator := 0, ""
		for line := range strings.Lines(text) {
			number++
			line = strings.TrimLeft(line, blanks)
			if !startsWithAny(line, `'"`) { // only a quoted value goes on from the line before
				separator = ""
			}
			for {
				var gap string
				gap, line = cutGap(line)
				separator += gap
				if line == "" || startsWithAny(line, comments) {
					break
				}
				var w word
				w, line = cutWord(line)
				w.line, w.separator = number, separator
				separator = ""
				if !yield(w) {
					return
				}
			}
		}
	}
}

// cutGap skips to the next word, and returns the separators on the way.
func cutGap(line string) (found, rest string) {
	rest = strings.TrimLeft(line, blanks+separators+"{")
	gap := strings.ReplaceAll(line[:len(line)-len(rest)], "{", "")
	return strings.Join(strings.Fields(gap), ""), rest
}

// cutWord takes the word with which line starts. Inside quotes, a doubled quote stands for one.
func cutWord(line string) (w word, rest string) {
	if !startsWithAny(line, `'"`) {
		text := upTo(line, blanks+comments+separators)
		return word{text: text, tail: line}, line[len(text):]
	}
	quote := line[:1]
	var parts []string
	closed := true
	for rest = line; strings.HasPrefix(rest, quote); {
		var part string
		part, rest, closed = strings.Cut(rest[1:], quote)
		parts = append(parts, part)
	}
	return word{text: strings.Join(parts, quote), quote: line[0], unclosed: !closed}, rest
}

func startsWithAny(s, chars string) bool { return s != "" && strings.Contains(chars, s[:1]) }

// upTo returns s before the first of chars.
func upTo(s, chars string) string {
	i := strings.IndexAny(s, chars)
	if i >= 0 {
		return s[:i]
	}
	return s
}
