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
	"xbatch/internal/xctl/report"
)

type reportCmd struct {
	Paths []string  `arg:"" optional:"" help:"A drop box, or files of lines from syslog. Without any, your own records."`
	Since string    `placeholder:"WHEN" help:"Count only what has happened since a date such as 2026-11-01, or in a span such as 30d."`
	By    report.By `enum:"cause,user,account,partition,node" default:"cause" help:"What to group by: cause, user, account, partition or node."`
	JSON  bool      `xor:"form" help:"Print a JSON object."`
	HTML  bool      `xor:"form" help:"Print a page with charts, which loads nothing from outside."`
}

func (c reportCmd) Run(env job.Env) error {
	since, err := time.ParseInLocation(time.DateOnly, c.Since, time.Local)
	if span, spanErr := settings.ParseDuration(c.Since); spanErr == nil {
		since = time.Now().Add(-span).Truncate(time.Second)
	} else if err != nil && c.Since != "" {
		return fmt.Errorf("--since: %q is neither a date nor a span: write it like 2026-11-01 or 30d", c.Since)
	}
	if own := install.State.Dir(env.Get); len(c.Paths) == 0 {
		if _, err := os.Stat(own); !errors.Is(err, fs.ErrNotExist) { // healthy jobs make none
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
	case c.HTML:
		return r.WriteHTML(os.Stdout)
	}
	return r.WriteText(os.Stdout)
}
