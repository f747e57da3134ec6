package cli

import (
	"bytes"
	"fmt"

	"xbatch/internal/job"
	"xbatch/internal/linux"
	"xbatch/internal/login/install"
	"xbatch/internal/plan"
	"xbatch/internal/settings"
	"xbatch/internal/slurm/options"
	"xbatch/rewrite"
)

// OffSwitch is that of this installation.
func OffSwitch() plan.OffSwitch { return plan.OffSwitchOf(install.Prefix()) }

// OffFile returns the file that has switched this installation off, or "" if it is on.
func OffFile() string { return linux.FirstExisting(OffSwitch().Files()) }

// switchedOff leaves the submission to sbatch, because that file exists. Only a script that plain Slurm could not
// run gets a launcher, which gives it an srun that takes our flags.
func (b *batch) switchedOff(file string, scanner options.Scanner, flagErr error) (job.Status, error) {
	why := "xbatch is switched off by " + file
	if b.line.Explain {
		fmt.Println(why)
		return b.untouched(flagErr, nil)
	}
	say.Note(why + ", so the job runs as under sbatch")
	if flagErr != nil || !usesOurFlags(b.source.Script) || rewrite.IsGenerated(b.source.Script) {
		return b.untouched(flagErr, nil)
	}
	request, err := rewrite.Read(scanner, b.line.Slurm, b.source.Script, b.env.Lookup)
	if err != nil {
		return b.untouched(nil, err)
	}
	var d Decision
	d.Settings = plan.BuiltIn().Settings
	d.Guard = settings.Observe // in case the file is gone when it starts
	return b.guarded(request, d)
}

func usesOurFlags(script []byte) bool {
	for line := range bytes.Lines(script) {
		isComment := bytes.HasPrefix(bytes.TrimSpace(line), []byte("#"))
		if !isComment && bytes.Contains(line, []byte("--"+settings.FlagPrefix)) {
			return true
		}
	}
	return false
}
