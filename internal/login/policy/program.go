package policy

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/pelletier/go-toml/v2/unstable"

	"xbatch/internal/settings"
	"xbatch/internal/shell"
)

var programKeys = []string{
	"name", "process", "signal", "file", "text", "periodic", "saved-status", "resume", "redo", "advice",
}

// maxPrograms bounds the recipes, which travel in every job's environment.
const maxPrograms = 100

// program is a [[program]] table that is being read.
type program struct {
	settings.Recipe
	offset     int
	hasProcess bool
}

func (p *parser) programKey(e entry) {
	switch {
	case len(e.path) == 1 && e.kind == unstable.ArrayTable:
		p.endProgram()
		p.program = &program{offset: e.offset}
		p.tables++
		return
	case len(e.path) == 1 || p.program == nil:
		p.fail(e.path[0].offset, "start each program with [[program]], in double brackets")
		return
	}
	r, k := &p.program.Recipe, e.path[1]
	lists := map[string]*shell.Patterns{"process": &r.Process, "resume": &r.Resume, "redo": &r.Redo}
	values := map[string]settings.Value{
		"name":         settings.Text(&r.Name, ""),
		"signal":       settings.Signal(&r.Signal),
		"file":         settings.Text(&r.File, ""),
		"text":         settings.Text(&r.Text, ""),
		"periodic":     settings.Switch(&r.Periodic),
		"saved-status": settings.Count(&r.SavedStatus),
		"advice":       settings.Text(&r.Advice, ""),
	}
	var err error
	list, value := lists[k.name], values[k.name]
	switch {
	case list != nil:
		*list, _ = p.list(e, 2)
		p.program.hasProcess = p.program.hasProcess || k.name == "process"
		err = list.Check()
	case value != nil:
		if text, ok := p.text(e, 2); ok {
			err = value.Set(text)
		}
	default:
		p.unknown(k, programKeys)
	}
	if err != nil {
		p.fail(e.offset, k.name+": "+err.Error())
	}
}

// endProgram checks the table as a whole.
func (p *parser) endProgram() {
	if p.program == nil {
		return
	}
	fault := p.program.fault()
	if fault != "" {
		p.fail(p.program.offset, fault)
	}
	p.policy.Programs = append(p.policy.Programs, p.program.Recipe)
	if len(p.policy.Programs) == maxPrograms+1 {
		const format = "a policy may hold %d programs at most: let one pattern match like ones"
		p.fail(p.program.offset, fmt.Sprintf(format, maxPrograms))
	}
	p.program = nil
}

func (r *program) fault() string {
	const maxLength = 1000
	ways := 0
	for _, given := range []bool{r.Signal != 0, r.File != "", r.Periodic} {
		if given {
			ways++
		}
	}
	switch {
	case strings.TrimSpace(r.Name) == "":
		return `this program has no name: add name = "..."`
	case !r.hasProcess:
		return `this program matches nothing: add process = ["..."], ` +
			"or process = [] to turn off an earlier one of its name"
	case ways != 1 && len(r.Process) > 0:
		return "say how this program saves, with just one of signal, file and periodic = true"
	case r.File != "" && !filepath.IsLocal(r.File):
		return "file is made in the program's working directory: write it without .. or a leading /"
	case r.Text != "" && r.File == "":
		return "text is what file holds: add file, or remove text"
	case len((&settings.Recipes{r.Recipe}).String()) > maxLength:
		return fmt.Sprintf("a program may take %d bytes at most: shorten its patterns and texts", maxLength)
	}
	return ""
}
