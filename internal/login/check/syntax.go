package check

import (
	"bytes"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// checkLateDirectives goes by the parser's comments, since a directive in a here-document is
// meant for another job.
func (l *linter) checkLateDirectives() {
	if l.program == nil {
		return
	}
	syntax.Walk(l.program, func(node syntax.Node) bool {
		comment, ok := node.(*syntax.Comment)
		if ok && int(comment.Pos().Line()) > len(l.header) && comment.Pos().Col() == 1 &&
			(strings.HasPrefix(comment.Text, "SBATCH") || strings.HasPrefix(comment.Text, "XBATCH")) {
			l.add(int(comment.Pos().Line()), 1,
				"this directive is ignored, because a command comes before it: move it up")
		}
		return true
	})
}

// commands returns the names that the script calls. exec counts only when it runs a program.
func commands(program *syntax.File) map[string]bool {
	names := map[string]bool{}
	syntax.Walk(program, func(node syntax.Node) bool {
		if call, ok := node.(*syntax.CallExpr); ok && len(call.Args) > 0 {
			name := call.Args[0].Lit()
			if name != "exec" || len(call.Args) > 1 {
				names[name] = true
			}
		}
		return true
	})
	return names
}

func nameOf(variable *syntax.ParamExp) string {
	if variable.Param == nil {
		return ""
	}
	return variable.Param.Value
}

// checkOwnDirectory finds `dirname "$0"`, which in a job names the directory of a copy.
func (l *linter) checkOwnDirectory() {
	// A script that queries Slurm for its path uses $0 only outside a job.
	script := l.request.Script
	knowsOfCopy := bytes.Contains(script, []byte("SLURM_SUBMIT_DIR")) || bytes.Contains(script, []byte("scontrol"))
	if l.program == nil || knowsOfCopy {
		return
	}
	syntax.Walk(l.program, func(node syntax.Node) bool {
		call, ok := node.(*syntax.CallExpr)
		if !ok || len(call.Args) == 0 || call.Args[0].Lit() != "dirname" {
			return true
		}
		own := false
		syntax.Walk(call, func(node syntax.Node) bool {
			variable, ok := node.(*syntax.ParamExp)
			own = own || ok && (nameOf(variable) == "0" || nameOf(variable) == "BASH_SOURCE")
			return !own
		})
		if own {
			l.add(int(call.Pos().Line()), int(call.Pos().Col()),
				"a job runs a copy of its script, so this is not the script's directory: use $SLURM_SUBMIT_DIR")
		}
		return !own
	})
}
