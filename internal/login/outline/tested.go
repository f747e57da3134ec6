package outline

import (
	"maps"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"xbatch/internal/plan"
)

// tested holds the commands whose status the script looks at.
type tested map[syntax.Command]bool

func (o *outline) findTested() tested {
	t := tested{}
	syntax.Walk(o.program, func(node syntax.Node) bool {
		t.addConditions(node)
		for _, list := range listsOf(node) {
			t.addInspected(list)
		}
		return true
	})
	// A function may be called by one that is tested, and so on.
	for before := -1; len(t) > before; {
		before = len(t)
		for _, name := range o.testedFunctions(t) {
			t.add(o.functions[name])
		}
	}
	return t
}

func (t tested) addConditions(node syntax.Node) {
	switch n := node.(type) {
	case *syntax.IfClause:
		t.addLast(n.Cond)
	case *syntax.WhileClause:
		t.addLast(n.Cond)
	case *syntax.BinaryCmd:
		// After `prog && break`, what follows is the script's answer to a failure.
		if n.Op == syntax.OrStmt || n.Op == syntax.AndStmt && leaves(n.Y) {
			t.add(n.X)
		}
	}
}

// addInspected adds the commands that are followed by a look at $?.
func (t tested) addInspected(list []*syntax.Stmt) {
	for i := 1; i < len(list); i++ {
		if readsFirst(list[i], "?", "PIPESTATUS") {
			t.add(list[i-1])
		}
	}
}

func (t tested) addLast(list []*syntax.Stmt) {
	if len(list) > 0 {
		t.add(list[len(list)-1])
	}
}

// add adds each command whose failure is that of the statement. In `(prog; touch done) || ...` that is
// not prog, whose shell must stop.
func (t tested) add(statement *syntax.Stmt) {
	if statement == nil || statement.Background {
		return
	}
	switch c := statement.Cmd.(type) {
	case *syntax.CallExpr:
		t[c] = true
		t.addSubstituted(c)
	case *syntax.Subshell:
		t[c] = true
		t.addLast(c.Stmts)
	case *syntax.Block:
		t.addLast(c.Stmts)
	case *syntax.BinaryCmd:
		t.add(c.X)
		t.add(c.Y)
	case *syntax.TimeClause:
		t.add(c.Stmt)
	case *syntax.IfClause:
		for branch := c; branch != nil; branch = branch.Else {
			t.addLast(branch.Then)
		}
	case *syntax.CaseClause:
		for _, item := range c.Items {
			t.addLast(item.Stmts)
		}
	}
}

// addSubstituted adds the prog of `x=$(prog)`, whose status is the assignment's.
func (t tested) addSubstituted(c *syntax.CallExpr) {
	if len(c.Args) > 0 {
		return
	}
	syntax.Walk(c, func(node syntax.Node) bool {
		substitution, isOne := node.(*syntax.CmdSubst)
		if isOne {
			t.addLast(substitution.Stmts)
		}
		return !isOne
	})
}

func listsOf(node syntax.Node) [][]*syntax.Stmt {
	switch n := node.(type) {
	case *syntax.File:
		return [][]*syntax.Stmt{n.Stmts}
	case *syntax.Block:
		return [][]*syntax.Stmt{n.Stmts}
	case *syntax.Subshell:
		return [][]*syntax.Stmt{n.Stmts}
	case *syntax.CmdSubst:
		return [][]*syntax.Stmt{n.Stmts}
	case *syntax.CaseItem:
		return [][]*syntax.Stmt{n.Stmts}
	case *syntax.ForClause:
		return [][]*syntax.Stmt{n.Do}
	case *syntax.IfClause:
		return [][]*syntax.Stmt{n.Cond, n.Then}
	case *syntax.WhileClause:
		return [][]*syntax.Stmt{n.Cond, n.Do}
	}
	return nil
}

// leaves reports whether a statement ends by leaving its loop, its function or the script.
func leaves(statement *syntax.Stmt) bool {
	switch c := statement.Cmd.(type) {
	case *syntax.CallExpr:
		return slices.Contains([]string{"break", "continue", "return", "exit"}, call{CallExpr: c}.name())
	case *syntax.Block:
		return len(c.Stmts) > 0 && leaves(c.Stmts[len(c.Stmts)-1])
	}
	return false
}

// readsFirst reports whether a statement reads one of the variables before it has run any command.
func readsFirst(statement *syntax.Stmt, variables ...string) (reads bool) {
	over := false
	syntax.Walk(statement, func(node syntax.Node) bool {
		switch node.(type) {
		case *syntax.FuncDecl:
			over = true
		case *syntax.CallExpr, *syntax.TestClause, *syntax.ArithmCmd,
			*syntax.DeclClause, *syntax.LetClause, *syntax.Word:
			reads = reads || !over && mentions(node, variables)
			over = true
		}
		return !over
	})
	return reads
}

func mentions(top syntax.Node, variables []string) (found bool) {
	syntax.Walk(top, func(node syntax.Node) bool {
		variable, isOne := node.(*syntax.ParamExp)
		if isOne && variable.Param != nil && slices.Contains(variables, variable.Param.Value) {
			found = true
		}
		return !found
	})
	return found
}

// testedFunctions lists those of which any call is tested. bash does not say which call it is in, and in
// doubt the script goes on as under sbatch.
func (o *outline) testedFunctions(t tested) (names []string) {
	for _, c := range o.calls {
		if t[c.CallExpr] && o.functions[c.name()] != nil {
			names = append(names, c.name())
		}
	}
	return names
}

// spell lists the commands as plan.Script.Tested does. It goes by their text where it can, since bash
// gives a wrong line for a pipeline.
func (o *outline) spell(t tested) string {
	untested := map[string]bool{}
	for _, c := range o.calls {
		if !t[c.CallExpr] {
			untested[o.key(c.CallExpr)] = true
		}
	}
	keys := map[string]bool{}
	for command := range t {
		key, name := o.key(command), nameOf(command)
		if name == "eval" { // bash gives the text that it has made
			key = ""
		}
		switch {
		case slices.Contains(builtinTests, name):
		case key != "" && !untested[key]:
			keys[key] = true
		default:
			for line := command.Pos().Line(); line <= command.End().Line(); line++ {
				keys[plan.AtLine(key, int(line))] = true
			}
		}
	}
	return strings.Join(slices.Sorted(maps.Keys(keys)), " ")
}

func (o *outline) key(command syntax.Command) string {
	c, isCall := command.(*syntax.CallExpr)
	if !isCall { // a subshell, which bash prints without the comments at its top
		return plan.CommandKey("(" + o.source[firstIn(command).Offset():command.End().Offset()])
	}
	var words []string
	for _, assignment := range c.Assigns {
		words = append(words, o.text(assignment))
	}
	for _, argument := range c.Args {
		words = append(words, o.text(argument))
	}
	return plan.CommandKey(strings.Join(words, " "))
}

func firstIn(command syntax.Command) syntax.Pos {
	if subshell, isOne := command.(*syntax.Subshell); isOne && len(subshell.Stmts) > 0 {
		return subshell.Stmts[0].Pos()
	}
	return command.Pos()
}

// builtinTests are the commonest conditions. They cannot be killed, and are kept out of the plan.
var builtinTests = []string{"[", "test", "cd", "read"}

func nameOf(command syntax.Command) string {
	if c, isCall := command.(*syntax.CallExpr); isCall {
		return call{CallExpr: c}.name()
	}
	return ""
}
