package cli

import (
	"bytes"
	"fmt"

	"xbatch/internal/job"
	"xbatch/internal/login/install"
	"xbatch/internal/plan"
	"xbatch/internal/settings"
)

// OffSwitch is that of this installation.
func OffSwitch() plan.OffSwitch { return plan.OffSwitchOf(install.Prefix()) }

// switchedOff leaves the submission to sbatch, because that file exists.
func (b *batch) switchedOff(file string, flagErr error) (job.Status, error) {
	why := "xbatch is switched off by " + file
	switch {
	case b.whole != "":
		return job.Status{}, fmt.Errorf("%s: %w", why, errPartOfArray)
	case b.line.Explain:
		fmt.Println(why)
	default:
		say.Note(why + ", so the job goes to sbatch as it is")
	}
	path, hasPath := b.env.Lookup("PATH")
	if hasPath && bytes.Contains(b.source.Script, []byte("--"+settings.FlagPrefix)) { // the real srun would refuse that
		b.env = b.env.With("PATH=" + install.Shims(install.Prefix()) + ":" + path)
	}
	return b.untouched(flagErr, nil)
}
