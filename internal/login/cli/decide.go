// Package cli is the front of xbatch and xrun: it joins the command line with the policy.
package cli

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"xbatch/internal/job"
	"xbatch/internal/login/install"
	"xbatch/internal/login/lookup"
	"xbatch/internal/login/outline"
	"xbatch/internal/login/policy"
	"xbatch/internal/plan"
	"xbatch/internal/settings"
	"xbatch/internal/settings/xflag"
	"xbatch/internal/shell"
	"xbatch/internal/slurm"
	"xbatch/internal/slurm/options"
	"xbatch/internal/ui"
	"xbatch/rewrite"
)

// Decision is the settings and default flags for one submission.
type Decision struct {
	settings.Choices
	Flags map[options.Command]options.Flags
	// Grounds says what the policy has taken the job to be, and which of its files were passed over.
	Grounds string
	// options is the value of XBATCH_OPTIONS.
	options string
	// noSpares says why the job does without the spare-nodes of a policy file.
	noSpares error
}

// Layers are the places, other than policy, from which a submission gets settings.
type Layers struct {
	File   string // the script's name
	Header []string
	Flags  []settings.Assignment
	Step   bool
}

// Decide applies every layer in order of precedence. Its error lists every fault.
func Decide(request policy.Request, layers Layers, env job.Env) (Decision, error) {
	d := Decision{options: env.Get(settings.OptionsVariable)}
	set, faults := layers.Flags, []error(nil)
	below := func(more []settings.Assignment, err error) {
		set = slices.Concat(more, set)
		faults = append(faults, err)
	}
	if !xflag.TurnsOff(set) {
		below(settings.ParseOptions(d.options, layers.Step))
	}
	if !xflag.TurnsOff(set) {
		below(settings.ParseDirectives(layers.File, layers.Header))
	}
	d.Settings = settings.Default()
	if !xflag.TurnsOff(set) {
		p, err := LoadPolicy(env)
		outcome := p.Apply(request)
		below(outcome.Set, err)
		d.Programs = p.Programs
		d.Flags = outcome.Flags
		d.Grounds = groundsOf(p, outcome)
	}
	d.Choices = d.Apply(set...)
	// Nobody has looked at this job, which may well work in silence.
	if d.Watches() && !d.UserGave(d.WatchedBy()) && d.Origin("on-stall") == "" && d.Guard == settings.On {
		d.Choices = d.Apply(settings.Assignment{
			Name:       "on-stall",
			Value:      string(settings.Warn),
			Origin:     d.Origin(d.WatchedBy()),
			FromPolicy: true,
		})
	}
	slices.Reverse(faults)
	if err := errors.Join(faults...); err != nil {
		return d, err
	}
	return d, d.Check()
}

// DecideBatch is Decide for the script called name.
func DecideBatch(name string, r rewrite.Request, flags []settings.Assignment, env job.Env) (Decision, error) {
	return DecideFor(Submitter(env), name, r, flags, env)
}

// DecideFor is DecideBatch for any submitter.
func DecideFor(
	who policy.Request, name string, r rewrite.Request, flags []settings.Assignment, env job.Env,
) (Decision, error) {
	who.Command = options.Sbatch
	who.Given = r.Given
	who.JobName = cmp.Or(r.Given.Value("job-name"), filepath.Base(name))
	who.Script = r.Script
	d, err := Decide(who, Layers{File: name, Header: r.Header, Flags: flags}, env)
	if err != nil || d.SpareNodes == 0 || d.Guard == settings.Off {
		return d, err
	}
	return d.withSparesFor(r)
}

// withSparesFor refuses a job that they cannot serve, unless it is only a policy that wants them.
func (d Decision) withSparesFor(r rewrite.Request) (Decision, error) {
	err := rewrite.CheckSpares(r, d.Flags[options.Sbatch])
	if err == nil && !d.Restarts() {
		err = errors.New("nothing restarts it in place: also set on-failure=restart")
	}
	if err == nil {
		return d, nil
	}
	err = fmt.Errorf("%s: spare-nodes cannot serve this job, since %w", d.Origin("spare-nodes"), err)
	if d.UserGave("spare-nodes") {
		return d, err
	}
	d.SpareNodes, d.noSpares = 0, err
	return d, nil
}

// Plan freezes a decision for the job. It returns the options to add.
func (d Decision) Plan(r rewrite.Request, install plan.Install, site job.Site) (options.Flags, plan.Plan) {
	p := d.frozen()
	p.Install = install
	p.Site.FiltersOptions, p.Site.AppendsLogs = site.FiltersOptions, site.AppendsLogs
	if p.Triages() || p.OnFailure == settings.Restart {
		p.Script = outline.Read(r.Script, p.Scratch)
	}
	return rewrite.Inject(r, p, d.Flags[options.Sbatch])
}

// Check reports settings that cannot work together, or are too large.
func (d Decision) Check() error {
	if err := d.Choices.Check(); err != nil || d.Guard == settings.Off {
		return err
	}
	return d.frozen().CheckSize(d.Origin)
}

// frozen is the part of a plan that the decision alone gives.
func (d Decision) frozen() plan.Plan {
	return plan.Plan{Settings: d.Settings, Job: plan.Job{
		SrunFlags: shell.Join(d.Flags[options.Srun].Words()),
		Options:   d.options,
		OwnOnOOM:  d.UserGave("on-oom"),
		OwnStall:  d.UserGave(d.WatchedBy()),
	}}
}

func groundsOf(p policy.Policy, outcome policy.Outcome) string {
	var out strings.Builder
	for i, fact := range outcome.Seen {
		if i == 0 {
			out.WriteString("\nthe rules took the job to have:\n")
		}
		fmt.Fprintf(&out, "%-19s %-12s %s\n", fact.Key, cmp.Or(ui.OneLine(fact.Value), "none"), fact.Source)
	}
	for _, sentence := range p.Replaced {
		out.WriteString("\n" + sentence + "\n")
	}
	return out.String()
}

// LoadPolicy reads the policy that applies to this user.
func LoadPolicy(env job.Env) (policy.Policy, error) {
	return policy.Load(policy.Places(install.Prefix(), env.Get), env.Get(policy.PathVariable))
}

// CheckSharedPolicy reports what other users could not read of the site's policy.
func CheckSharedPolicy(env job.Env) error {
	var faults []error
	prefix := install.Prefix()
	for _, place := range slices.Concat(policy.SitePlaces(prefix), filepath.SplitList(env.Get(policy.PathVariable))) {
		faults = append(faults, policy.CheckAccess(prefix, place))
	}
	return errors.Join(faults...)
}

// Locate finds the guard, unpacking it if need be. After an error the rest is still filled in.
func Locate(env job.Env, slurmDir string) (plan.Install, error) {
	guard, err := install.Open(install.Installed(install.Prefix()), install.Data.Dir(env.Get))
	return plan.Install{
		GuardDir: guard.Dir, GuardOwner: guard.Owner,
		RecordDir: install.State.Dir(env.Get), SlurmDir: slurmDir, Srun: env.Get("XBATCH_SRUN"),
		OffSwitch: OffSwitch(),
	}, err
}

// Submitter starts the request of the user who has env.
func Submitter(env job.Env) policy.Request {
	r := policy.Request{User: cmp.Or(env.Get("USER"), env.Get("LOGNAME"))}
	if slurm.IsConfigured(env) && r.User != "" {
		r.Defaults = lookup.New(env, r.User)
	}
	return r
}
