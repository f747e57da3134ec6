package lint

import (
	"bytes"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"xbatch/internal/shell"
)

// parse reads a script for sh or bash. Any other, or a syntax error, only means fewer findings.
func (l *linter) parse() (*syntax.File, bool) {
	if name, _ := shell.Language(l.request.Script); name != "bash" && name != "sh" && name != "dash" {
		return nil, false
	}
	program, err := syntax.NewParser(syntax.KeepComments(true)).Parse(bytes.NewReader(l.request.Script), "")
	return program, err == nil
}

// checkLateDirectives goes by the parser's comments, since a directive in a here-document is
// meant for another job.
func (l *linter) checkLateDirectives() {
	program, ok := l.parse()
	if !ok {
		return
	}
	syntax.Walk(program, func(node syntax.Node) bool {
		comment, ok := node.(*syntax.Comment)
		if ok && int(comment.Pos().Line()) > len(l.header) && comment.Pos().Col() == 1 &&
			(strings.HasPrefix(comment.Text, "SBATCH") || strings.HasPrefix(comment.Text, "XBATCH")) {
			l.add(int(comment.Pos().Line()), 1, "this directive is ignored, because a command comes before it: move it up")
		}
		return true
	})
}

// commands returns the names that the script calls. exec counts only when it runs a program.
func commands(program *syntax.File) map[string]bool {
	names := map[string]bool{}
	syntax.Walk(program, func(node syntax.Node) bool {
		if call, ok := node.(*syntax.CallExpr); ok && len(call.Args) > 0 {
			if name := call.Args[0].Lit(); name != "exec" || len(call.Args) > 1 {
				names[name] = true
			}
		}
		return true
	})
	return names
}
