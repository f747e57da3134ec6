package report

import (
	"cmp"
	_ "embed"
	htmltemplate "html/template"
	"io"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	texttemplate "text/template"
	"time"

	"xbatch/internal/ui"
)

var (
	//go:embed report.txt.tmpl
	textTemplate string
	//go:embed report.html.tmpl
	htmlTemplate string
)

// maxShown is how many rows of each table a person gets. The JSON form has them all.
const maxShown = 20

// view is a report as both templates show it.
type view struct {
	Report
	Observed, Stopped table
	// MoreFinished, MoreRestarts and MoreNodes count the rows that are left out.
	MoreFinished, MoreRestarts, MoreNodes int
	// RestartedJobs and AllRestarts count those too.
	RestartedJobs, AllRestarts int
	// MostJobs is the length of a whole bar for Nodes.
	MostJobs int
}

type table struct {
	Rows  []bar
	Total bar
	More  int
}

// bar is one row of a table. Share is its CPU hours, out of the longest bar's.
type bar struct {
	Name string
	Jobs int
	Hours
	Share float64
}

func (r Report) view() view {
	v := view{Report: r, MoreFinished: max(len(r.Finished)-maxShown, 0), MoreNodes: max(len(r.Nodes)-maxShown, 0)}
	v.Finished, v.Nodes = r.Finished[:len(r.Finished)-v.MoreFinished], r.Nodes[:len(r.Nodes)-v.MoreNodes]
	jobs := map[[2]string]bool{}
	for _, restart := range r.Restarts {
		jobs[[2]string{restart.User, restart.Job.Job}] = true
	}
	v.RestartedJobs, v.AllRestarts, v.MoreRestarts = len(jobs), len(r.Restarts), max(len(r.Restarts)-maxShown, 0)
	v.Restarts = r.Restarts[:v.AllRestarts-v.MoreRestarts]
	v.Observed = r.table(func(row Row) bar { return bar{Name: row.Name, Jobs: row.WouldStop, Hours: row.WentOn} })
	v.Stopped = r.table(func(row Row) bar { return bar{Name: row.Name, Jobs: row.Stopped, Hours: row.Spared} })
	for _, node := range v.Nodes {
		v.MostJobs = max(v.MostJobs, node.Jobs)
	}
	return v
}

func (r Report) table(of func(Row) bar) table {
	t := table{Total: of(r.Total)}
	for _, row := range r.Rows {
		b := of(row)
		if b.Jobs > 0 {
			t.Rows = append(t.Rows, b)
		}
	}
	slices.SortStableFunc(t.Rows, func(a, b bar) int { return cmp.Compare(b.CPU, a.CPU) })
	t.More = max(len(t.Rows)-maxShown, 0)
	t.Rows = t.Rows[:len(t.Rows)-t.More]
	for i, b := range t.Rows {
		if b.CPU > 0 {
			t.Rows[i].Share = b.CPU / t.Rows[0].CPU
		}
	}
	return t
}

var functions = texttemplate.FuncMap{
	"count":   ui.Count,
	"safe":    ui.OneLine,
	"upper":   func(by By) string { return strings.ToUpper(string(by)) },
	"bar":     func(share float64) string { return strings.Repeat("█", int(math.Ceil(20*share))) },
	"percent": func(share float64) string { return strconv.FormatFloat(100*share, 'f', 1, 64) },
	"share":   func(part, whole int) float64 { return float64(part) / float64(whole) },
	"date":    func(t time.Time) string { return t.Local().Format("2006-01-02 15:04") },
	"hours":   func(hours float64) string { return strconv.FormatFloat(hours, 'f', 2, 64) },
}

// WriteText writes the report for a terminal.
func (r Report) WriteText(out io.Writer) error {
	var text strings.Builder
	columns := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	err := texttemplate.Must(texttemplate.New("").Funcs(functions).Parse(textTemplate)).Execute(columns, r.view())
	if err := cmp.Or(err, columns.Flush()); err != nil {
		return err
	}
	trimmed := regexp.MustCompile(` +\n`).ReplaceAllString(text.String(), "\n") // a row may have no bar
	_, err = io.WriteString(out, trimmed)
	return err
}

// WriteHTML writes it as one page, which loads nothing.
func (r Report) WriteHTML(out io.Writer) error {
	return htmltemplate.Must(htmltemplate.New("").Funcs(functions).Parse(htmlTemplate)).Execute(out, r.view())
}
