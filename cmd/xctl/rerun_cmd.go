package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"xbatch/internal/job"
	"xbatch/internal/login/cli"
	"xbatch/internal/xctl/rerun"
)

type rerunCmd struct {
	DryRun  bool     `help:"Show what would be submitted, and change nothing."`
	JSON    bool     `help:"Print a JSON object."`
	NewEnv  bool     `help:"Go on though a variable that the script uses has changed since."`
	Job     string   `arg:"" help:"The job's id, or ARRAY_[TASKS] for some of its tasks."`
	Options []string `arg:"" optional:"" passthrough:"all" help:"Options for xbatch, which win over the job's."`
}

func (c rerunCmd) Run(env job.Env) error {
	if err := checkTasks(c.Job); err != nil {
		return err
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	options := c.takeOwnFlags()
	if file := cli.OffFile(); file != "" && !c.DryRun {
		return fmt.Errorf("xbatch is switched off by %s, so no guard would record how a rerun ends: "+
			"try again once it is back on", file)
	}
	plan, err := rerun.Prepare(rerun.Request{
		Sources: newSources(env), Env: env, Xbatch: filepath.Join(filepath.Dir(self), "xbatch"),
		Job: c.Job, Options: options, IsDryRun: c.DryRun, TakesNewEnv: c.NewEnv,
	})
	if err != nil {
		return err
	}
	if !c.JSON {
		fmt.Print(plan.Intent())
	}
	err = plan.CarryOut()
	if c.JSON {
		return errors.Join(err, printJSON(plan))
	}
	fmt.Print(plan.Result())
	return err
}

// takeOwnFlags returns the options, less those of ours that have followed one of Slurm's.
func (c *rerunCmd) takeOwnFlags() []string {
	own := map[string]*bool{
		"--dry-run": &c.DryRun, "--x-dry-run": &c.DryRun, "--test-only": &c.DryRun,
		"--json": &c.JSON, "--new-env": &c.NewEnv, "--": new(bool),
	}
	// kong splits words, and alters bytes that are not UTF-8.
	words := slices.Clone(os.Args[slices.Index(os.Args, c.Job)+1:])
	return slices.DeleteFunc(words, func(word string) bool {
		flag, isOwn := own[word]
		if isOwn {
			*flag = true
		}
		return isOwn
	})
}
