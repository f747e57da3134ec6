// Package check finds the mistakes in a job script that Slurm accepts in silence, or refuses
// without saying why.
package check

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"mvdan.cc/sh/v3/syntax"

	"xbatch/internal/login/outline"
	"xbatch/internal/settings"
	"xbatch/internal/shell"
	"xbatch/internal/slurm/options"
	"xbatch/internal/usage"
	"xbatch/rewrite"
)

// Finding is one mistake.
type Finding struct {
	File         string
	Line, Column int
	Text         string
}

func (f Finding) String() string {
	return fmt.Sprintf("%s:%d:%d: %s", f.File, f.Line, f.Column, f.Text)
}

// maxFindings is more than anyone reads.
const maxFindings = 100

type linter struct {
	file     string
	request  rewrite.Request
	header   []string
	program  *syntax.File // nil if the script cannot be parsed
	findings []Finding
}

// Script checks the script of r, which may be one that rewrite.Read refused.
func Script(file string, r rewrite.Request) []Finding {
	l := linter{file: file, request: r, header: r.Header}
	if !l.checkEncoding() {
		return l.findings
	}
	l.program = outline.Parse(r.Script)
	for i, line := range l.header {
		if len(l.findings) < maxFindings {
			l.checkDirective(i+1, line)
		}
	}
	if len(l.header) > 0 {
		l.checkLateDirectives()
	}
	l.checkLogDirectories()
	l.checkSignal()
	l.checkMemory()
	l.checkOwnDirectory()
	slices.SortStableFunc(l.findings, func(a, b Finding) int { return a.Line - b.Line })
	return l.findings
}

func (l *linter) add(line, column int, text string) {
	if len(l.findings) < maxFindings {
		l.findings = append(l.findings, Finding{l.file, line, column, text})
	}
}

// checkEncoding reports whether the script is worth reading further.
func (l *linter) checkEncoding() bool {
	script := l.request.Script
	at := func(offset int, text string) {
		before := script[:offset]
		l.add(bytes.Count(before, []byte("\n"))+1, utf8.RuneCount(before[bytes.LastIndexByte(before, '\n')+1:])+1, text)
	}
	switch {
	case bytes.HasPrefix(script, []byte{0xff, 0xfe}) || bytes.HasPrefix(script, []byte{0xfe, 0xff}):
		at(0, "the script is in UTF-16: save it as UTF-8")
		return false
	case bytes.HasPrefix(script, []byte("\ufeff")):
		at(0, "a byte-order mark hides the #! line: save the script as UTF-8 without BOM")
	case !bytes.HasPrefix(script, []byte("#!")):
		at(0, "the script must start with an interpreter, such as #!/bin/bash")
	}
	nul := bytes.IndexByte(script, 0)
	if nul >= 0 {
		at(nul, "Slurm refuses a script with a NUL character: remove it")
	}
	crlf := bytes.Index(script, []byte("\r\n"))
	firstLine, _, _ := bytes.Cut(script, []byte("\n"))
	switch {
	case crlf >= 0:
		at(crlf, "Slurm refuses Windows line ends (CRLF): convert the script with dos2unix")
	case bytes.Contains(firstLine, []byte("\r")):
		at(bytes.IndexByte(firstLine, '\r'),
			"the lines end in a carriage return alone: convert the script with mac2unix")
	}
	return len(l.findings) == 0
}

func (l *linter) checkDirective(number int, line string) {
	text, isSlurms := options.DirectiveText(line)
	if !isSlurms {
		var isOurs bool
		text, isOurs = strings.CutPrefix(line, "#XBATCH")
		if !isOurs {
			word := lookAlike(line)
			if word != "" {
				l.add(number, 1, "this line is ignored: write "+word+" in capitals, at the very start of the line")
			}
			return
		}
	}
	words, _ := options.SplitDirective(text) // the comment is not among them
	flag := func(found, advice string) {
		l.add(number, utf8.RuneCountInString(line[:max(strings.Index(line, found), 0)])+1, advice)
	}
	for _, word := range words {
		name, _, _ := strings.Cut(strings.TrimPrefix(strings.TrimPrefix(word, "--"), settings.FlagPrefix), "=")
		_, ours := settings.Find(name)
		if ours && isSlurms && strings.HasPrefix(word, "--") {
			flag(word, "this is a setting of xbatch, which sbatch refuses: put it on a #XBATCH line")
		}
		dashes := strings.TrimLeft(word, "-")
		if strings.IndexAny(dashes, "–—‐‑−") == 0 {
			flag(dashes, "this is a long dash: write options with plain ones, as in --time")
		}
		i := strings.IndexAny(word, "“”‘’")
		if i >= 0 {
			flag(string([]rune(word[i:])[0]), `this is a curly quote, which groups nothing: write " or '`)
		}
		if strings.Contains(word, "\u00a0") {
			flag("\u00a0", "this is a no-break space: write a plain one")
		}
		variable := variableIn(word)
		if variable != "" && isSlurms {
			flag(variable, "Slurm expands nothing in a directive, so "+variable+" stays as it is: "+
				"give the option on the command line, or use a pattern such as %u or %j")
		}
	}
}

