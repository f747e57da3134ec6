package restart

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	"xbatch/internal/job"
	"xbatch/internal/node/lifecycle/action"
	"xbatch/internal/record"
	"xbatch/internal/record/news"
	"xbatch/internal/settings"
)

// requeue brings the job back with what its rule gives the next attempt.
func (f Facts) requeue() Decision {
	change := RuleFor(f.Cause).Change
	switch {
	case change == MoreMemory:
		return f.withMoreMemory()
	case change == MoreTime && f.Plan.OnTimeout == settings.Retry:
		return f.withMoreTime()
	case change == OtherNodes && f.awaitsHealthCheck():
		return Inspect{About: action.AboutHealth}
	case change == OtherNodes && len(f.Blame.Nodes) > 0:
		return f.onOtherNodes()
	}
	return Requeue{}
}

// awaitsHealthCheck is true of a fault that nothing explains yet. The check could not run beside the job's work.
func (f Facts) awaitsHealthCheck() bool {
	return f.Plan.HealthCommand != "" && !f.Unstarted && !f.Blame.Ground.RulesOut() && f.Slurm.Unhealthy == nil
}

// withWholeLimit gives a requeued job back the time that --time-min has let Slurm take. Slurm shortens
// it anew if it must.
func (f Facts) withWholeLimit(d Decision) Decision {
	requeue, isRequeue := d.(Requeue)
	setsLimit := slices.ContainsFunc(requeue.Updates, func(u job.Update) bool { return u.Field == job.TimeLimit })
	if !isRequeue || setsLimit || f.Limit == 0 || f.Limit >= f.Plan.Job.WholeLimit {
		return d
	}
	requeue.Restores = new(limitOf(f.Plan.Job.WholeLimit))
	return requeue
}

func limitOf(limit time.Duration) job.Update {
	minutes := strconv.Itoa(int(limit / time.Minute))
	return job.Update{Field: job.TimeLimit, Value: minutes, Option: "--time=" + minutes}
}

func (f Facts) withMoreMemory() Decision {
	m := f.Slurm.Memory
	if m == nil {
		return Inspect{About: action.AboutMemory}
	}
	size, bound := min(2*m.Size, m.Ceiling), record.Bound("")
	allowed := int(f.Plan.MaxMem) / m.Units
	if allowed <= size {
		size, bound = allowed, record.MaxMem
	}
	if size <= m.Size {
		return f.doWithout(news.NoMoreMemory{Has: job.Megabytes(m.Size * m.Units), Bound: bound, Limiter: m.Limiter})
	}
	option := fmt.Sprintf("%s=%s", f.MemoryOption, job.Megabytes(size))
	return Requeue{Updates: []job.Update{{Field: m.Field, Value: strconv.Itoa(size), Option: option}}}
}

func (f Facts) withMoreTime() Decision {
	t := f.Slurm.Time
	if t == nil {
		return Inspect{About: action.AboutTime}
	}
	allowed, bound := f.Plan.MaxTime.Truncate(time.Minute), record.MaxTime
	if t.Ceiling < allowed {
		allowed, bound = t.Ceiling, ""
	}
	limit := min(2*t.Limit, allowed)
	if limit <= t.Limit {
		return f.doWithout(news.NoMoreTime{Has: t.Limit, Bound: bound, Limiter: t.Limiter})
	}
	return Requeue{Updates: []job.Update{limitOf(limit)}}
}

func (f Facts) onOtherNodes() Decision {
	e := f.Slurm.Exclusion
	if e == nil {
		return Inspect{About: action.AboutNodes, Suspects: f.Blame.Nodes}
	}
	needed := news.NodesNeeded{Nodes: f.Blame.Nodes, Reason: e.Obstacle}
	switch {
	case e.List != "":
		return Requeue{Updates: []job.Update{{Field: job.ExcludedNodes, Value: e.List, Option: "--exclude=" + e.List}}}
	case f.Cause == record.Health: // the same nodes would bring the same objection
		return f.doWithout(needed)
	}
	return Requeue{Kept: &needed}
}
