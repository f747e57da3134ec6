package outline

import (
	"bytes"
	"errors"
	"io"
	"runtime"

	"mvdan.cc/sh/v3/syntax"

	"xbatch/internal/shell"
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

// Parse reads a script for sh or bash. Any other, or a syntax error, gives nil.
func Parse(script []byte) *syntax.File {
	name, _ := shell.Language(script)
	if name != "bash" && name != "sh" && name != "dash" || len(script) > maxParsed {
		return nil
	}
	program, err := syntax.NewParser(syntax.KeepComments(true)).Parse(shallowReader{bytes.NewReader(script)}, "")
	if err != nil {
		return nil
	}
	return program
}
