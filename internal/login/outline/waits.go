package outline

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"xbatch/internal/shell"
)

// enders are the commands with which a script gets rid of one in the background.
var enders = []string{"kill", "pkill", "killall", "scancel", "disown"}

func (o *outline) ownWaits() []call {
	return slices.DeleteFunc(o.ownCalls(), func(c call) bool { return c.name() != "wait" })
}

func (o *outline) waitsForOne() bool {
	operands := map[string]bool{}
	for _, c := range o.ownWaits() {
		operand := strings.Trim(o.text(c.Args[len(c.Args)-1]), `"`)
		if len(c.Args) != 2 || c.inFor || strings.ContainsAny(operand, "@*-(`") {
			return false
		}
		operands[operand] = true
	}
	return len(operands) == 1
}

func (o *outline) waitLine() (line int) {
	for _, c := range o.ownWaits() {
		if c.function == "" && !c.inFor && !c.inWhile {
			line = int(c.End().Line())
		}
	}
	return line
}

// testsWait leaves out a wait without an operand, which always succeeds.
func (o *outline) testsWait(t tested) bool {
	return slices.ContainsFunc(o.ownWaits(), func(c call) bool { return t[c.CallExpr] && len(c.Args) > 1 })
}

// awaitsAll reports whether the script could not end while any of its background commands runs. Either a
// plain wait follows them all, or it keeps the pid of each and has no other use for that.
func (o *outline) awaitsAll() bool {
	waits := o.ownWaits()
	if len(waits) == 0 || o.runs(enders...) {
		return false
	}
	last, keepsPids := o.background()
	if slices.ContainsFunc(waits, func(c call) bool { return len(c.Args) == 1 && c.Pos().Offset() > last.Offset() }) {
		return true
	}
	isEnder := func(word string) bool { return slices.Contains(enders, word) }
	return keepsPids && !slices.ContainsFunc(shell.Words(o.source), isEnder)
}

// background finds the last command that ends in &, and reports whether each is followed by a use of $!.
func (o *outline) background() (last syntax.Pos, keepsPids bool) {
	keepsPids = true
	syntax.Walk(o.program, func(node syntax.Node) bool {
		for _, list := range listsOf(node) {
			for i, statement := range list {
				if !statement.Background {
					continue
				}
				if statement.Pos().Offset() > last.Offset() {
					last = statement.Pos()
				}
				keepsPids = keepsPids && i+1 < len(list) && readsFirst(list[i+1], "!")
			}
		}
		return true
	})
	return last, keepsPids
}
