package sweep

import (
	"time"

	"xbatch/internal/plan"
	"xbatch/internal/settings"
)

// Patience is how long programs have from TERM to KILL, unless stop-timeout is set.
type Patience uint8

// The kinds of patience.
const (
	// Full is as long as Slurm would wait.
	Full Patience = iota
	// Short is for programs that have nothing to save.
	Short
	// AfterSave is for the daemons of a job whose programs have saved.
	AfterSave
)

// Timeout is the time from TERM to KILL in a job with that plan.
func (t Patience) Timeout(p plan.Plan) time.Duration {
	switch {
	case p.StopTimeout != settings.AutoTimeout:
		return p.StopTimeout
	case t == Short:
		return 3 * time.Second
	case t == AfterSave:
		return min(5*time.Second, p.Site.StopTime())
	}
	return p.Site.StopTime()
}
