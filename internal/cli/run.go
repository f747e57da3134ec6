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
func Run(args []string, env proc.Env) proc.Status { return step.Run(args, env, stepPolicy{env}) }

type stepPolicy struct{ env proc.Env }

func (s stepPolicy) Decide(line xflag.Line) (settings.Choices, slurmopt.Flags, error) {
	var given slurmopt.Flags
	for name, variable := range map[string]string{"partition": "SLURM_JOB_PARTITION", "qos": "SLURM_JOB_QOS", "account": "SLURM_JOB_ACCOUNT"} {
		given = append(given, slurmopt.Flag{Name: name, Value: s.env.Get(variable)}) // of the allocation, if any
	}
	given = slices.Concat(given, slurmopt.FromEnvironment(slurmopt.Srun, s.env.Lookup), line.Slurm.Components[0].Flags)
	command, name := line.Slurm.Operands(), ""
	if len(command) > 0 {
		name = filepath.Base(command[0])
	}
	d, err := Decide(requestFor(given, name, []byte(shell.Join(command))), Layers{Flags: line.Set, Step: true}, s.env)
	return d.Choices, d.Flags[slurmopt.Srun], err
}

func (s stepPolicy) Locate(slurmDir string) (plan.Install, error) { return Locate(s.env, slurmDir) }
