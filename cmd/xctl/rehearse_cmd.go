package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/alecthomas/kong"

	"xbatch/internal/job"
	"xbatch/internal/login/cli"
	"xbatch/internal/settings"
	"xbatch/internal/slurm"
	"xbatch/internal/xctl/rehearse"
)

type rehearseCmd struct {
	After    string   `default:"5s" placeholder:"DURATION" help:"Each attempt's time until the warning (default 5s)."`
	Attempts int      `default:"2" help:"How many attempts to run at most."`
	Script   []string `arg:"" passthrough:"partial" help:"The job script and its arguments, after any --x- flags."`
	kong.Plugins
}

func (c rehearseCmd) Run(env job.Env) error {
	after, err := settings.ParseDuration(c.After)
	if err != nil {
		return fmt.Errorf("--after: %w", err)
	}
	if c.Attempts < 1 {
		return errors.New("--attempts must be 1 or more")
	}
	// kong alters bytes that are not UTF-8.
	words := os.Args[len(os.Args)-len(c.Script):]
	if words[0] == "--" && len(words) > 1 {
		words = words[1:]
	}
	request, err := readScript(words[0], env)
	if err != nil { // the checker has the better words
		return cmp.Or(checkScript(words[0], env), err)
	}
	set, err := givenSettings(c.Plugins)
	if err != nil {
		return err
	}
	d, err := cli.DecideBatch(words[0], request, set, env)
	if err != nil {
		return err
	}
	maySkip := d.OnTimeout == settings.Requeue
	if d.OnTimeout == settings.Stop || d.OnTimeout == settings.Retry {
		fmt.Println("rehearsal: this script does not ask to save at its time limit; " +
			"trying it with --on-timeout=requeue")
		d.OnTimeout = settings.Requeue
	}
	d.Guard, d.OnPreempt, d.HealthCommand = settings.On, settings.Stop, ""
	install, err := cli.Locate(env, "")
	if err != nil {
		return err
	}
	_, p := d.Plan(request, install, slurm.ReadSite(env, ""))
	ok, err := rehearse.Rehearsal{
		Request:  request,
		Plan:     p,
		Args:     words[1:],
		Env:      env,
		After:    max(after, time.Second),
		Attempts: c.Attempts,
		MaySkip:  maySkip,
		Out:      os.Stdout,
	}.Run()
	if err == nil && !ok {
		return errFound
	}
	return err
}
