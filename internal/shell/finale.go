package shell

import (
	"slices"

	"mvdan.cc/sh/v3/syntax"
)

// farewells only print, or end the script.
var farewells = []string{"echo", "printf", "date", "true", ":", "exit"}

// Finale splits a script into the command or pipeline with which its work ends, and all that comes before. There is
// none if it ends with anything else, such as a loop.
func Finale(text string) (before, finale []Command) {
	file := Parse(text)
	if file == nil {
		return nil, nil
	}
	s := sketchOf(file)
	for i, statement := range slices.Backward(file.Stmts) {
		commands := s.commands(statement, map[string]bool{})
		isWork := func(c Command) bool { return !slices.Contains(farewells, c.Words[0]) }
		switch {
		case statement.Background || s.subshells(statement.Cmd) > 0:
			return nil, nil
		case len(statement.Redirs) > 0 || slices.ContainsFunc(commands, isWork):
			return s.commands(&syntax.File{Stmts: file.Stmts[:i]}, map[string]bool{}), commands
		}
	}
	return nil, nil
}
