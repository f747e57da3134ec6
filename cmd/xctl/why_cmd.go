package main

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"xbatch/internal/job"
	"xbatch/internal/login/cli"
	"xbatch/internal/login/install"
	"xbatch/internal/login/policy"
	"xbatch/internal/record/store"
	"xbatch/internal/settings"
	"xbatch/internal/xctl/why"
)

type whyCmd struct {
	Jobs    []string `arg:"" optional:"" help:"Ids of jobs, or ARRAY_TASK. Without any, your latest job."`
	Reports string   `placeholder:"DIR" help:"The drop box, for another user's job (default: the policy's report-to)."`
	JSON    bool     `help:"Print a JSON array, with an object for each job or task."`
}

func (c whyCmd) Run(env job.Env) error {
	sources := why.Sources{
		Client:    newClient(env),
		User:      env.Get("USER"),
		RecordDir: install.State.Dir(env.Get),
		DropBox:   c.Reports,
	}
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
		if err := checkID(id); err != nil {
			return err
		}
		sayDamage(store.Find(sources.RecordDir, id))
		reports, err := sources.Gather(id)
		faults = append(faults, err)
		if err == nil {
			all = append(all, reports...)
			texts = append(texts, why.Text(id, reports))
		}
	}
	if c.JSON && all != nil {
		faults = append(faults, printJSON(all))
	} else {
		fmt.Print(strings.Join(texts, "\n"))
	}
	return errors.Join(faults...)
}

func sayDamage(records []store.File) {
	for _, file := range records {
		what := file.Skipped()
		if what != "" {
			saySkipped(what)
		}
	}
}
