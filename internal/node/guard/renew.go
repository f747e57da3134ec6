package guard

import (
	"xbatch/internal/job"
	"xbatch/internal/node/lifecycle/action"
	"xbatch/internal/node/partial"
	"xbatch/internal/node/progress"
)

// renew ends what belongs to the last attempt, and sets up the next one in this allocation.
func (b *batch) renew(a action.Renew) {
	b.commands.kill()
	b.removeStopFiles()
	b.unrecorded = append(b.unrecorded, b.reportOutputs(true)...)
	if b.killSocket != nil {
		b.killSocket.Close()
	}
	b.forget()
	if b.gate.ReportsOutputs() {
		b.outputs = partial.New()
	}
	b.thisAttempt = newThisAttempt()
	b.journal.number.Store(int64(a.Past.Attempt))
	b.pulse.renew(a)
	b.setEnv(a)
}

// setEnv shows the script the job that it has asked for, in the attempt that is to come.
func (b *batch) setEnv(a action.Renew) {
	env, p := b.origin.Env, b.plan
	if len(a.Working) > 0 {
		env, p.Job.Hidden = b.nodes.show(env, a.Working, b.client)
		p.Job.IsCrowded = a.IsCrowded
	}
	if p.Job.OurSpread {
		env = env.Without("SLURM_NTASKS_PER_NODE")
	}
	b.useEnv(jobEnv(env, p, a.Past))
}

// useEnv also names the progress-files anew, since they may hold the script's variables.
func (b *batch) useEnv(env job.Env) {
	b.env, b.files = env, progress.New(b.plan.ProgressFiles, env)
}
