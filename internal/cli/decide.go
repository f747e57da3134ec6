// Package cli is the front of xbatch and xrun: it joins the command line with the policy.
package cli

import (
	"cmp"
	"errors"
	"slices"

	"xbatch/internal/plan"
	"xbatch/internal/policy"
	"xbatch/internal/proc"
	"xbatch/internal/settings"
	"xbatch/internal/slurmopt"
	"xbatch/internal/store"
	"xbatch/internal/xdg"
	"xbatch/internal/xflag"
)

// Decision is the settings and default flags for one submission.
type Decision struct {
	settings.Choices
	Flags map[slurmopt.Command]slurmopt.Flags
}

// Layers are the places, other than policy, from which a submission gets settings.
type Layers struct {
	File   string // the script's name
	Header []string
	Flags  []settings.Assignment
	Step   bool
}

// Decide applies every layer in order of precedence. Its error lists every fault.
func Decide(request policy.Request, layers Layers, env proc.Env) (Decision, error) {
	set, faults := layers.Flags, []error(nil)
	below := func(more []settings.Assignment, err error) {
		set, faults = slices.Concat(more, set), append(faults, err)
	}
	if !xflag.TurnsOff(set) {
		below(settings.ParseOptions(env.Get(settings.OptionsVariable), layers.Step))
	}
	if !xflag.TurnsOff(set) {
		below(settings.ParseDirectives(layers.File, layers.Header))
	}
	var outcome policy.Outcome
	if !xflag.TurnsOff(set) {
		p, err := loadPolicy(env)
		request.User = cmp.Or(env.Get("USER"), env.Get("LOGNAME"))
		outcome = p.Apply(request)
		below(outcome.Set, err)
	}
	d := Decision{settings.Choices{Settings: settings.Default()}.Apply(set...), outcome.Flags}
	slices.Reverse(faults)
	if err := errors.Join(faults...); err != nil {
		return d, err
	}
	return d, d.Check()
}

// loadPolicy reads the policy that applies to this user.
func loadPolicy(env proc.Env) (policy.Policy, error) {
	return policy.Load(policy.Places(store.Prefix(), env.Get), env.Get(policy.PathVariable))
}

// CheckPolicy lists the faults in it.
func CheckPolicy(env proc.Env) error {
	p, err := loadPolicy(env)
	return errors.Join(err, p.Check())
}

// Locate finds the guard, unpacking it if need be. After an error the rest is still filled in.
func Locate(env proc.Env, slurmDir string) (plan.Install, error) {
	guard, err := store.Open(store.Installed(store.Prefix()), xdg.Data.Dir(env.Get))
	return plan.Install{
		GuardDir: guard.Dir, GuardOwner: guard.Owner,
		RecordDir: xdg.State.Dir(env.Get), SlurmDir: slurmDir, Srun: env.Get("XBATCH_SRUN"),
	}, err
}

func requestFor(given slurmopt.Flags, name string, script []byte) policy.Request {
	return policy.Request{
		Partition: given.Value("partition"), QOS: given.Value("qos"), Account: given.Value("account"),
		JobName: cmp.Or(given.Value("job-name"), name), Script: script, Array: given.Has("array"),
	}
}
