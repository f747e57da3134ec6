package policy

import (
	"fmt"
	"slices"
	"strings"

	"github.com/google/shlex"
	"github.com/hashicorp/go-multierror"
	"github.com/pelletier/go-toml/v2/unstable"

	"xbatch/internal/settings"
	"xbatch/internal/shell"
	"xbatch/internal/slurm/options"
)

var (
	topKeys   = []string{"rule", "program", "default-partition"}
	ruleKeys  = []string{"name", "match", "set", "sbatch", "srun"}
	matchKeys = []string{
		"partition", "qos", "account", "user", "job-name", "script", "array",
		"reservation", "nodes", "gpus", "group", "cluster", "time",
	}
)

// Parse reads files in order. Its error lists every fault.
func Parse(files ...File) (Policy, error) {
	var p parser
	for _, f := range files {
		doc, err := readDocument(f)
		if doc != nil {
			p.doc, p.rule, p.seen = doc, nil, map[string]bool{}
			for _, e := range doc.entries {
				p.top(e)
			}
			p.endProgram()
		}
		p.faults = multierror.Append(p.faults, err)
	}
	return p.policy, p.faults.ErrorOrNil()
}

type parser struct {
	policy  Policy
	faults  *multierror.Error
	doc     *document
	rule    *rule           // the one being read
	program *program        // the one being read
	tables  int             // counts those that may have the same keys
	seen    map[string]bool // the keys of that rule, and the faults of this file

	expressions expressionBudget
}

// fail reports a fault once, although each key of a misspelt table meets it again.
func (p *parser) fail(offset int, message string) {
	message = p.doc.at(offset) + ": " + message
	if !p.seen[message] {
		p.seen[message] = true
		p.faults = multierror.Append(p.faults, fmt.Errorf("%s", message))
	}
}

func (p *parser) unknown(k key, valid []string) {
	hint := options.Suggest(k.name, valid)
	if _, isSetting := settings.Find(k.name); isSetting {
		hint = "; a setting goes in a [[rule]], as set = { " + k.name + " = ... }"
	} else if hint == "" {
		hint = "; the keys here are " + strings.Join(valid, ", ")
	}
	p.fail(k.offset, fmt.Sprintf("unknown key %q%s", k.name, hint))
}

func (p *parser) top(e entry) {
	first := e.path[0]
	switch {
	case first.name == "default-partition":
		if text, ok := p.text(e, 1); ok {
			p.policy.defaultPartition = condition[string]{strings.TrimSpace(text), p.doc.at(e.offset)}
		}
	case first.name == "program":
		p.programKey(e)
	case first.name != "rule":
		p.unknown(first, topKeys)
	case len(e.path) == 1 && e.kind == unstable.ArrayTable:
		p.rule = &rule{
			builtIn: strings.HasPrefix(p.doc.path, builtIn), patterns: map[string]condition[shell.Patterns]{},
			numbers: map[string]comparisons{}, flags: map[options.Command]options.Flags{},
		}
		p.policy.rules = append(p.policy.rules, p.rule)
		p.tables++
	case len(e.path) == 1 || p.rule == nil:
		p.fail(first.offset, "start each rule with [[rule]], in double brackets")
	default:
		p.ruleKey(e)
	}
}

func (p *parser) ruleKey(e entry) {
	k := e.path[1]
	switch k.name {
	case "name":
		p.rule.name, _ = p.text(e, 2)
	case "sbatch":
		p.flags(options.Sbatch, e)
	case "srun":
		p.flags(options.Srun, e)
	case "match", "set":
		switch {
		case len(e.path) == 2 && e.kind != unstable.Table:
			p.fail(e.offset, fmt.Sprintf("%s takes a table: write %[1]s = { key = value }", k.name))
		case len(e.path) == 2:
		case k.name == "match":
			p.match(e)
		default:
			p.set(e)
		}
	case "default-partition":
		p.fail(k.offset, "default-partition is not part of a rule: move it above the first [[rule]]")
	default:
		p.unknown(k, ruleKeys)
	}
}

func (p *parser) match(e entry) {
	k := e.path[2]
	switch {
	case k.name == "script":
		// Once there are too many, that has been said.
		if text, ok := p.text(e, 3); ok && !p.expressions.isOverspent() {
			var err error
			p.rule.script, err = p.expressions.compile(text)
			if err != nil {
				p.fail(e.offset, "script: "+err.Error())
			}
		}
	case k.name == "array":
		if text, ok := p.text(e, 3); ok {
			p.rule.array = new(bool)
			if err := settings.Switch(p.rule.array).Set(text); err != nil {
				p.fail(e.offset, "array: "+err.Error())
			}
		}
	case k.name == "nodes" || k.name == "gpus" || k.name == "time":
		if items, ok := p.list(e, 3); ok {
			var err error
			p.rule.numbers[k.name], err = parseComparisons(k.name, items)
			if err != nil {
				p.fail(e.offset, k.name+": "+err.Error())
			}
		}
	case slices.Contains(matchKeys, k.name):
		patterns, _ := p.list(e, 3)
		if k.name != "job-name" { // the others hold no comma, and Slurm lists them with one
			isSeparator := func(r rune) bool { return r == ',' || r == ' ' }
			patterns = strings.FieldsFunc(strings.Join(patterns, ","), isSeparator)
		}
		if err := shell.Patterns(patterns).Check(); err != nil {
			p.fail(e.offset, k.name+": "+err.Error())
		}
		p.rule.patterns[k.name] = condition[shell.Patterns]{patterns, p.doc.at(e.offset)}
	default:
		p.unknown(k, matchKeys)
	}
}