// lookAlike returns the directive that line was meant to be. "# SBATCH" and "##SBATCH" are how
// people switch one off.
func lookAlike(line string) string {
	text := strings.ToUpper(strings.TrimSpace(line))
	for _, word := range []string{"#SBATCH", "#XBATCH"} {
		if rest, ok := strings.CutPrefix(text, word); ok && strings.HasPrefix(strings.TrimSpace(rest), "-") {
			return word
		}
	}
	return ""
}

// variableIn returns the first thing in word that a shell would expand.
func variableIn(word string) string {
	if strings.HasPrefix(word, "~/") || strings.Contains(word, "=~/") {
		return "~"
	}
	_, rest, found := strings.Cut(word, "$")
	const inName = "{}_abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
	name := strings.TrimSuffix(rest, strings.TrimLeft(rest, inName))
	if !found || name == "" && !strings.HasPrefix(rest, "(") {
		return ""
	}
	return "$" + name
}

// lineOf returns the directive that gives value, or the first line.
func (l *linter) lineOf(value string) int {
	return 1 + max(0, slices.IndexFunc(l.header, func(line string) bool {
		text, ok := options.DirectiveText(line)
		return ok && strings.Contains(text, value)
	}))
}

func (l *linter) checkLogDirectories() {
	given, reported := l.request.Given, ""
	for _, stream := range []string{"output", "error"} {
		name := given.Value(stream)
		dir := filepath.Dir(name)
		if !filepath.IsAbs(dir) {
			dir = filepath.Join(given.Value("chdir"), dir)
		}
		if options.PatternUses(dir, "jJA") && dir != reported {
			reported = dir
			l.add(l.lineOf(name), 1, "this directory is named after the job, so it cannot exist yet, "+
				"and before Slurm 23.02 the job then fails without a word: put the pattern in the file's name")
		}
		if name == "" || dir == reported || strings.ContainsAny(dir, "%$~") {
			continue
		}
		if _, err := os.Stat(dir); os.IsNotExist(err) {
			reported = dir
			l.add(l.lineOf(name), 1, "the log's directory does not exist, "+
				"and before Slurm 23.02 the job then fails without a word: mkdir -p "+shell.Quote(dir))
		}
	}
}

func (l *linter) checkMemory() {
	for _, name := range []string{"mem", "mem-per-cpu", "mem-per-gpu"} {
		value := l.request.Given.Value(name)
		size, err := strconv.Atoi(value)
		if err == nil && size > 0 && size < int(usage.TooLittle) {
			const format = "--%s=%d asks for megabytes: write %[2]dG, or %[2]dM if that is meant"
			l.add(l.lineOf("--"+name), 1, fmt.Sprintf(format, name, size))
		}
	}
}

func (l *linter) checkSignal() {
	value := l.request.Given.Value("signal")
	name, toScript := options.WarningSignal(value)
	sig, ok := settings.ParseSignal(name)
	if !ok || l.program == nil {
		return
	}
	name = settings.SignalName(sig)
	trapped, calls := shell.Traps(string(l.request.Script), sig), commands(l.program)
	startsSteps := bytes.Contains(l.request.Script, []byte("srun")) ||
		calls["xrun"] || calls["mpirun"] || calls["mpiexec"]
	switch {
	case calls["source"] || calls["."]: // the rest is in a file that we do not see
	case toScript && !trapped && !calls["exec"]:
		l.add(l.lineOf(value), 1, "the script has no trap for "+name+", so nothing catches this signal: "+
			"add one, or use #XBATCH --on-timeout=checkpoint instead")
	case !toScript && trapped:
		l.add(l.lineOf(value), 1, "without B: this signal goes to steps, and the script's trap never runs: "+
			"write --signal=B:"+strings.TrimPrefix(value, "R:"))
	case !toScript && !startsSteps:
		l.add(l.lineOf(value), 1, "this signal goes to steps, and the script starts none: "+
			"run the program with srun, or use #XBATCH --on-timeout=checkpoint instead")
	}
}
