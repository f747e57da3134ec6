// Package checkpoint asks running jobs to save, and follows what comes of it.
package checkpoint

import (
	"fmt"
	"time"

	"xbatch/internal/record"
	"xbatch/internal/record/store"
	"xbatch/internal/settings"
	"xbatch/internal/slurm"
	"xbatch/internal/survey"
	"xbatch/internal/ui"
	"xbatch/internal/xctl/running"
)

// Order is one xctl checkpoint.
type Order struct {
	Client    slurm.Client
	RecordDir string
	// Cause is "" to leave it to each job's settings whether it comes back.
	Cause record.Cause
	// Wait is how long to follow a job.
	Wait time.Duration
	// Say takes each line about a job as it happens.
	Say func(job, text string)
	// Turns bounds the requests that are made at once, for all jobs together.
	Turns chan struct{}
}

// Run returns nil once the job that find gives has ended or been requeued for its checkpoint.
func (o Order) Run(find func() (running.Job, error)) error {
	c, err := o.start(find)
	if err != nil {
		return err
	}
	return o.follow(c)
}

// checkpoint is an order that a job's guard has taken.
type checkpoint struct {
	job    running.Job
	cause  record.Cause
	record store.File
	// seen counts the events of the record that are older, or have been shown.
	seen int
	// doubtful means that a program has ended as none does that has saved.
	doubtful bool
	// isFinal means that the script will not run again. patience is how many more polls may wait for that.
	isFinal  bool
	patience int
}

func (o Order) start(find func() (running.Job, error)) (*checkpoint, error) {
	o.Turns <- struct{}{}
	defer func() { <-o.Turns }()
	j, err := find()
	if err != nil {
		return nil, err
	}
	if o.Cause == record.Manual && j.Fields["Requeue"] == "0" {
		return nil, fmt.Errorf("job %s cannot be requeued, so it is left running: "+
			"use --stop, or allow it with: scontrol update JobId=%[1]s Requeue=1", j.Address)
	}
	config, err := o.Client.Config()
	if err != nil {
		return nil, err
	}
	c := &checkpoint{job: j, patience: 4, record: store.For(o.RecordDir, config["ClusterName"], j.Address)}
	c.seen = len(c.record.Read())
	c.cause, err = deliver(j, o.Cause)
	return c, err
}

// deliver takes the order to the batch guard, and returns the cause that the job's settings make of it.
func deliver(j running.Job, cause record.Cause) (record.Cause, error) {
	j.Visit.NodeLists = []string{j.Fields["BatchHost"]}
	nodes, err := j.Visit.Run(survey.Request{Purpose: survey.Order, Cause: cause})
	if err != nil {
		return "", fmt.Errorf("cannot start a step in job %s: %w", j.Address, err)
	}
	node := nodes[0]
	switch {
	case node.Receipt == nil:
		return "", leftRunning(j, node.Name+" "+node.Fault.Phrase())
	case node.Receipt.Refusal != "":
		return "", leftRunning(j, node.Receipt.Refusal)
	}
	return node.Receipt.Cause, nil
}

func leftRunning(j running.Job, reason string) error {
	return fmt.Errorf("job %s is left running, since %s", j.Address, reason)
}

func (o Order) follow(c *checkpoint) error {
	address := c.job.Address
	began, known := time.Now(), c.seen
	for pause := 300 * time.Millisecond; time.Since(began) < o.Wait; pause = min(2*pause, 5*time.Second) {
		time.Sleep(pause)
		o.Turns <- struct{}{}
		info, statusErr := o.Client.Status(address)
		<-o.Turns
		// The record is read last, so that it holds all that has led to the job's state.
		if err := o.showNewEvents(c); err != nil {
			return err
		}
		switch {
		case statusErr != nil:
			continue
		case c.isFinal:
			o.Say(address, "it has ended")
		case info.Restarts > c.job.Int("Restarts") && c.cause == record.ManualStop && c.patience > 0:
			c.patience-- // it has requeued itself, and its guard is about to cancel that
			continue
		case info.Restarts > c.job.Int("Restarts"):
			o.Say(address, "it is back in the queue")
		case info.Running:
			continue
		case c.cause == record.Manual:
			return fmt.Errorf("job %s has ended without a requeue: try xctl why %[1]s", address)
		default:
			o.Say(address, "it has ended")
		}
		if c.doubtful {
			return fmt.Errorf("job %s may not have saved: look at the end of its log", address)
		}
		return nil
	}
	if c.seen == known {
		return fmt.Errorf("job %s still runs after %s, and its record does not show that anybody was asked: "+
			"look at the end of its log", address, settings.FormatDuration(o.Wait))
	}
	return fmt.Errorf("job %s still runs after %s, and will stop once its programs have ended: "+
		"follow it with xctl status %[1]s", address, settings.FormatDuration(o.Wait))
}

// showNewEvents fails if the checkpoint has come to nothing.
func (o Order) showNewEvents(c *checkpoint) error {
	events := c.record.Read()
	for _, e := range events[min(c.seen, len(events)):] {
		if e.Kind == record.Unsaved {
			return leftRunning(c.job, "nobody could be asked to save: "+
				"a program needs a recipe, or a handler for the checkpoint signal")
		}
		if e.Kind == record.Checkpointed && e.Status != 0 {
			c.doubtful = true
		}
		c.isFinal = c.isFinal || e.Kind == record.Finished && e.Cause == record.ManualStop
		if e.Kind != record.Noted && e.Text != "" {
			o.Say(c.job.Address, ui.OneLine(e.Text))
		}
	}
	c.seen = len(events)
	return nil
}
