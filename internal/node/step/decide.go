package step

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/google/shlex"

	"xbatch/internal/job"
	"xbatch/internal/plan"
	"xbatch/internal/settings"
	"xbatch/internal/slurm/options"
)

var errWholeJob = errors.New(
	"on-timeout and on-preempt=checkpoint are for the whole job: give them to xbatch, or in an #XBATCH line")

// decide gives the plan this step's settings.
func (r *request) decide() error {
	for _, a := range r.line.Set {
		if setting, found := settings.Find(a.Name); found && setting.JobOnly {
			return fmt.Errorf("%s is for a whole job: give it to xbatch, or in an #XBATCH line", a.Name)
		}
	}
	var err error
	if r.plan.Supervised() {
		r.choices, r.defaults, err = inherit(r.plan, r.line.Set, r.env)
	} else {
		r.choices, r.defaults, err = r.policy.Decide(r.line)
	}
	if err != nil {
		return err
	}
	if err := r.checkRequeue(); err != nil {
		return err
	}
	r.plan.Settings = r.choices.Settings
	r.plan.Job.OwnOnOOM = r.plan.Job.OwnOnOOM || r.choices.UserGave("on-oom")
	choseDaemon := r.choices.Origin("daemon") != ""
	hasReadyCommand := slices.ContainsFunc(r.line.Set, func(a settings.Assignment) bool {
		return a.Name == "ready-command" && a.Value != ""
	})
	switch {
	case !choseDaemon && hasReadyCommand:
		r.plan.Daemon = true
	case choseDaemon && !r.plan.Daemon:
		r.plan.DaemonCommands = nil
	}
	r.plan.DaemonCommands = r.daemonCommands()
	return nil
}

// checkRequeue refuses a flag that asks for a requeue, where no batch guard could make one.
func (r *request) checkRequeue() error {
	for _, a := range r.line.Set {
		setting, _ := settings.Find(a.Name) // the line has been checked
		value := settings.Reaction(setting.Get(r.choices.Settings))
		isReaction := slices.Contains([]string{"on-failure", "on-oom", "on-timeout"}, a.Name)
		if r.plan.Supervised() || !isReaction || value != settings.Requeue && value != settings.Retry {
			continue
		}
		err := fmt.Errorf("%s=%s needs a batch job: give it to xbatch, or in an #XBATCH line", a.Name, value)
		if a.Name == "on-failure" {
			err = fmt.Errorf("%w; to run this step again, write --x-on-failure=restart", err)
		}
		return err
	}
	return nil
}

// inherit starts from the settings and default flags that were frozen when the job was submitted.
func inherit(p plan.Plan, flags []settings.Assignment, env job.Env) (settings.Choices, options.Flags, error) {
	choices := settings.Choices{Settings: p.Settings}
	// The job inherits the variable, and its flags had the last word over that value.
	text := env.Get(settings.OptionsVariable)
	if text != p.Job.Options {
		fromVariable, err := settings.ParseOptions(text, true)
		if err != nil {
			return choices, nil, err
		}
		choices = choices.Apply(fromVariable...)
	}
	// Only the batch guard hears of these events. The variable may be meant for a later submission.
	if choices.OnPreempt == settings.Checkpoint {
		choices.OnPreempt = p.OnPreempt
	}
	choices.OnTimeout = p.OnTimeout
	choices = choices.Apply(flags...)
	addsCheckpoint := choices.OnPreempt == settings.Checkpoint && p.OnPreempt != settings.Checkpoint
	if addsCheckpoint || choices.OnTimeout != p.OnTimeout {
		return choices, nil, errWholeJob
	}
	p.Settings = choices.Settings
	if err := p.CheckSize(choices.Origin); err != nil {
		return choices, nil, err
	}
	defaults, err := splitFlags(p.Job.SrunFlags)
	return choices, defaults, err
}

// splitFlags reads long options that are quoted for a shell.
func splitFlags(text string) (flags options.Flags, err error) {
	words, err := shlex.Split(text)
	for _, word := range words {
		name, value, attached := strings.Cut(strings.TrimPrefix(word, "--"), "=")
		flags = append(flags, options.Flag{Name: name, Value: value, HasValue: attached})
	}
	return flags, err
}
