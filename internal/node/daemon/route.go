package daemon

import (
	"os"
	"strings"

	"xbatch/internal/job"
	"xbatch/internal/plan"
	"xbatch/internal/slurm/options"
)

// route is where one of a task's output streams goes.
type route string

const (
	inFrames     route = "in frames"
	toOwnFile    route = "to a file that the guard opens"
	toSlurmsFile route = "to the file that Slurm has opened"
	withStdout   route = "with stdout"
)

// routesOf follows the user's --output and --error. Slurm cannot open the second, since the frames need stderr.
func routesOf(step plan.Step) (stdout, stderr route) {
	switch {
	case step.OpensOutput:
		stdout = toOwnFile
	case namesFile(step.Output):
		stdout = toSlurmsFile
	default:
		stdout = inFrames
	}
	switch {
	case namesFile(step.Error):
		stderr = toOwnFile
	case step.Error == "" && stdout != inFrames:
		stderr = withStdout
	default:
		stderr = inFrames
	}
	return stdout, stderr
}

func namesFile(stream string) bool {
	return stream != "" && stream != "-" && !strings.EqualFold(stream, "all")
}

// emptiesOutput reports whether this task empties the file of --output, as Slurm would. One of the tasks that
// share it does.
func emptiesOutput(pattern string, env job.Env) bool {
	isFirstWriter := env.Get("SLURM_LOCALID") == "0" || options.PatternUses(pattern, "t")
	return isFirstWriter && env.Get("SLURM_OPEN_MODE") != "a"
}

// patternVariables hold what each letter of a file's pattern stands for.
var patternVariables = map[byte]string{
	'A': "SLURM_ARRAY_JOB_ID",
	'a': "SLURM_ARRAY_TASK_ID",
	'j': "SLURM_JOB_ID",
	'N': "SLURMD_NODENAME",
	'n': "SLURM_NODEID",
	's': "SLURM_STEP_ID",
	't': "SLURM_PROCID",
	'u': "SLURM_JOB_USER",
	'x': "SLURM_JOB_NAME",
}

// pathOf gives the file that a pattern names for the task that has env.
func pathOf(pattern string, env job.Env) string {
	if strings.EqualFold(pattern, "none") {
		return os.DevNull
	}
	return options.ExpandPattern(pattern, func(letter byte) (string, bool) {
		if letter == 'J' {
			return env.Get("SLURM_JOB_ID") + "." + env.Get("SLURM_STEP_ID"), true
		}
		return env.Lookup(patternVariables[letter])
	})
}
