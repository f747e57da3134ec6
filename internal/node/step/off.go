package step

import (
	"fmt"
	"os"

	"xbatch/internal/job"
	"xbatch/internal/plan"
	"xbatch/internal/settings"
)

// offSwitch is that of the job, or else that of this command.
func (r *request) offSwitch() plan.OffSwitch {
	if r.plan.Supervised() || r.policy == nil {
		return r.plan.Install.OffSwitch
	}
	return r.policy.OffSwitch()
}

// switchedOff leaves the step to srun, because that file exists. A job that began before still hides its spares.
func (r *request) switchedOff(file string) (job.Status, error) {
	if err := r.confine(); err != nil {
		return job.Status{}, err
	}
	return r.plain("xbatch is switched off by " + file)
}

// plain is untouched for a step whose flags will have no effect. A script depends on a daemon step, so its log is told.
func (r *request) plain(why string) (job.Status, error) {
	given := settings.Choices{}.Apply(r.line.Set...)
	if given.Daemon || given.ReadyCommand != "" {
		fmt.Fprintln(os.Stderr, "xbatch: this is no daemon step, since "+why)
	}
	return r.untouched(why)
}
