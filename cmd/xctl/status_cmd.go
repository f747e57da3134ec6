package main

import (
	"cmp"
	"os"

	"xbatch/internal/job"
	"xbatch/internal/login/install"
	"xbatch/internal/record/store"
	"xbatch/internal/xctl/status"
)

type statusCmd struct {
	Job  string `arg:"" optional:"" help:"A job's id, or ARRAY_TASK. By default the job you are in, or your latest."`
	JSON bool   `help:"Print a JSON object."`
}

func (c statusCmd) Run(env job.Env) error {
	c.Job = cmp.Or(c.Job, job.In(env).Address)
	if c.Job == "" {
		ids, err := myRunning(env)
		if err != nil {
			return err
		}
		c.Job = ids[0]
	}
	j, err := findRunning(c.Job, env)
	if err != nil {
		return err
	}
	config, _ := newClient(env).Config() // without the record, earlier attempts have no cause
	s, err := status.Of(j, store.For(install.State.Dir(env.Get), config["ClusterName"], j.Address).Read())
	if err != nil {
		return err
	}
	if c.JSON {
		return printJSON(s)
	}
	return s.Print(os.Stdout)
}
