package cli

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"xbatch/internal/job"
	"xbatch/internal/login/install"
	"xbatch/internal/node/step"
	"xbatch/internal/plan"
	"xbatch/internal/settings"
	"xbatch/internal/settings/xflag"
	"xbatch/internal/shell"
	"xbatch/internal/slurm/options"
)

// Run is xrun.
func Run(args []string, env job.Env) job.Status { return step.Run(args, env, StepPolicy{env}) }

// StepPolicy decides for a step outside a guarded job.
type StepPolicy struct{ Env job.Env }

// Decide implements step.Policy.
func (s StepPolicy) Decide(line xflag.Line) (settings.Choices, options.Flags, error) {
	var given options.Flags
	for _, name := range []string{"partition", "qos", "account"} {
		value := s.Env.Get("SLURM_JOB_" + strings.ToUpper(name)) // of the allocation
		if value != "" {
			given = append(given, options.Flag{Name: name, Value: value})
		}
	}
	given = slices.Concat(given, options.FromEnvironment(options.Srun, s.Env.Lookup), line.Slurm.Components[0].Flags)
	command, name := line.Slurm.Operands(), ""
	if len(command) > 0 {
		name = filepath.Base(command[0])
	}
	r := Submitter(s.Env)
	r.Command = options.Srun
	r.Given = given
	r.JobName = cmp.Or(given.Value("job-name"), name)
	r.Script = []byte(shell.Join(command))
	d, err := Decide(r, Layers{Flags: line.Set, Step: true}, s.Env)
	return d.Choices, d.Flags[options.Srun], err
}

// IsOwnGuard implements step.Policy.
func (StepPolicy) IsOwnGuard(dir string) bool { return install.IsOwn(dir) }

// OffSwitch implements step.Policy.
func (StepPolicy) OffSwitch() plan.OffSwitch { return OffSwitch() }

// Locate implements step.Policy.
func (s StepPolicy) Locate(slurmDir string) (plan.Install, error) { return Locate(s.Env, slurmDir) }
