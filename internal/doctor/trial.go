package doctor

import "fmt"

// TrialScript is a job that finds out whether its nodes can run the guard. It answers with its
// status, since its log may be on a file system that the login node does not share.
const TrialScript = `#!/bin/sh
#SBATCH --job-name=xctl-doctor --time=2 --output=/dev/null
[ -n "$XBATCH_ATTEMPT" ] || exit 11
srun /bin/sh -c 'read -r parent </proc/$PPID/comm && [ "$parent" = xguard ]' || exit 12
`

// Trial judges the status of TrialScript, whose guard is in dir.
func Trial(status int, dir string) Finding {
	f := Finding{Feature: "compute nodes", Verdict: Broken}
	fix := []string{"make " + dir + " readable on every node, on a mount without noexec"}
	switch status {
	case 0:
		f.Verdict, f.Detail = Works, "a job and its step ran under the guard"
	case 11:
		f.Detail, f.Fixes = "the job ran, but without the guard", fix
	case 12:
		f.Detail, f.Fixes = "the job had the guard, but a task of its step did not", fix
	default:
		f.Detail = fmt.Sprintf("the trial job was refused or failed, with status %d", status)
		f.Fixes = []string{"give the options that this site needs, as in: xctl doctor --run -- --account=NAME"}
	}
	return f
}
