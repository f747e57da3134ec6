package main

import (
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"time"

	"xbatch/internal/proc"
	"xbatch/internal/slurm"
	"xbatch/internal/why"
	"xbatch/internal/xdg"
)

type whyCmd struct {
	Job  string `arg:"" help:"A job's id, or ARRAY_TASK."`
	JSON bool   `help:"Print a JSON array, with an object for the job or for each of its tasks."`
}

func (c whyCmd) Run(env proc.Env) error {
	if !regexp.MustCompile(`^[1-9][0-9]*(_[0-9]+)?$`).MatchString(c.Job) {
		return fmt.Errorf("%q is not a job's id: write it like 1234, or 1234_7 for a task of an array", c.Job)
	}
	reports, err := why.Gather(slurm.NewClient(env, "").Within(10*time.Second), xdg.State.Dir(env.Get), c.Job)
	if err != nil {
		return err
	}
	if c.JSON {
		out := json.NewEncoder(os.Stdout)
		out.SetIndent("", "  ")
		return out.Encode(reports)
	}
	_, err = fmt.Print(why.Text(c.Job, reports))
	return err
}
