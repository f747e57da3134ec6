package guard

import (
	"cmp"
	"slices"
	"strconv"
	"syscall"
	"time"

	"xbatch/internal/job"
	"xbatch/internal/node/lifecycle"
	"xbatch/internal/record"
	"xbatch/internal/settings"
	"xbatch/internal/usage"
)

// summaryTime is how long a job that has finished waits to learn its time limit. Any other may be about to get KILL.
const summaryTime = 20 * time.Second

// ending is what the batch guard gathers for its last event.
type ending struct {
	began time.Time
	// running is the last answer in which the job ran, and last the last of all.
	running, last *job.Info
	taskCPU       time.Duration
	marked        record.Cause
	reported      bool
}

func (b *batch) heardFromSlurm(info job.Info) {
	if b.ending.last = &info; info.Running {
		b.ending.running = &info
	}
}

// reportEnd says how the attempt has ended, if anyone will want to know. A healthy job with default
// settings reads, asks and writes nothing for that.
func (b *batch) reportEnd() {
	if b.ending.reported {
		return
	}
	b.ending.reported = true
	var events []record.Event
	if b.plan.Summary || b.plan.ReportTo != "" || !b.plan.Acts() { // its tasks may have had something to say
		b.journal.flush()
		events = slices.DeleteFunc(b.journal.read(), func(e record.Event) bool { return e.Attempt != b.journal.stamp.Attempt })
	}
	if !b.plan.Summary && !b.journal.mattered.Load() && !slices.ContainsFunc(events, record.Event.Matters) {
		return
	}
	if b.ending.last == nil || b.ending.last.Running {
		client := b.client
		if b.plan.Summary && b.exit != nil && b.exit.OK() {
			client = client.Within(summaryTime)
		}
		if info, err := client.Status(b.job.Address); err == nil {
			b.heardFromSlurm(info)
		}
	}
	last, running := cmp.Or(b.ending.last, &job.Info{Running: true}), cmp.Or(b.ending.running, new(job.Info))
	status := cmp.Or(b.exit, &job.Status{Signal: syscall.SIGKILL}) // Slurm's is about to come
	e := lifecycle.EndEvent(*status, *last, b.journal.stamp.Attempt)
	e.Deadline, e.Allocation = running.End.UTC(), new(allocationOf(b.plan, b.origin.Env))
	if !b.plan.Summary {
		b.journal.offer(e)
		return
	}
	e.Usage = b.usage(e.Nodes, *running, events)
	if e.Text = "the job has used " + e.Usage.String(); e.Cause == "" && e.Status == 0 && b.job.Restarts == 0 {
		e.Text += "; next time ask for " + e.Usage.Request()
	}
	b.journal.write(e)
}

func (b *batch) usage(nodes int, info job.Info, events []record.Event) *usage.Usage {
	cpu, peak := b.meter.read()
	memory, others := b.memory(), record.HighestPeak(events)
	u := &usage.Usage{Seconds: max(int(time.Since(b.ending.began).Round(time.Second)/time.Second), 1), FirstNode: nodes > 1}
	if !info.End.IsZero() && info.Preempted.IsZero() {
		u.LimitSeconds = int(info.End.Sub(info.Start) / time.Second)
	}
	// What has run without a guard has told us nothing.
	if memory.Limit > 0 && (nodes == 1 || others > 0 && !b.ranBare) {
		u.PeakMB, u.LimitMB, u.Option, u.RequestMB = max(peak, others), int(memory.Limit), memory.Option, int(memory.Request)
	}
	if cpus, err := strconv.Atoi(b.origin.Env.Get("SLURM_CPUS_ON_NODE")); err == nil && !b.ranBare {
		u.CPUs, u.CPUSeconds = cpus, (cpu + b.ending.taskCPU).Round(time.Millisecond).Seconds()
	}
	return u
}

// mark shows the cause of a stop or a requeue in the job's Comment.
func (b *batch) mark(e record.Event) {
	cause := e.Stop()
	if e.Kind == record.Requeued || e.Kind == record.Yielded {
		cause = e.Cause
	}
	if b.plan.Mark != settings.Comment || cause == "" || cause == b.ending.marked {
		return
	}
	b.ending.marked = cause
	b.marking.Go(func() { b.complain("set the job's Comment", b.client.Mark(b.job.Address, string(cause))) })
}
