package stall

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"regexp"

	"xbatch/internal/node/lifecycle/action"
	"xbatch/internal/node/lifecycle/event"
)

const (
	// maxLine is how much of a log is in memory at once.
	maxLine = 64 << 10
	// maxSearch is how much of a log one sample reads.
	maxSearch = 8 << 20
)

var (
	errTooFast  = errors.New("it grows by more than 8M between two readings")
	errLongLine = errors.New("its lines are longer than 64K")
	errShrunk   = errors.New("it keeps being emptied")
	errNoPlace  = errors.New("it is not known which of its lines are new")
)

// Log is one file of a job's log, as a sample finds it.
type Log struct {
	io.ReaderAt
	Size int64
}

// Search tries a progress-pattern on the lines that up to two logs have gained.
func Search(pattern string, logs []Log, from action.LogPlace) event.Lines {
	lines := event.Lines{From: from, To: action.LogPlace{IsKnown: true}}
	expression, err := regexp.Compile(pattern)
	for i, log := range logs {
		found := finding{next: log.Size, err: cmp.Or(err, errNoPlace)}
		if from.IsKnown && err == nil {
			found = log.search(expression, from.Offsets[i])
		}
		lines.To.Offsets[i] = found.next
		lines.Matched = lines.Matched || found.matched
		lines.Err = cmp.Or(lines.Err, found.err)
	}
	return lines
}

// finding is the outcome of a search, after which the next one starts at next.
type finding struct {
	next    int64
	matched bool
	err     error
}

// search also tries a line that has yet to end, since a progress bar ends each only when it draws the next.
// If that does not match, the next search starts with it.
func (l Log) search(expression *regexp.Regexp, from int64) (f finding) {
	f.next = from
	switch {
	case from > l.Size:
		return finding{err: errShrunk}
	case l.Size-from > maxSearch:
		f = finding{next: l.Size - maxSearch, err: errTooFast}
	}
	buffer := make([]byte, min(l.Size-f.next, maxLine))
	for read := f.next; read < l.Size; {
		text := buffer[:min(l.Size-f.next, maxLine)]
		if n, err := l.ReadAt(text, f.next); n < len(text) {
			return finding{next: f.next, err: err}
		}
		if hasMatch(expression, text) {
			return finding{next: l.Size, matched: true}
		}
		read = f.next + int64(len(text))
		ended := bytes.LastIndexAny(text, "\r\n") + 1
		if ended == 0 && len(text) == maxLine { // a match may reach across the cut
			ended, f.err = maxLine, errLongLine
		}
		f.next += int64(ended)
	}
	return f
}

func hasMatch(expression *regexp.Regexp, text []byte) bool {
	for line := range bytes.FieldsFuncSeq(text, func(r rune) bool { return r == '\n' || r == '\r' }) {
		// A line of ours follows a progress bar without a break.
		theirs, _, _ := bytes.Cut(line, []byte("xbatch: "))
		if len(theirs) > 0 && expression.Match(theirs) {
			return true
		}
	}
	return false
}
