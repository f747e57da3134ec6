package cli

import (
	"path/filepath"
	"slices"

	"xbatch/internal/plan"
	"xbatch/internal/proc"
	"xbatch/internal/settings"
	"xbatch/internal/shell"
	"xbatch/internal/slurmopt"
	"xbatch/internal/step"
	"xbatch/internal/xflag"
)

// Run is xrun.
func Run(args []string, env proc.Env) proc.Status { return step.Run(args, env, StepPolicy{env}) }

// StepPolicy decides for a step outside a guarded job.
type StepPolicy struct{ Env proc.Env }

// Decide implements step.Policy.
func (s StepPolicy) Decide(line xflag.Line) (settings.Choices, slurmopt.Flags, error) {
	var given slurmopt.Flags
	for name, variable := range map[string]string{"partition": "SLURM_JOB_PARTITION", "qos": "SLURM_JOB_QOS", "account": "SLURM_JOB_ACCOUNT"} {
		given = append(given, slurmopt.Flag{Name: name, Value: s.Env.Get(variable)}) // of the allocation, if any
	}
	given = slices.Concat(given, slurmopt.FromEnvironment(slurmopt.Srun, s.Env.Lookup), line.Slurm.Components[0].Flags)
	command, name := line.Slurm.Operands(), ""
	if len(command) > 0 {
		name = filepath.Base(command[0])
	}
	d, err := Decide(requestFor(given, name, []byte(shell.Join(command))), Layers{Flags: line.Set, Step: true}, s.Env)
	return d.Choices, d.Flags[slurmopt.Srun], err
}

// Locate implements step.Policy.
func (s StepPolicy) Locate(slurmDir string) (plan.Install, error) { return Locate(s.Env, slurmDir) }
