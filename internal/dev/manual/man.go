package manual

import (
	"bytes"
	"embed"
	"regexp"
	"strings"
	"text/template"

	"xbatch/internal/settings"
	"xbatch/internal/settings/xflag"

	"github.com/cpuguy83/go-md2man/v2/md2man"
)

//go:embed pages/*.md
var pages embed.FS

// item is a term of a list, and what it means.
type item struct{ Term, Text string }

// manPage renders one of the pages. policyPage is the text of docs/policy.md.
func manPage(name, policyPage string) (string, error) {
	functions := template.FuncMap{
		"options":   flagItems,
		"values":    func() []item { return values },
		"variables": func() []item { return variables },
		"code":      func(text string) string { return strings.ReplaceAll(text, "´", "`") },
		"plain":     strings.NewReplacer("*", `\*`, "_", `\_`).Replace,
		"policy":    func() string { return forTerminal(policyPage) },
	}
	var markdown bytes.Buffer
	all, err := template.New("").Funcs(functions).ParseFS(pages, "pages/*.md")
	if err == nil {
		err = all.ExecuteTemplate(&markdown, name+".md", nil)
	}
	return `.\" ` + notice + "\n" + string(md2man.Render(markdown.Bytes())), err
}

func flagItems(forStep bool) (items []item) {
	for _, action := range xflag.Actions {
		items = append(items, item{"--x-" + action.Name, action.Help})
	}
	for _, d := range settings.All {
		if forStep || !d.StepOnly {
			items = append(items, item{xflag.Usage(d), d.Help + " Default: " + defaultOf(d) + "."})
		}
	}
	return items
}

// forTerminal drops the title and links of a page of the manual, and makes lists of its tables.
func forTerminal(page string) string {
	_, page, _ = strings.Cut(page, "\n")
	for _, change := range [][2]string{
		{`\[([^][]+)\]\([^)]+\)`, "$1"},
		{`(?m)^\|.*\|\n\|---\|---\|\n`, ""},
		{`(?m)^\| (.*) \| (.*) \|$`, "$1\n: $2\n"},
	} {
		page = regexp.MustCompile(change[0]).ReplaceAllString(page, change[1])
	}
	return regexp.MustCompile(`(?m)^## .*`).ReplaceAllStringFunc(page, strings.ToUpper)
}
