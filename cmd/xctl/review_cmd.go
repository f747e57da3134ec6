package main

import (
	"errors"
	"os"
	"strings"

	"github.com/google/shlex"

	"xbatch/internal/job"
	"xbatch/internal/login/cli"
	"xbatch/internal/login/policy"
	"xbatch/internal/xctl/review"
)

type reviewCmd struct {
	Paths  []string `arg:"" help:"Job scripts, or directories of them."`
	Update bool     `help:"Keep the new rewrites."`
	Golden string   `placeholder:"DIR" help:"Keep the rewrites here, and not beside each script as SCRIPT.xbatch."`
	Policy []string `placeholder:"PATH" sep:"none" type:"path" help:"A policy to try, in place of one of its name."`
	Flags  string   `placeholder:"FLAGS" help:"The submitter's flags for xbatch, as in --flags='-p gpu -A physics'."`
	User   string   `placeholder:"NAME" help:"The submitter, for rules that match user."`
	Group  []string `placeholder:"NAME" help:"The submitter's groups, for rules that match group."`
}

func (c reviewCmd) Run(env job.Env) error {
	flags, err := shlex.Split(c.Flags)
	if err != nil {
		return errors.New("--flags: a quote is never closed")
	}
	// The reviewer's own home and variables must not show in the rewrites.
	places := append([]string{env.Get(policy.PathVariable)}, c.Policy...)
	neutral := job.Env{policy.PathVariable + "=" + strings.Join(places, ":")}
	if _, err := cli.LoadPolicy(neutral); err != nil { // once, and not for each script
		return err
	}
	r := review.Review{
		Submitter: review.Submitter{Flags: flags, User: c.User, Groups: c.Group, Env: neutral},
		Golden:    c.Golden,
		Update:    c.Update,
		Out:       os.Stdout,
	}
	allSame := true
	for _, path := range c.Paths {
		same, fault := r.Path(path)
		allSame, err = allSame && same, errors.Join(err, fault)
	}
	if err == nil && !allSame {
		say.Hint("if this is meant, keep it with --update")
		return errFound
	}
	return err
}
