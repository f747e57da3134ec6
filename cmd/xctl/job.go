package main

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"xbatch/internal/job"
	"xbatch/internal/login/cli"
	"xbatch/internal/login/install"
	"xbatch/internal/plan"
	"xbatch/internal/slurm"
	"xbatch/internal/xctl/running"
	"xbatch/internal/xctl/why"
)

func newClient(env job.Env) slurm.Client { return slurm.NewClient(env, "").Within(20 * time.Second) }

func newSources(env job.Env) why.Sources {
	return why.NewSources(newClient(env), env.Get("USER"), install.State.Dir(env.Get))
}

func checkID(id string) error {
	if !regexp.MustCompile(`^[1-9][0-9]*(_[0-9]+)?$`).MatchString(id) {
		return fmt.Errorf("%q is not a job's id: write it like 1234, or 1234_7 for a task of an array", id)
	}
	return nil
}

// checkTasks is checkID for a command that also takes several tasks of an array.
func checkTasks(id string) error {
	array, list, isList := strings.Cut(id, "_[")
	if !isList {
		return checkID(id)
	}
	_, err := job.ParseArray(strings.TrimSuffix(list, "]"))
	return cmp.Or(checkID(array), err)
}

// myRunning lists the user's running jobs, with the latest first. To have none is an error.
func myRunning(env job.Env) ([]string, error) {
	ids, err := newClient(env).Mine("running")
	if len(ids) == 0 {
		return nil, cmp.Or(err, errors.New("you have no running job"))
	}
	return ids, nil
}

func findRunning(id string, env job.Env) (running.Job, error) {
	id, _, _ = strings.Cut(id, "+") // squeue lists a heterogeneous job as ID+0, ID+1 and so on
	if err := checkID(id); err != nil {
		return running.Job{}, err
	}
	p, err := plan.FromChanges(nil) // the built-in policy
	if err == nil {
		p.Install, err = cli.Locate(env, "")
	}
	if err != nil {
		return running.Job{}, err
	}
	return running.Find(newClient(env), id, p, env)
}
