package shell

import "strings"

// maxDepth bounds how deeply commands may nest, and so the guard's stack.
const maxDepth = 50

// span is a run of a parser's commands.
type span struct{ from, to int }

// backgroundJob is what stands before an &.
type backgroundJob struct {
	span
	// stages has the name of each command of its pipeline, or compound.
	stages []string
}

// compound stands for the name of anything that the shell must run itself, such as a loop.
const compound = "{"

// parser finds the commands in the text of bash or dash. A full parser would be too large for the guard.
type parser struct {
	rest   string
	failed bool
	depth  int
	// documents has the last line of each here-document that starts on the next.
	documents []string

	commands  []Command
	jobs      []backgroundJob
	functions map[string][]span
}

func (p *parser) fail() { p.failed, p.rest = true, "" }

// descend goes one level down, and returns the way back.
func (p *parser) descend() func() {
	p.depth++
	if p.depth > maxDepth {
		p.fail()
	}
	return func() { p.depth-- }
}

func (p *parser) addUnknown() { p.commands = append(p.commands, Command{Words: []string{substituted}}) }

func (p *parser) since(from int) span { return span{from, len(p.commands)} }

// list reads commands up to and with end. The end of the text is "", and that of a case's branch ";;".
func (p *parser) list(end string) {
	defer p.descend()()
	for p.skipLines(); !p.failed && !p.takeEnd(end); p.skipLines() {
		if p.takeKeyword("then", "elif", "else", "do") {
			continue
		}
		from := len(p.commands)
		stages := p.andOr()
		switch {
		case p.take("&"):
			p.jobs = append(p.jobs, backgroundJob{p.since(from), stages})
		case !p.isAt(";;") && !p.isAt(";&"):
			p.take(";")
		}
	}
}

func (p *parser) takeEnd(end string) bool {
	switch end {
	case "":
		return p.rest == ""
	case ")":
		return p.take(end)
	case ";;":
		return p.take(";;&", ";;", ";&") || p.isAtKeyword("esac")
	}
	return p.takeKeyword(end)
}

func (p *parser) andOr() (stages []string) {
	stages = p.pipeline()
	for p.take("&&", "||") {
		p.skipLines()
		p.pipeline()
		stages = []string{compound}
	}
	return stages
}

func (p *parser) pipeline() (stages []string) {
	for p.takeKeyword("!", "time") {
		p.skipBlanks()
	}
	stages = append(stages, p.command(false))
	for !p.isAt("||") && p.take("|&", "|") {
		p.skipLines()
		stages = append(stages, p.command(true))
	}
	return stages
}

// command reads one with its redirections, and returns its name.
func (p *parser) command(isPiped bool) string {
	defer p.descend()()
	switch {
	case p.isAt("(("):
		p.take("(")
		p.skipTo(")")
	case p.take("("):
		p.list(")")
	case p.takeKeyword("{"):
		p.list("}")
	case p.takeKeyword("[["):
		p.skipTo(" ]]")
	case p.takeKeyword("if"):
		p.list("fi")
	case p.takeKeyword("while", "until"):
		p.list("done")
	case p.takeKeyword("for", "select"):
		p.forLoop()
	case p.takeKeyword("case"):
		p.branches()
	case p.takeKeyword("function"):
		p.skipBlanks()
		p.function(p.word())
	default:
		return p.simple(isPiped)
	}
	for p.skipBlanks(); p.redirection(); {
		p.skipBlanks()
	}
	return compound
}

func (p *parser) simple(isPiped bool) (name string) {
	c := Command{IsPiped: isPiped}
	before := len(p.rest)
	for p.skipBlanks(); !p.isAtEndOfCommand(); p.skipBlanks() {
		switch {
		case p.redirection():
		case p.isAt("(") && len(c.Words) == 1:
			p.function(c.Words[0])
			return compound
		case len(c.Words) == 0 && p.isAtAssignment():
			p.word()
		default:
			c.Words = append(c.Words, p.word())
		}
	}
	if len(c.Words) == 0 {
		return p.nonEmpty("", before)
	}
	p.commands = append(p.commands, c)
	return c.Words[0]
}

func (p *parser) isAtEndOfCommand() bool {
	return p.rest == "" || strings.ContainsAny(p.rest[:1], "\n;&|)") && !p.isAt("&>")
}

func (p *parser) isAtAssignment() bool {
	end := strings.IndexAny(p.rest, endsWord+`="'$/`)
	return end > 0 && p.rest[end] == '='
}

// redirection reads one, and reports whether there was one.
func (p *parser) redirection() bool {
	start := p.rest
	p.rest = strings.TrimLeft(p.rest, "0123456789")
	isSubstitution := p.isAt("<(") || p.isAt(">(")
	switch {
	case !p.isAt("<<<") && p.take("<<-", "<<"):
		p.skipBlanks()
		p.documents = append(p.documents, p.word())
		p.addUnknown() // its lines may run anything
	case !isSubstitution && p.take("<<<", "&>>", "&>", ">>", ">&", ">|", "<&", "<>", ">", "<"):
		p.skipBlanks()
		p.word()
	default:
		p.rest = start
		return false
	}
	return true
}

func (p *parser) forLoop() {
	p.skipBlanks()
	if p.take("(") {
		p.skipTo(")")
	}
	for p.skipBlanks(); !p.isAtEndOfCommand() && !p.isAtKeyword("do"); p.skipBlanks() {
		p.word()
	}
	p.take(";")
	p.list("done")
}

func (p *parser) branches() {
	p.skipBlanks()
	p.word()
	p.skipLines()
	p.takeKeyword("in")
	for p.skipLines(); !p.failed && !p.takeKeyword("esac"); p.skipLines() {
		p.take("(")
		p.skipTo(")")
		p.list(";;")
	}
}

// function reads what follows the name of one.
func (p *parser) function(name string) {
	p.skipBlanks()
	if p.take("(") {
		p.skipTo(")")
	}
	p.skipLines()
	from := len(p.commands)
	p.command(false)
	p.functions[name] = append(p.functions[name], p.since(from))
}
