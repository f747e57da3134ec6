package shell

import "strings"

// endsWord holds the characters at which a word ends, unless they are quoted.
const endsWord = " \t\n;&|<>()"

// take moves past the first of texts that comes next, and reports whether there was one.
func (p *parser) take(texts ...string) bool {
	for _, text := range texts {
		if rest, ok := strings.CutPrefix(p.rest, text); ok {
			p.rest = rest
			return true
		}
	}
	return false
}

func (p *parser) isAt(text string) bool { return strings.HasPrefix(p.rest, text) }

func (p *parser) isAtKeyword(word string) bool {
	after, ok := strings.CutPrefix(p.rest, word)
	return ok && (after == "" || strings.Contains(endsWord, after[:1]))
}

// takeKeyword is take for whole words.
func (p *parser) takeKeyword(words ...string) bool {
	for _, word := range words {
		if p.isAtKeyword(word) {
			return p.take(word)
		}
	}
	return false
}

// takeByte gives nothing at the end of the text, which has then come too early.
func (p *parser) takeByte() string {
	if p.rest == "" {
		p.fail()
		return ""
	}
	next := p.rest[:1]
	p.rest = p.rest[1:]
	return next
}

// skipBlanks stops at the end of the line.
func (p *parser) skipBlanks() {
	for p.take(" ", "\t", "\\\n") {
		continue
	}
	if p.isAt("#") {
		comment, _, _ := strings.Cut(p.rest, "\n")
		p.take(comment)
	}
}

// skipLines also passes the here-documents that follow each.
func (p *parser) skipLines() {
	for p.skipBlanks(); p.take("\n"); p.skipBlanks() {
		for _, end := range p.documents {
			p.skipDocument(end)
		}
		p.documents = nil
	}
}

func (p *parser) skipDocument(end string) {
	for p.rest != "" {
		var line string
		line, p.rest, _ = strings.Cut(p.rest, "\n")
		if strings.TrimLeft(line, "\t") == end {
			return
		}
	}
	p.fail()
}

// word reads one, without its quotes. Whatever the shell would substitute in it becomes a $.
func (p *parser) word() string {
	var word strings.Builder
	before := len(p.rest)
	for p.rest != "" {
		switch {
		case p.take("<(", ">("):
			p.list(")")
			word.WriteString(substituted)
		case opensList(word.String()) && p.take("("):
			p.skipTo(")")
			word.WriteString(substituted)
		case strings.Contains(endsWord, p.rest[:1]):
			return p.nonEmpty(word.String(), before)
		default:
			word.WriteString(p.part())
		}
	}
	return p.nonEmpty(word.String(), before)
}

// opensList reports whether a ( after that start of a word is part of it, as in a=(1 2) and @(a|b).
func opensList(start string) bool {
	return start != "" && strings.ContainsAny(start[len(start)-1:], "=@!?*+")
}

// nonEmpty fails if nothing has been read, since no caller would then get any further.
func (p *parser) nonEmpty(word string, before int) string {
	if len(p.rest) == before {
		p.fail()
	}
	return word
}

// part reads a quotation, a substitution or a character.
func (p *parser) part() string {
	switch {
	case p.take("$'"):
		p.skipEscaped("'")
		return substituted
	case p.take("'"):
		text, rest, closed := strings.Cut(p.rest, "'")
		p.rest = rest
		if !closed {
			p.fail()
		}
		return text
	case p.take(`"`):
		var text strings.Builder
		for !p.failed && !p.take(`"`) {
			text.WriteString(p.quotedPart())
		}
		return text.String()
	}
	return p.quotedPart()
}

// quotedPart reads a substitution or a character.
func (p *parser) quotedPart() string {
	switch {
	case p.take("\\\n"):
		return ""
	case p.take(`\`):
		return p.takeByte()
	case p.isAt("$(("):
		p.take("$(")
		p.skipTo(")")
	case p.take("$("):
		p.list(")")
	case p.take("${"):
		p.skipTo("}")
	case p.take("`"):
		p.backquoted()
	default:
		return p.takeByte()
	}
	return substituted
}

func (p *parser) backquoted() {
	text := p.rest
	p.skipEscaped("`")
	after := p.rest
	p.rest = strings.TrimSuffix(text[:len(text)-len(after)], "`")
	if strings.Contains(p.rest, "\\`") { // what is nested in it is not followed
		p.addUnknown()
	}
	p.list("")
	if !p.failed {
		p.rest = after
	}
}

// skipEscaped moves past the first end that has no backslash.
func (p *parser) skipEscaped(end string) {
	for !p.failed && !p.take(end) {
		p.take(`\`)
		p.takeByte()
	}
}

// skipTo moves past end, through text in which only substitutions run anything.
func (p *parser) skipTo(end string) {
	defer p.descend()()
	for !p.failed && !p.take(end) {
		if end == ")" && p.take("(") {
			p.skipTo(")")
		} else {
			p.part()
		}
	}
}
