package guard

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	"xbatch/internal/job"
	"xbatch/internal/node/lifecycle"
	"xbatch/internal/node/wire"
	"xbatch/internal/record"
	"xbatch/internal/record/news"
	"xbatch/internal/usage"
)

// summaryTime is how long a job that has finished waits to learn its time limit. Any other may be about to get KILL.
const summaryTime = 20 * time.Second

// ending is what the batch guard has gathered by the end of an attempt.
type ending struct {
	status job.Status
	// running is Slurm's last answer in which the job ran, and last the last of all.
	running, last *job.Info
	// ranBare means that a step has run without a guard.
	ranBare bool
	// isRequeued means that the job is on its way back into the queue.
	isRequeued bool
	// hasGivenUp means that the guard has found it unfinished, and would not have it back.
	hasGivenUp bool
}

// slurmsCause is why Slurm has ended the attempt, or "" if it is not known to have.
func (e ending) slurmsCause(restarts int) record.Cause {
	if e.last == nil || e.last.Running {
		return ""
	}
	return lifecycle.SlurmsCause(*e.last, restarts, time.Time{})
}

// interruption is what has ended an attempt that has not failed by itself, or "".
func (e ending) interruption(restarts int) record.Cause {
	switch {
	case e.isRequeued:
		return record.Requeue
	case e.slurmsCause(restarts) == "" && e.status.Code == wire.ExitSaved && !e.hasGivenUp:
		return record.Requested
	}
	return e.slurmsCause(restarts)
}

func (e ending) isSuccess(restarts int) bool { return e.status.OK() && e.interruption(restarts) == "" }

func (e *ending) heard(info job.Info) {
	e.last = &info
	if info.Running {
		e.running = &info
	}
}

// summaryHook says how the attempt has ended, if anyone will want to know, and with summary what it
// has used. A healthy job with default settings reads, queries and writes nothing for that.
type summaryHook struct {
	tools
	env    job.Env
	began  time.Time
	memory func() news.Memory
	meter  *meter
}

func newSummaryHook(t tools, env job.Env, memory func() news.Memory, m *meter) summaryHook {
	if t.plan.Summary {
		m.start()
	}
	return summaryHook{t, env, time.Now(), memory, m}
}

func (h summaryHook) atExit(e ending) {
	events := h.ownEvents()
	if !h.plan.Summary && !h.journal.mattered.Load() && !slices.ContainsFunc(events, record.Event.Matters) {
		h.closeRecord(e)
		return
	}
	h.refresh(&e)
	running := cmp.Or(e.running, new(job.Info))
	line := news.Ended{Status: e.status, Deadline: running.End, IsFirst: h.journal.attempt() == 1}
	line.Allocation = allocationOf(h.plan, h.env)
	line.Cause = e.slurmsCause(h.job.Restarts)
	if !h.plan.Summary {
		h.journal.offer(line)
		return
	}
	line.Usage = h.usage(line.Allocation.Nodes, *running, record.HighestPeak(events), e.ranBare)
	h.journal.write(line)
}

// closeRecord keeps a job that has finished in a later attempt from being known only by its troubles.
func (h summaryHook) closeRecord(e ending) {
	if h.journal.attempt() > 1 && e.isSuccess(h.job.Restarts) {
		h.journal.offer(news.Ended{Allocation: allocationOf(h.plan, h.env)})
	}
}

// ownEvents reads those of this attempt, where its tasks may have recorded what the batch guard has not seen.
func (h summaryHook) ownEvents() []record.Event {
	if !h.plan.Summary && h.plan.ReportTo == "" && h.plan.Acts() {
		return nil
	}
	h.journal.flush()
	attempt := h.journal.attempt()
	return slices.DeleteFunc(h.journal.read(), func(e record.Event) bool { return e.Attempt != attempt })
}

func (h summaryHook) refresh(e *ending) {
	if e.last != nil && !e.last.Running {
		return
	}
	client := h.client
	if h.plan.Summary && e.status.OK() {
		client = client.Within(summaryTime)
	}
	info, err := client.Status(h.job.Address)
	if err == nil {
		e.heard(info)
	}
}

// usage leaves out what a step without a guard, or the other nodes, have not told.
func (h summaryHook) usage(nodes int, info job.Info, peakElsewhere int, ranBare bool) *usage.Usage {
	cpu, peak := h.meter.read()
	seconds := int(time.Since(h.began).Round(time.Second) / time.Second)
	u := &usage.Usage{Seconds: max(seconds, 1), FirstNode: nodes > 1}
	if !info.End.IsZero() && info.Preempted.IsZero() {
		u.LimitSeconds = int(info.End.Sub(info.Start) / time.Second)
	}
	memory := h.memory()
	if memory.Limit > 0 && (nodes == 1 || peakElsewhere > 0 && !ranBare) {
		u.PeakMB, u.LimitMB = max(peak, peakElsewhere), int(memory.Limit)
		u.Option, u.RequestMB = memory.Option, int(memory.Request)
	}
	cpus, err := strconv.Atoi(h.env.Get("SLURM_CPUS_ON_NODE"))
	if err == nil && !ranBare {
		u.CPUs, u.CPUSeconds = cpus, cpu.Round(time.Millisecond).Seconds()
	}
	return u
}
