package shell

import (
	"errors"
	"io"
	"runtime"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

const (
	// maxParsed is far beyond any script that a person has written.
	maxParsed = 256 << 10
	// maxCalls is how deep the parser's own calls may nest.
	maxCalls = 5000
)

// shallowReader stops the parser before deep nesting overflows its stack, which Go cannot recover from.
type shallowReader struct{ io.Reader }

func (r shallowReader) Read(p []byte) (int, error) {
	if runtime.Callers(maxCalls, make([]uintptr, 1)) > 0 {
		return 0, errors.New("the script is nested too deeply")
	}
	return r.Reader.Read(p)
}

// Parse reads the text of bash or dash. One that is too long, or has a syntax error, gives nil.
func Parse(text string) *syntax.File {
	if len(text) > maxParsed {
		return nil
	}
	program, err := syntax.NewParser(syntax.KeepComments(true)).Parse(shallowReader{strings.NewReader(text)}, "")
	if err != nil {
		return nil
	}
	return program
}
