// Package strict runs a test's line of bash so that every command in it counts.
package strict

import (
	"errors"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"
	"mvdan.cc/sh/v3/syntax"
)

// subshellsCount is for $(...) in an argument, whose status bash drops.
const subshellsCount = `trap '[ $BASHPID = $$ ] || kill $$' ERR; `

// Sh is the testscript command `sh LINE`.
func Sh(ts *testscript.TestScript, neg bool, args []string) {
	line := strings.Join(args, " ")
	if neg {
		ts.Check(isOneCommand(line))
	}
	if err := Run(ts, line); (err != nil) != neg {
		ts.Fatalf("unexpected outcome: %v", err)
	}
}

// Run runs a line, which ends at its first failure. A line in which bash would overlook one fails the test.
func Run(ts *testscript.TestScript, line string) error {
	ts.Check(overlooked(line))
	return ts.Exec("bash", "-e", "-o", "pipefail", "-E", "-c", subshellsCount+line)
}

func parse(line string) (*syntax.File, error) {
	return syntax.NewParser().Parse(strings.NewReader(line), "the line")
}

// overlooked finds the forms whose failure -e passes over. Those count only where their status is
// the line's, or is tested.
func overlooked(line string) error {
	file, err := parse(line)
	if err != nil {
		return err
	}
	counted := map[*syntax.Stmt]bool{}
	countLast := func(list []*syntax.Stmt) {
		if len(list) > 0 {
			counted[list[len(list)-1]] = true
		}
	}
	for node := range syntax.Preorder(file) {
		switch node := node.(type) {
		case *syntax.File:
			countLast(node.Stmts)
		case *syntax.IfClause:
			countLast(node.Cond)
		case *syntax.WhileClause:
			countLast(node.Cond)
		case *syntax.BinaryCmd:
			counted[node.X] = isAndOr(node)
		case *syntax.Stmt:
			if node.Background {
				return errors.New("the status of a command with & is lost: use exec with &")
			}
			if escapesErrexit(node) && !counted[node] {
				return errors.New("bash goes on after a failed ! or &&: give it a line of its own")
			}
		}
	}
	return nil
}

func isAndOr(cmd *syntax.BinaryCmd) bool {
	return cmd.Op == syntax.AndStmt || cmd.Op == syntax.OrStmt
}

func escapesErrexit(stmt *syntax.Stmt) bool {
	list, ok := stmt.Cmd.(*syntax.BinaryCmd)
	return stmt.Negated || ok && list.Op == syntax.AndStmt
}

// isOneCommand guards `! sh`, which the failure of any command would satisfy.
func isOneCommand(line string) error {
	file, err := parse(line)
	if err != nil {
		return err
	}
	if len(file.Stmts) == 1 {
		if _, ok := file.Stmts[0].Cmd.(*syntax.CallExpr); ok {
			return nil
		}
	}
	return errors.New("! sh takes one command, since any of several could be the one that fails")
}
