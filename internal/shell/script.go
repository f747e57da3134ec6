package shell

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// substituted stands in a word for text that only the running shell knows.
const substituted = "$"

// IsLiteral reports whether a word of a Command reaches its program as it stands.
func IsLiteral(word string) bool { return !strings.Contains(word, substituted) }

// Command is a simple command, without its assignments and redirections.
type Command struct {
	// Words is never empty.
	Words []string
	// IsPiped means that it reads what another command prints.
	IsPiped bool
}

// Script is all that a text can run. The commands of its functions stand in place of their calls.
type Script struct {
	Commands []Command
	// Background has what ends in &, unless the shell only starts programs for it.
	Background []Background
}

// Background is a loop, a function or the like that a script runs beside itself.
type Background struct {
	Commands []Command
	// Subshells is how many copies of the shell run it.
	Subshells int
}

// ScriptOf reports false for a text that Parse cannot read.
func ScriptOf(text string) (Script, bool) {
	file := Parse(text)
	if file == nil {
		return Script{}, false
	}
	s := sketchOf(file)
	script := Script{Commands: s.commands(file, map[string]bool{})}
	for _, job := range s.background {
		subshells := s.subshells(job.Cmd)
		if subshells > 0 {
			script.Background = append(script.Background, Background{s.commands(job, map[string]bool{}), subshells})
		}
	}
	return script, true
}

// sketch is what one pass over a text finds.
type sketch struct {
	functions  map[string][]*syntax.Stmt
	piped      map[syntax.Command]bool
	background []*syntax.Stmt
}

func sketchOf(file *syntax.File) *sketch {
	s := &sketch{functions: map[string][]*syntax.Stmt{}, piped: map[syntax.Command]bool{}}
	syntax.Walk(file, s.note)
	return s
}

func (s *sketch) note(node syntax.Node) bool {
	switch node := node.(type) {
	case *syntax.FuncDecl:
		if node.Name != nil {
			s.functions[node.Name.Value] = append(s.functions[node.Name.Value], node.Body)
		}
	case *syntax.BinaryCmd:
		s.piped[node.Y.Cmd] = isPipeline(node)
	case *syntax.Stmt:
		if node.Background {
			s.background = append(s.background, node)
		}
	}
	return true
}

func isPipeline(c *syntax.BinaryCmd) bool { return c.Op == syntax.Pipe || c.Op == syntax.PipeAll }

// subshells counts the stages of a pipeline that the shell must run itself.
func (s *sketch) subshells(c syntax.Command) int {
	switch c := c.(type) {
	case *syntax.BinaryCmd:
		if isPipeline(c) {
			return s.subshells(c.X.Cmd) + s.subshells(c.Y.Cmd)
		}
	case *syntax.CallExpr:
		if len(c.Args) == 0 || s.functions[unquote(c.Args[0].Parts)] == nil {
			return 0
		}
	}
	return 1
}

// commands lists those below a node, with those of each function that has yet to be entered.
func (s *sketch) commands(top syntax.Node, entered map[string]bool) (all []Command) {
	syntax.Walk(top, func(node syntax.Node) bool {
		call, isCall := node.(*syntax.CallExpr)
		if isCall && len(call.Args) > 0 {
			all = append(all, s.called(call, entered)...)
		}
		_, isFunction := node.(*syntax.FuncDecl)
		return !isFunction
	})
	return all
}

func (s *sketch) called(call *syntax.CallExpr, entered map[string]bool) (all []Command) {
	c := Command{IsPiped: s.piped[call]}
	for _, word := range call.Args {
		c.Words = append(c.Words, unquote(word.Parts))
	}
	name := c.Words[0]
	switch {
	case s.functions[name] == nil:
		return []Command{c}
	case entered[name]:
		return nil
	}
	entered[name] = true
	for _, body := range s.functions[name] {
		all = append(all, s.commands(body, entered)...)
	}
	return all
}

// unquote spells a word without its quotes. Whatever the shell would substitute in it becomes a $.
func unquote(parts []syntax.WordPart) string {
	var word strings.Builder
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit:
			word.WriteString(strings.ReplaceAll(part.Value, `\`, ""))
		case *syntax.SglQuoted:
			word.WriteString(part.Value)
		case *syntax.DblQuoted:
			word.WriteString(unquote(part.Parts))
		default:
			word.WriteString(substituted)
		}
	}
	return word.String()
}
