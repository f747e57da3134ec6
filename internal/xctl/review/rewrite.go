// Package review keeps what Slurm would be given for each of a site's scripts, and shows what a new
// policy or release changes in that. It needs no cluster.
package review

import (
	"cmp"
	"slices"
	"strings"

	"xbatch/internal/job"
	"xbatch/internal/login/cli"
	"xbatch/internal/login/policy"
	"xbatch/internal/plan"
	"xbatch/internal/settings"
	"xbatch/internal/settings/xflag"
	"xbatch/internal/shell"
	"xbatch/internal/slurm/options"
	"xbatch/rewrite"
)

// Install stands for where things are, so that a rewrite is the same for everyone.
var Install = plan.Install{GuardDir: "GUARD_DIR", RecordDir: "RECORD_DIR", OffSwitch: "OFF_SWITCH"}

// Submitter is how the scripts are submitted, and by whom.
type Submitter struct {
	// Flags go before the script, as for xbatch.
	Flags  []string
	User   string
	Groups []string
	Env    job.Env
}

// Rewrite is what xbatch makes of one script.
type Rewrite struct {
	Text string
	// Summary says in one line what sets it apart.
	Summary string
}

// builtInTitle starts the last part of a rewrite, in which a new release may change a job unseen.
const builtInTitle = "\n## The guard's built-in settings, where the plan above does not change them\n"

// Rewrite does what xbatch would with the script called name and its arguments, short of submitting it.
func (s Submitter) Rewrite(name string, script []byte, arguments ...string) (Rewrite, error) {
	scanner := options.Offline(options.Sbatch)
	args := s.Flags
	if name != "" {
		args = slices.Concat(args, []string{"./" + name}, arguments)
	}
	line, err := xflag.Split(scanner, args)
	if err = cmp.Or(err, line.Unparsed); err != nil {
		return Rewrite{}, err
	}
	if line.Slurm.Flags().Has("wrap") {
		name, script = "wrap", rewrite.Wrap(line.Slurm.Flags().Value("wrap"))
	}
	request, err := rewrite.Read(scanner, line.Slurm, script, s.Env.Lookup)
	if err != nil {
		return Rewrite{}, err
	}
	d, err := cli.DecideFor(policy.Request{User: s.User, Defaults: offline{s.Groups}}, name, request, line.Set, s.Env)
	if err != nil {
		return Rewrite{}, err
	}
	why := cli.Obstacle(request, s.Env)
	if d.Guard == settings.Off {
		why = "guard is off"
	}
	if why != "" {
		return Rewrite{"untouched: " + why + "\n", "submitted as it is, since " + why}, nil
	}
	added, p := d.Plan(request, Install, job.Site{})
	usual := plan.BuiltIn()
	command := "$ sbatch " + shell.Join(rewrite.Args(line.Slurm, added, "STAGE/"+name)) + "\n"
	text := command + string(rewrite.Script(request, p, added))
	return Rewrite{text + builtInTitle + strings.Join(usual.Lines(), "\n") + "\n", summarise(p, usual, added)}, nil
}

func summarise(p, usual plan.Plan, added options.Flags) string {
	var own []string
	for _, d := range settings.All {
		value := d.Get(p.Settings)
		switch {
		case value == d.Get(usual.Settings):
		case len(value) <= 20:
			own = append(own, d.Name+"="+value)
		default:
			own = append(own, d.Name+"=...")
		}
	}
	changes := cmp.Or(strings.Join(own, ", "), "default settings")
	return changes + "; adds " + cmp.Or(shell.Join(added.Words()), "no option")
}

// offline knows nothing that a cluster would have to be queried for.
type offline struct{ groups []string }

func (offline) Cluster() string              { return "" }
func (offline) Partition(string) string      { return "" }
func (offline) Account(string) string        { return "" }
func (offline) QOS(_, _, _ string) string    { return "" }
func (offline) TimeLimit(_, _ string) string { return "" }
func (o offline) Groups() []string           { return o.groups }