func (p *parser) set(e entry) {
	k := e.path[2]
	setting, known := settings.Find(k.name)
	if !known {
		p.unknown(k, settings.Names())
		return
	}
	a, ok := settings.Assignment{Name: k.name, Origin: p.doc.at(e.offset), FromPolicy: true}, false
	if setting.IsList() && e.kind == unstable.Array {
		var items []string
		items, ok = p.list(e, 3)
		a.Value = settings.JoinList(items)
	} else {
		a.Value, ok = p.text(e, 3)
	}
	if !ok {
		return
	}
	if err := a.Check(false); err != nil {
		p.faults = multierror.Append(p.faults, err)
		return
	}
	p.rule.set = append(p.rule.set, a)
}

func (p *parser) flags(command options.Command, e entry) {
	text, ok := p.text(e, 2)
	if !ok {
		return
	}
	flags, err := parseFlags(command, text)
	if err != nil {
		p.fail(e.offset, fmt.Sprintf("%s: %v", command, err))
	}
	origin := p.doc.at(e.offset)
	for i := range flags {
		flags[i].Origin = origin
	}
	p.rule.flags[command] = flags
}

// text returns the single value of a key that has depth parts.
func (p *parser) text(e entry, depth int) (string, bool) {
	k := e.path[depth-1]
	if len(e.path) > depth || !isScalar(e.kind) {
		p.fail(k.offset, fmt.Sprintf(`%s takes one value: write %[1]s = "..."`, k.name))
		return "", false
	}
	return e.text, p.once(e)
}

// list returns the one or more values of a key that has depth parts.
func (p *parser) list(e entry, depth int) ([]string, bool) {
	if e.kind != unstable.Array || len(e.path) > depth {
		text, ok := p.text(e, depth)
		return []string{strings.TrimSpace(text)}, ok
	}
	var texts []string
	for _, item := range e.items {
		if !isScalar(item.kind) {
			p.fail(e.offset, e.path[depth-1].name+` takes a flat list, like ["a", "b*"]`)
			return nil, false
		}
		texts = append(texts, strings.TrimSpace(item.text))
	}
	return texts, p.once(e)
}

func (p *parser) once(e entry) bool {
	last := e.path[len(e.path)-1]
	id := fmt.Sprint(p.tables)
	for _, k := range e.path {
		id += "." + k.name
	}
	if p.seen[id] {
		table := "[[rule]]"
		if e.path[0].name == "program" {
			table = "[[program]]"
		}
		p.fail(last.offset, last.name+" is given twice: remove one, or start another "+table)
		return false
	}
	p.seen[id] = true
	return true
}

func isScalar(kind unstable.Kind) bool {
	containers := []unstable.Kind{unstable.Array, unstable.Table, unstable.ArrayTable, unstable.InlineTable}
	return !slices.Contains(containers, kind)
}

// parseFlags reads default flags. An option that the table lacks may be a plugin's, so it is
// refused only when it looks like a slip.
func parseFlags(command options.Command, text string) (options.Flags, error) {
	words, err := shlex.Split(text)
	if err != nil {
		return nil, fmt.Errorf("a quote is never closed in %q", text)
	}
	var hint string
	scanner := options.Scanner{Command: command, Resolve: func(name string) (string, options.Arity, bool) {
		if strings.HasPrefix(name, settings.FlagPrefix) {
			hint = "; settings go in set = { ... }"
		}
		return name, options.Optional, hint == "" && options.Slip(command, name) == ""
	}}
	flags, next, err := scanner.Scan(words, 0)
	switch {
	case err != nil:
		return nil, fmt.Errorf("%w%s", err, hint)
	case next < len(words):
		return nil, fmt.Errorf("%q belongs to no option: join it to one, as in --name=value", words[next])
	case flags.Has("wrap"):
		return nil, fmt.Errorf("--wrap cannot be a default: remove it")
	case strings.ContainsAny(strings.Join(words, ""), "\n\r\x00"):
		return nil, fmt.Errorf("a value holds a line break: remove it")
	}
	return flags, nil
}
