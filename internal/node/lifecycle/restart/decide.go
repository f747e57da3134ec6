// Package restart decides what follows an attempt. It keeps no state, and does no I/O.
package restart

import (
	"time"

	"xbatch/internal/job"
	"xbatch/internal/node/lifecycle/action"
	"xbatch/internal/plan"
	"xbatch/internal/record"
	"xbatch/internal/record/news"
	"xbatch/internal/settings"
)

// Facts are those of an attempt that has ended, or is about to meet its limit.
type Facts struct {
	Plan plan.Plan
	Past record.Past
	// Cause is "" if the script has run its course, which it may have done without success.
	Cause     record.Cause
	Succeeded bool
	// Unstarted means that a hook has objected to the script.
	Unstarted bool
	// Interrupted means that the cause may be the work of a signal from outside.
	Interrupted bool
	// MayOweUpdates means that a TERM in doubt has followed a requeue of ours, which got no reply and has updates.
	MayOweUpdates bool
	InGrace       bool
	Blame         news.Blame
	Course        record.Course
	Stuck         *news.NoProgress
	// MemoryOption is how the job has asked for its memory, such as --mem-per-cpu.
	MemoryOption string
	// Limit is the time limit that this allocation has, or 0 if that is not known.
	Limit time.Duration
	Place Place
	Slurm Answers
}

// Answers are what Slurm has said since the attempt ended. What has not been asked for is nil.
type Answers struct {
	// Runs means that the job has been neither cancelled nor requeued in the meantime.
	Runs       bool
	Preemption *job.Preemption
	Memory     *job.Memory
	Time       *job.Time
	Exclusion  *job.Exclusion
	// Unhealthy are the nodes on which health-command fails now.
	Unhealthy *[]string
	// Failure is set once Slurm has refused, or has stayed away for too long.
	Failure news.Obstacle
}

// Decision is one of the types below.
type Decision interface{ decision() }

type (
	// Leave ends the job with the status of the attempt.
	Leave struct{ Manner Manner }
	// RunAgain starts a fresh attempt in this allocation, since Obstacle stands in the way of a better one.
	RunAgain struct{ Obstacle news.Obstacle }
	// Restart starts a fresh attempt in this allocation, on the working nodes of Roster.
	Restart struct {
		Roster Roster
		Swap   news.Swap
	}
	// Requeue has the job come back. Kept is set if that may be on the suspects, and Hindrance if a restart
	// was wanted.
	Requeue struct {
		Updates []job.Update
		// Restores is one more, which the next attempt can do without.
		Restores  *job.Update
		Kept      *news.NodesNeeded
		Hindrance news.Hindrance
	}
	// GiveUp forgoes a requeue that was wanted.
	GiveUp struct {
		Obstacle  news.Obstacle
		Manner    Manner
		Hindrance news.Hindrance
	}
	// Query is no decision yet, since the job may have been cancelled, preempted or requeued in the meantime.
	Query struct{}
	// Inspect is none either, until Slurm has said what it allows.
	Inspect action.Inspect
)

func (Leave) decision()    {}
func (RunAgain) decision() {}
func (Restart) decision()  {}
func (Requeue) decision()  {}
func (GiveUp) decision()   {}
func (Query) decision()    {}
func (Inspect) decision()  {}

// Manner is how the guard leaves.
type Manner uint8

// The manners.
const (
	Plainly Manner = iota
	// ForGood makes sure that the script does not run again if Slurm requeues the job.
	ForGood
	// ToSlurmsRequeue and ToSlurmsCancel hand a preempted job back before its grace time is over.
	ToSlurmsRequeue
	ToSlurmsCancel
	// AtGraceEnd leaves it to Slurm to end a preempted job, and to decide its fate.
	AtGraceEnd
)

// Decide says what follows from the facts. The first case that applies wins.
func Decide(f Facts) Decision {
	wanted := IsWanted(f.Cause, f.Plan.Settings)
	switch {
	case !f.Slurm.Runs && f.Slurm.Failure == nil && f.DependsOnSlurm():
		return Query{}
	case !f.Slurm.Runs && f.Slurm.Failure == nil && f.Plan.OnPreempt == settings.Continue:
		return Query{} // nothing else tells such a job of its grace time
	case !wanted:
		return f.leave()
	case f.Cause == record.Preemption:
		return f.yield()
	case IsInPlace(f.Cause, f.Plan.Settings):
		return f.again()
	}
	return f.throughQueue()
}

func (f Facts) throughQueue() Decision {
	if obstacle := f.Obstacle(); obstacle != nil {
		return f.doWithout(obstacle)
	}
	return f.withWholeLimit(f.requeue())
}

// DependsOnSlurm reports whether a result could be lost unless Slurm answers, which is then worth waiting for.
func (f Facts) DependsOnSlurm() bool {
	// Where a grace time starts with the warning, only the controller can tell it from the time limit.
	mayBePreempted := f.Cause == record.Timeout && f.Plan.OnPreempt != settings.Stop
	return IsWanted(f.Cause, f.Plan.Settings) || mayBePreempted || f.MayOweUpdates || f.mayRerun()
}

// mayRerun reports whether Slurm could take a job that has ended by itself for a preempted one.
func (f Facts) mayRerun() bool {
	switch {
	case f.Plan.OnPreempt == settings.Stop || f.Plan.Job.NoRequeue:
		return false
	case f.InGrace:
		return f.Succeeded || f.Cause == record.ManualStop // a script that failed may well have been cut short
	}
	return f.Past.StillPreempted
}

// leave ends a job that nobody wants back.
func (f Facts) leave() Decision {
	p := f.Slurm.Preemption
	switch {
	case !f.mayRerun() || f.Slurm.Failure != nil:
		return Leave{}
	case p == nil:
		return Inspect{About: action.AboutPreemption}
	case p.StepFailed && f.Past.Attempt == 1:
		// A script without the gate may have called the real srun. Slurm keeps such a failure across
		// requeues, so only in a first attempt is it this one's.
		return Leave{}
	case p.Release >= job.RemembersGrace && p.Requeues:
		return Leave{ForGood}
	}
	return Leave{}
}

// yield ends a preempted job before its grace time does.
func (f Facts) yield() Decision {
	p := f.Slurm.Preemption
	switch {
	case f.Slurm.Failure != nil:
		return GiveUp{Obstacle: f.Slurm.Failure, Manner: AtGraceEnd}
	case p == nil:
		return Inspect{About: action.AboutPreemption}
	case !p.Requeues || f.Plan.Job.NoRequeue:
		return Leave{ToSlurmsCancel}
	case p.Release >= job.RemembersGrace: // a requeue of ours would be followed by one of Slurm's
		return Leave{ToSlurmsRequeue}
	case f.Obstacle() != nil:
		return GiveUp{Obstacle: f.Obstacle(), Manner: AtGraceEnd}
	}
	return f.withWholeLimit(Requeue{})
}

// doWithout follows an obstacle to the requeue.
func (f Facts) doWithout(obstacle news.Obstacle) Decision {
	switch {
	case f.Cause == record.Health && !f.Interrupted: // a check that is itself broken must not cost a site its jobs
		return RunAgain{obstacle}
	case f.mayRerun():
		return GiveUp{Obstacle: obstacle, Manner: ForGood}
	}
	return GiveUp{Obstacle: obstacle}
}
