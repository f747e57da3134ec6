package restart

import (
	"time"

	"xbatch/internal/record"
	"xbatch/internal/record/news"
	"xbatch/internal/settings"
)

const (
	// maxUnhealthy bounds the requeues for health, so that a check which fails everywhere leaves a job
	// most of its restarts.
	maxUnhealthy = 3
	// maxBrief bounds the restarts of a script that changes progress-files, and then fails at once.
	maxBrief = 10
	// briefTime is the length of such an attempt.
	briefTime = time.Minute
	// longTime is how much work counts as progress in a job without progress-files.
	longTime = time.Hour
)

// IsProgress judges an attempt or a step that has worked for that long.
func IsProgress(s settings.Settings, filesChanged bool, worked time.Duration) bool {
	if len(s.ProgressFiles) > 0 {
		return filesChanged
	}
	return worked > longTime
}

// Streak is how a run of failures stands, of a script or of one step.
type Streak struct {
	// Failures counts those before this one, since the last progress. Brief is that of Place.
	Failures, Brief int
	Progressed      bool
}

// BriefAfter adds an attempt of that length to a count of brief ones in a row.
func BriefAfter(count int, length time.Duration) int {
	if length < briefTime {
		return count + 1
	}
	return 0
}

// Count includes this failure.
func (s Streak) Count() int {
	if s.Progressed {
		return 0
	}
	return s.Failures + 1
}

// Obstacle is what forbids another try, or nil.
func (s Streak) Obstacle(maxFailures int) news.Obstacle {
	switch {
	case maxFailures == 0 || s.Count() > maxFailures:
		return news.Reached{Bound: record.MaxFailures, Count: maxFailures}
	case s.Brief >= max(maxBrief, maxFailures+1):
		return news.OftenBrief{Count: s.Brief}
	}
	return nil
}

// Streak is that of the attempt, were it a failure.
func (f Facts) Streak() Streak { return Streak{f.Past.Failures, f.Place.Brief, f.Course.Progressed} }

// obstacleToRestart is what forbids any further attempt for the cause, or nil.
func (f Facts) obstacleToRestart() news.Obstacle {
	switch {
	case f.Slurm.Failure != nil:
		return f.Slurm.Failure
	case f.Interrupted:
		return news.Interrupted{}
	case f.Cause.Budget() == record.FailureBudget && !f.Unstarted:
		return f.Streak().Obstacle(f.Plan.MaxFailures)
	}
	return nil
}

// Obstacle is what forbids a requeue for the cause, whatever the next attempt could get. It may be nil.
func (f Facts) Obstacle() news.Obstacle {
	budget := f.Cause.Budget()
	switch {
	case f.Slurm.Failure != nil:
		return f.Slurm.Failure
	case f.Plan.Job.NoRequeue:
		return news.NoRequeue{}
	case f.Interrupted || budget == record.NoBudget:
	case f.Stuck != nil && NeedsHeadway(f.Cause):
		return *f.Stuck
	case f.Past.Requeues >= f.Plan.MaxRestarts:
		return news.Reached{Bound: record.MaxRestarts, Count: f.Plan.MaxRestarts}
	case budget == record.HealthBudget && f.Past.Unhealthy >= maxUnhealthy:
		return news.OftenUnhealthy{Count: maxUnhealthy}
	}
	return f.obstacleToRestart()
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
		tally.Most = min(tally.Most, tally.Number+max(f.Plan.MaxFailures-f.Streak().Count(), 0))
	default:
	}
	return tally
}
