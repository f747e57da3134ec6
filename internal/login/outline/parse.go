package outline

import (
	"mvdan.cc/sh/v3/syntax"

	"xbatch/internal/shell"
)

// Parse reads a script for sh or bash. Any other, or a syntax error, gives nil.
func Parse(script []byte) *syntax.File {
	name, _ := shell.Language(script)
	if name != "bash" && name != "sh" && name != "dash" {
		return nil
	}
	return shell.Parse(string(script))
}
