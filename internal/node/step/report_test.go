package step

import (
	"syscall"
	"testing"

	"xbatch/internal/job"
	"xbatch/internal/plan"
	"xbatch/internal/settings"
)

func TestWhichStepsWereInterrupted(t *testing.T) {
	for name, c := range map[string]struct {
		onFailure      settings.Reaction
		bare, mayAbort bool
		token          string
		status         int
		signal         syscall.Signal
		want           bool
	}{
		"scancel of the step":       {onFailure: settings.Requeue, status: 137, signal: syscall.SIGKILL, want: true},
		"a signal to bare tasks":    {onFailure: settings.Requeue, bare: true, status: 138, signal: 10, want: true},
		"a handler that exits 1":    {onFailure: settings.Requeue, status: 1, want: true},
		"success":                   {onFailure: settings.Requeue},
		"a crash of a bare task":    {onFailure: settings.Requeue, bare: true, status: 139},
		"a daemon that fails":       {onFailure: settings.Requeue, token: "daemon", status: 3},
		"MPI_Abort":                 {onFailure: settings.Requeue, mayAbort: true, status: 3},
		"a step that may fail does": {onFailure: settings.Ignore, status: 1},
	} {
		p := plan.Plan{Step: plan.Step{MayAbort: c.mayAbort, Token: c.token}}
		p.OnFailure = c.onFailure
		sig, got := interruption(p, c.bare, job.Status{Code: c.status})
		if sig != c.signal || got != c.want {
			t.Errorf("%s: got %v, %t", name, sig, got)
		}
	}
}
