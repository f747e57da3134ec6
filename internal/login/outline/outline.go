// Package outline reads in a job's script what the guard must know at a kill, or when mpirun fails. That is done
// once, at submission, and travels in the plan.
package outline

import (
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"xbatch/internal/plan"
	"xbatch/internal/shell"
)

// Read outlines a script. scratch are the patterns of words that name a scratch place. Of a script that
// cannot be parsed nothing is known.
func Read(script []byte, scratch shell.Patterns) plan.Script {
	program := Parse(script)
	if program == nil {
		return plan.Script{}
	}
	o := outline{source: string(script), program: program}
	o.collect()
	tested := o.findTested()
	return plan.Script{
		Tested:            o.spell(tested),
		WaitsForOne:       o.waitsForOne(),
		WaitLine:          o.waitLine(),
		TestsWait:         o.testsWait(tested),
		AwaitsAll:         o.awaitsAll(),
		CopiesFromScratch: o.runs("cp", "rsync", "mv", "tar") && o.names(scratch),
	}
}

type outline struct {
	source  string
	program *syntax.File
	// calls are the simple commands, and functions the bodies by their names.
	calls     []call
	functions map[string]*syntax.Stmt
	// handlers are the functions that are called by traps alone.
	handlers map[string]bool
}

// call is a simple command, and where it stands.
type call struct {
	*syntax.CallExpr
	function       string
	inFor, inWhile bool
}

func (c call) name() string {
	if len(c.Args) == 0 {
		return ""
	}
	return c.Args[0].Lit()
}

func (o *outline) text(node syntax.Node) string {
	return o.source[node.Pos().Offset():min(int(node.End().Offset()), len(o.source))]
}

func (o *outline) collect() {
	o.functions, o.handlers = map[string]*syntax.Stmt{}, map[string]bool{}
	o.collectIn(o.program, call{})
	for _, c := range o.calls {
		if c.name() == "trap" && len(c.Args) > 1 {
			for _, word := range shell.Words(o.text(c.Args[1])) {
				o.handlers[word] = true
			}
		}
	}
	for _, c := range o.calls {
		if !o.handlers[c.function] {
			delete(o.handlers, c.name())
		}
	}
}

// collectIn notes the calls below top, which stands where place does.
func (o *outline) collectIn(top syntax.Node, place call) {
	syntax.Walk(top, func(node syntax.Node) bool {
		inner := place
		switch n := node.(type) {
		case *syntax.CallExpr:
			inner.CallExpr = n
			o.calls = append(o.calls, inner)
			return true
		case *syntax.FuncDecl:
			inner.function = o.text(n.Name)
			o.functions[inner.function] = n.Body
		case *syntax.ForClause:
			inner.inFor = true
		case *syntax.WhileClause:
			inner.inWhile = true
		default:
			return true
		}
		if node != top {
			o.collectIn(node, inner)
		}
		return node == top
	})
}

// ownCalls leaves out those that only a trap makes.
func (o *outline) ownCalls() []call {
	return slices.DeleteFunc(slices.Clone(o.calls), func(c call) bool { return o.handlers[c.function] })
}

// runs reports whether a program of one of those names is run outside a trap, as by itself or by srun.
func (o *outline) runs(programs ...string) bool {
	isOne := func(word *syntax.Word) bool { return slices.Contains(programs, path.Base(word.Lit())) }
	return slices.ContainsFunc(o.ownCalls(), func(c call) bool { return slices.ContainsFunc(c.Args, isOne) })
}

// names reports whether any word matches, as it is written but for its quotes and braces.
func (o *outline) names(patterns shell.Patterns) (found bool) {
	bare := strings.NewReplacer(`"`, "", "'", "", "{", "", "}", "")
	syntax.Walk(o.program, func(node syntax.Node) bool {
		word, isWord := node.(*syntax.Word)
		if isWord && len(word.Parts) > 0 && patterns.Match(bare.Replace(o.text(word))) {
			found = true
		}
		return !found
	})
	return found
}
