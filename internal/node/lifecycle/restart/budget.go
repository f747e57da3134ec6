package restart

import (
	"xbatch/internal/record"
	"xbatch/internal/record/news"
)

// maxUnhealthy bounds the requeues for health, so that a check which fails everywhere leaves a job
// most of its restarts.
const maxUnhealthy = 3

// Obstacle is what forbids a requeue for the cause, whatever the next attempt could get. It may be nil.
func (f Facts) Obstacle() news.Obstacle {
	budget := f.Cause.Budget()
	switch {
	case f.Slurm.Failure != nil:
		return f.Slurm.Failure
	case f.Plan.Job.NoRequeue:
		return news.NoRequeue{}
	case f.Interrupted:
		return news.Interrupted{}
	case budget == record.NoBudget:
		return nil
	case f.Stuck != nil && NeedsHeadway(f.Cause):
		return *f.Stuck
	case f.Past.Requeues >= f.Plan.MaxRestarts:
		return news.Reached{Bound: record.MaxRestarts, Count: f.Plan.MaxRestarts}
	case budget == record.HealthBudget && f.Past.Unhealthy >= maxUnhealthy:
		return news.OftenUnhealthy{Count: maxUnhealthy}
	case budget == record.FailureBudget && f.Past.Failures >= f.Plan.MaxFailures:
		return news.Reached{Bound: record.MaxFailures, Count: f.Plan.MaxFailures}
	}
	return nil
}

// NeedsHeadway reports whether an attempt with that cause has had all of its time, and so should have got somewhere.
func NeedsHeadway(cause record.Cause) bool {
	return cause == record.Timeout || cause == record.Requested
}

// Tally counts a requeue for the cause against the bound that it will meet first.
func (f Facts) Tally() news.Tally {
	tally := news.Tally{Number: f.Past.Requeues + 1, Most: f.Plan.MaxRestarts}
	switch f.Cause.Budget() {
	case record.NoBudget:
		return news.Tally{}
	case record.FailureBudget:
		tally.Most = min(tally.Most, f.Past.Requeues+f.Plan.MaxFailures-f.Past.Failures)
	default:
	}
	return tally
}
