package main

import (
	"errors"
	"fmt"
	"sync"

	"xbatch/internal/job"
	"xbatch/internal/login/install"
	"xbatch/internal/record"
	"xbatch/internal/settings"
	"xbatch/internal/xctl/checkpoint"
	"xbatch/internal/xctl/running"
)

type checkpointCmd struct {
	Jobs    []string `arg:"" optional:"" help:"Ids of jobs, or ARRAY_TASK."`
	All     bool     `help:"Every running job of yours, as before a maintenance."`
	Requeue bool     `xor:"then" help:"Requeue the job once it has saved (the default under on-timeout=requeue)."`
	Stop    bool     `xor:"then" help:"End the job with 85 once it has saved (the default for any other)."`
	Wait    string   `default:"10m" placeholder:"DURATION" help:"How long to wait for the save (default 10m)."`
}

// atOnce is how many requests are made at a time, which spares the controller.
const atOnce = 8

func (c checkpointCmd) Run(env job.Env) error {
	wait, err := settings.ParseDuration(c.Wait)
	if err != nil {
		return fmt.Errorf("--wait: %w", err)
	}
	order := checkpoint.Order{
		Client:    newClient(env),
		RecordDir: install.State.Dir(env.Get),
		Wait:      wait,
		Turns:     make(chan struct{}, atOnce),
	}
	if c.All == (len(c.Jobs) > 0) {
		return errors.New("say which jobs are to save: give either their ids or --all")
	}
	if c.All {
		c.Jobs, err = myRunning(env)
		if err != nil {
			return err
		}
	}
	if c.Requeue {
		order.Cause = record.Manual
	} else if c.Stop {
		order.Cause = record.ManualStop
	}
	bar := newBar(len(c.Jobs), "jobs saving")
	order.Say = func(job, text string) {
		_ = bar.Clear() // the bar is only a courtesy
		fmt.Printf("job %s: %s\n", job, text)
		_ = bar.RenderBlank()
	}
	faults := make([]error, len(c.Jobs))
	var all sync.WaitGroup
	for i, id := range c.Jobs {
		all.Go(func() {
			faults[i] = order.Run(func() (running.Job, error) { return findRunning(id, env) })
			_ = bar.Add(1)
		})
	}
	all.Wait()
	return errors.Join(faults...)
}
