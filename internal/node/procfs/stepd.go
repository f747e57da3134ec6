package procfs

import (
	"os"
	"strings"

	"xbatch/internal/job"
)

// stepd is Slurm's daemon that has started our own step. Those of other steps are in the job's cgroup
// too, and are known by being like it, since a program of the job can have any name.
type stepd struct {
	name string
	// executable is "" where the daemon is another user's, as it is for any job but root's.
	executable string
}

// findStepd takes our nearest ancestor that lacks the variables of the job.
func findStepd(env job.Env) stepd {
	pid := os.Getppid()
	for pid > 0 && Environ(pid).Get("SLURM_JOB_ID") == env.Get("SLURM_JOB_ID") {
		pid = StateOf(pid).Parent
	}
	return stepd{StateOf(pid).Name, executable(pid)}
}

// isLike also holds for the copy that runs as the user while the daemon prepares a task.
func (d stepd) isLike(s State) bool {
	return s.Name == d.name && (s.Forked || executable(s.PID) == d.executable)
}

// executable is "" where it is not ours to see. An upgrade may have replaced the file.
func executable(pid int) string {
	path, _ := os.Readlink(file(pid, "exe"))
	return strings.TrimSuffix(path, " (deleted)")
}
