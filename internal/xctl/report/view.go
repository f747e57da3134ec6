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
	Recovered, Observed, Acted table
	FalseAlarms                excerpt[Job]
	RestartList                excerpt[Restart]
	FaultList                  excerpt[Fault]
	NodeList                   excerpt[Node]
	// MostJobs is the length of a whole bar for NodeList.
	MostJobs int
}

// excerpt is the start of a list, and More counts the rest.
type excerpt[T any] struct {
	Shown []T
	More  int
}

func excerptOf[T any](all []T) excerpt[T] {
	shown := min(len(all), maxShown)
	return excerpt[T]{all[:shown], len(all) - shown}
}

type table = excerpt[bar]

// bar is one row of a table. Share is its length, out of the longest bar's.
type bar struct {
	Row
	Share float64
}

func (r Report) view() view {
	v := view{Report: r, FalseAlarms: excerptOf(r.Finished), RestartList: excerptOf(r.Restarts)}
	v.FaultList, v.NodeList = excerptOf(r.Faults), excerptOf(r.Nodes)
	recovered := func(row Row) float64 { return float64(row.Recovered) }
	acted := func(row Row) float64 { return float64(row.Stopped + row.Requeues + row.Restarts) }
	observed := func(row Row) float64 { return float64(row.WouldStop) }
	v.Recovered, v.Acted = r.table(recovered, recovered), r.table(acted, acted)
	v.Observed = r.table(observed, func(row Row) float64 { return row.WentOn.CPU })
	for _, node := range v.NodeList.Shown {
		v.MostJobs = max(v.MostJobs, node.Jobs)
	}
	return v
}

// table has the rows that count anything, with the longest bar first.
func (r Report) table(count, length func(Row) float64) table {
	var bars []bar
	for _, row := range r.Rows {
		if count(row) > 0 {
			bars = append(bars, bar{Row: row})
		}
	}
	slices.SortStableFunc(bars, func(a, b bar) int { return cmp.Compare(length(b.Row), length(a.Row)) })
	for i, b := range bars {
		if length(b.Row) > 0 {
			bars[i].Share = length(b.Row) / length(bars[0].Row)
		}
	}
	return excerptOf(bars)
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
