package shell

import "strings"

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

// Parse reads the text of bash or dash. It reports false if it cannot follow that.
func Parse(text string) (Script, bool) {
	p := parser{rest: text, functions: map[string][]span{}}
	p.list("")
	if p.failed {
		return Script{}, false
	}
	script := Script{Commands: p.expand(p.since(0), map[string]bool{})}
	for _, job := range p.jobs {
		subshells := p.subshells(job)
		if subshells > 0 {
			script.Background = append(script.Background, Background{p.expand(job.span, map[string]bool{}), subshells})
		}
	}
	return script, true
}

func (p *parser) subshells(job backgroundJob) (count int) {
	for _, name := range job.stages {
		if name == compound || p.functions[name] != nil {
			count++
		}
	}
	return count
}

// expand lists the commands of s, with those of each function that has yet to be entered.
func (p *parser) expand(s span, entered map[string]bool) (all []Command) {
	for _, c := range p.commands[s.from:s.to] {
		name := c.Words[0]
		switch {
		case p.functions[name] == nil:
			all = append(all, c)
		case !entered[name]:
			entered[name] = true
			for _, body := range p.functions[name] {
				all = append(all, p.expand(body, entered)...)
			}
		}
	}
	return all
}
