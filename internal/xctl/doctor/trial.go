package doctor

import (
	"fmt"
	"runtime"
	"slices"
	"strings"

	"xbatch/internal/node/gate"
)

// TrialScript is a job that finds out whether its nodes can run the guard. It answers with its
// status, since its log may be on a file system that the login node does not share.
const TrialScript = `#!/bin/sh
#SBATCH --job-name=xctl-doctor --time=2 --output=/dev/null
[ -n "$XBATCH_ATTEMPT" ] || exit 11
srun /bin/sh -c 'read -r parent </proc/$PPID/comm && [ "$parent" = xguard ]' || exit 12
grep -q /` + gate.Library + ` /proc/$$/maps || exit 13
records=${XDG_STATE_HOME:-$HOME/.local/state}/xbatch
mkdir -p "$records" && rm "$(mktemp "$records/trial.XXXXXX")" || exit 14
`

// Trial assesses the status of TrialScript, whose guard is in dir.
func Trial(status int, dir string) Finding {
	f := Finding{Feature: "compute nodes", Verdict: Broken}
	fix := []string{"make " + dir + " readable on every node, on a mount without noexec"}
	switch status {
	case 0:
		f.Verdict, f.Detail = Works, "a job and its step ran under the guard, with the gate"
	case 11:
		f.Detail, f.Fixes = "the job ran, but without the guard", fix
	case 12:
		f.Detail, f.Fixes = "the job had the guard, but a task of its step did not", fix
	case 13:
		f.Verdict = Limited
		f.Detail = "a job and its step ran under the guard, but without the gate, " +
			"so a command may start after an out-of-memory kill"
		f.Fixes = []string{gateFix}
	case 14:
		f.Verdict = Limited
		f.Detail = "a job ran under the guard, but cannot write its record, " +
			"so xctl why knows less and every requeue counts against max-restarts"
		f.Fixes = []string{"make ~/.local/state writable on the nodes, or set XDG_STATE_HOME to a directory that is"}
	default:
		f.Detail = fmt.Sprintf("the trial job was refused or failed, with status %d", status)
		f.Fixes = []string{"give the options that this site needs, as in: xctl doctor --run --account=NAME"}
	}
	return f
}

const gateFix = "install again with a C compiler for the nodes' architecture, or from a release's tarball or package"

// Gate assesses a build that has the gate for those architectures.
func Gate(arches []string) Finding {
	f := Finding{Feature: "stop before the next command", Verdict: Works}
	f.Detail = "this build has the gate for " + strings.Join(arches, " and ")
	if !slices.Contains(arches, runtime.GOARCH) {
		f.Verdict, f.Fixes = Limited, []string{gateFix}
		f.Detail = "this build has no gate for " + runtime.GOARCH + ", so a script is stopped up to a second late"
	}
	return f
}
