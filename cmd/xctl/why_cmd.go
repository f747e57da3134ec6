package main

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"xbatch/internal/job"
	"xbatch/internal/login/cli"
	"xbatch/internal/login/policy"
	"xbatch/internal/settings"
	"xbatch/internal/xctl/why"
)

type whyCmd struct {
	Jobs    []string `arg:"" optional:"" help:"Ids of jobs, ARRAY_TASK or ARRAY_[TASKS]. Without any, your latest job."`
	Reports string   `placeholder:"DIR" help:"The drop box, for another user's job (default: the policy's report-to)."`
	JSON    bool     `help:"Print a JSON array, with an object for each job or task."`
}

func (c whyCmd) Run(env job.Env) error {
	sources := newSources(env)
	sources.DropBox, sources.OnSkip = c.Reports, saySkipped
	_, err := os.ReadDir(c.Reports)
	if c.Reports != "" && err != nil {
		return fmt.Errorf("--reports: %w", err)
	}
	// A fault in the policy is for xctl check to report.
	d, _ := cli.Decide(policy.Request{}, cli.Layers{}, env)
	if c.Reports == "" && d.ReportTo != settings.Syslog {
		sources.DropBox = d.ReportTo
	}
	if len(c.Jobs) == 0 {
		id, err := sources.Latest()
		if err != nil {
			return err
		}
		c.Jobs = []string{id}
	}
	var (
		all    []why.Report
		texts  []string
		faults []error
	)
	for _, id := range c.Jobs {
		if err := checkTasks(id); err != nil {
			return err
		}
		j, err := sources.Gather(id)
		faults = append(faults, err)
		if err == nil {
			all = append(all, j.Reports...)
			texts = append(texts, why.Text(j))
		}
	}
	if c.JSON && all != nil {
		faults = append(faults, printJSON(all))
	} else {
		fmt.Print(strings.Join(texts, "\n"))
	}
	return errors.Join(faults...)
}
