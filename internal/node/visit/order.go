package visit

import (
	"errors"
	"path/filepath"
	"runtime"
	"strings"

	"xbatch/internal/job"
	"xbatch/internal/linux"
	"xbatch/internal/node/ipc"
	"xbatch/internal/node/procfs"
	"xbatch/internal/node/wire"
	"xbatch/internal/plan"
	"xbatch/internal/record"
	"xbatch/internal/record/news"
	"xbatch/internal/settings"
	"xbatch/internal/survey"
)

// order passes xctl checkpoint on to the batch guard on this node. own is this guard's installation.
func order(cause record.Cause, own plan.Install, env job.Env) survey.Receipt {
	j := procfs.FindJob(env)
	p, told := jobPlan(j, env)
	packed := told.Get(plan.JobVariable)
	switch {
	case packed == "" && j.HasBatchGuard:
		return survey.Receipt{Refusal: "its script has yet to start, has ended, or has cleared its environment"}
	case packed == "":
		return survey.Receipt{Refusal: "it does not run under the guard: submit such jobs with xbatch"}
	case !p.Acts():
		return survey.Receipt{Refusal: news.OnlyObserves.String()}
	}
	if cause == "" {
		cause = defaultCause(p)
	}
	if p.Install.GuardDir != own.GuardDir {
		return orderThrough(p.Install.GuardDir, cause, packed, env)
	}
	return receiptFor(cause, ipc.Send(p.Job.Socket, wire.Message{Checkpoint: cause}))
}

// defaultCause brings back only a job that expects to come back.
func defaultCause(p plan.Plan) record.Cause {
	if p.OnTimeout == settings.Requeue && !p.Job.NoRequeue {
		return record.Manual
	}
	return record.ManualStop
}

func receiptFor(cause record.Cause, sendErr error) survey.Receipt {
	reason, refused := errors.AsType[ipc.Refusal](sendErr)
	switch {
	case refused:
		return survey.Receipt{Refusal: string(reason)}
	case sendErr != nil:
		return survey.Receipt{Refusal: "its guard does not answer: " + sendErr.Error()}
	default:
		return survey.Receipt{Cause: cause}
	}
}

// orderThrough has the job's own guard, which is of another build, make the visit. Only that knows
// what its batch guard understands.
func orderThrough(guardDir string, cause record.Cause, packedPlan string, env job.Env) survey.Receipt {
	request, err := requestEnv(survey.Request{Purpose: survey.Order, Cause: cause}, packedPlan)
	token := ipc.NewName()
	var lines []string
	if err == nil {
		lines, err = linux.Command{
			Argv:  []string{filepath.Join(guardDir, runtime.GOARCH, "xguard"), "visit", token},
			Env:   env.With(request...).With("GOMAXPROCS=1"),
			Limit: Patience / 2,
		}.Run()
	}
	if err != nil {
		return survey.Receipt{Refusal: "its guard, which is of another release, cannot be asked: it " + err.Error()}
	}
	for _, a := range readAnswers(strings.NewReader(strings.Join(lines, "\n")), token, 1).answers {
		if a.Node.Receipt != nil {
			return *a.Node.Receipt
		}
	}
	// Its answer need not be one that this build can read. The job's record shows what follows.
	return survey.Receipt{Cause: cause}
}
