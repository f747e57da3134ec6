package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"xbatch/internal/job"
	"xbatch/internal/login/install"
	"xbatch/internal/settings"
	"xbatch/internal/xctl/metrics"
	"xbatch/internal/xctl/report"
)

type reportCmd struct {
	Paths []string `arg:"" optional:"" help:"A drop box, or files of lines from syslog. Without any, your own records."`

	Since string    `placeholder:"WHEN" help:"Count only from a date such as 2026-11-01, or in a span such as 30d."`
	By    report.By `enum:"cause,user,account,partition,node" default:"cause" help:"Group by one of ${enum}."`
	JSON  bool      `xor:"form" help:"Print a JSON object."`
	HTML  bool      `xor:"form" help:"Print a page with charts, which loads nothing from outside."`

	Openmetrics bool `xor:"form" help:"Print metrics, for the textfile collector of Prometheus' node_exporter."`
}

func (c reportCmd) Run(env job.Env) error {
	if c.Openmetrics && c.By != report.ByCause {
		return errors.New("the metrics are always by cause, so that their number is bounded: drop --by, or use --json")
	}
	since, err := parseSince(c.Since)
	if err != nil {
		return err
	}
	if len(c.Paths) == 0 {
		own := install.State.Dir(env.Get)
		_, err := os.Stat(own)
		if !errors.Is(err, fs.ErrNotExist) { // healthy jobs make none
			c.Paths = []string{own}
		}
	}
	sources, err := report.Sources(c.Paths)
	if err != nil {
		return err
	}
	bar := newBar(max(len(sources), 1), "files")
	tally := report.ReadAll(sources, func() { _ = bar.Add(1) }) // the bar is only a courtesy
	for _, what := range tally.Skipped() {
		saySkipped(what)
	}
	r := tally.Report(since, c.By)
	switch {
	case c.JSON:
		return printJSON(r)
	case c.Openmetrics:
		return metrics.Write(os.Stdout, r, time.Now())
	case c.HTML:
		return r.WriteHTML(os.Stdout)
	}
	return r.WriteText(os.Stdout)
}

// parseSince gives the zero time for "".
func parseSince(text string) (time.Time, error) {
	span, err := settings.ParseDuration(text)
	if err == nil {
		return time.Now().Add(-span).Truncate(time.Second), nil
	}
	date, err := time.ParseInLocation(time.DateOnly, text, time.Local)
	if err != nil && text != "" {
		return date, fmt.Errorf("--since: %q is neither a date nor a span: write it like 2026-11-01 or 30d", text)
	}
	return date, nil
}
