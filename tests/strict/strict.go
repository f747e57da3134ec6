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
	err := Run(ts, line)
	if (err != nil) != neg {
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

// overlooked finds the forms whose failure -e passes over.
func overlooked(line string) error {
	file, err := parse(line)
	if err != nil {
		return err
	}
	for node := range syntax.Preorder(file) {
		stmt, ok := node.(*syntax.Stmt)
		if !ok {
			continue
		}
		list, _ := stmt.Cmd.(*syntax.BinaryCmd)
		switch {
		case stmt.Background:
			return errors.New("the status of a command with & is lost: use exec with &")
		case stmt.Negated && stmt != file.Stmts[len(file.Stmts)-1]:
			return errors.New("bash goes on after a ! that fails: put it last, or on a line of its own")
		case list != nil && list.Op == syntax.AndStmt:
			return errors.New("bash overlooks a failure before &&: write ; in its place")
		}
	}
	return nil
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
