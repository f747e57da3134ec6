package guard

import (
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"xbatch/internal/bounded"
	"xbatch/internal/job"
	"xbatch/internal/linux"
	"xbatch/internal/plan"
	"xbatch/internal/record"
	"xbatch/internal/record/news"
	"xbatch/internal/record/store"
	"xbatch/internal/settings"
	"xbatch/internal/ui"
)

const (
	// ioTimeout is how long the guard's end waits for a file system. The job must not hang with it.
	ioTimeout = 2 * time.Second
	// lineTime is how long a line has to reach the log ahead of what it announces.
	lineTime = 20 * time.Millisecond
	sinkTime = 500 * time.Millisecond
)

// journal writes the guard's events to the job's log and record. Either may be on a file system
// that hangs, so each has a queue.
type journal struct {
	print  func(line string)
	record store.File
	// stamp holds the fields that are the same in all of this guard's events, and number is the attempt's.
	stamp  record.Event
	number atomic.Int64
	// identity adds whose job an event is of.
	identity func(record.Event) record.Event

	// sink is nil unless the site wants copies, to which site adds whose job this is.
	sink store.Sink
	site func(record.Event) record.Event
	// mattered means that the site will want to know how this attempt ends.
	mattered atomic.Bool

	lines, events, copies queue
}

func printToLog(line string) { linux.WriteAll(2, []byte(line)) }

// open names the record, and the site's sink, of the job that has env.
func (j *journal) open(p plan.Plan, address string, env job.Env) {
	address = p.RecordName(address, env)
	j.record = store.For(p.Install.RecordDir, env.Get("SLURM_CLUSTER_NAME"), address)
	j.stamp.Submission = p.Job.Submission
	j.identity = func(e record.Event) record.Event {
		e.Version, e.Job, e.Allocation = record.Version, address, new(allocationOf(p, env))
		return e
	}
	j.site = func(e record.Event) record.Event { return e.ForSite(allocationOf(p, env), address) }
	switch {
	case p.ReportTo == settings.Syslog:
		j.sink = store.Syslog(store.SyslogSocket)
	case p.ReportTo != "" && p.Job.ReportName != "":
		j.sink = store.DropBox(p.ReportTo, p.Job.ReportName)
	}
}

func allocationOf(p plan.Plan, env job.Env) record.Allocation {
	a := record.AllocationOf(env)
	a.Node, a.Mode = p.Job.Node, string(p.Guard)
	return a
}

func (j *journal) attempt() int { return int(j.number.Load()) }

// identified is an event as it stands by itself, outside the record.
func (j *journal) identified(e record.Event) record.Event { return j.identity(j.stamped(e)) }

func (j *journal) copy(e record.Event) {
	if e.Matters() {
		j.mattered.Store(true)
	}
	if j.sink != nil && e.IsForSite() {
		j.copies.add(func() { _ = j.sink(j.site(e)) }) // the job must not suffer for the site's sink
	}
}

// write adds news to the log and the record.
func (j *journal) write(n news.News) { j.writeNow(n) }

// writeNow is write, and returns a way to wait a moment for the record to have the event.
func (j *journal) writeNow(n news.News) (isRecorded func() bool) {
	e := j.stamped(n.Event())
	recorded := make(chan bool, 1)
	j.show(e)
	j.copy(e)
	j.events.add(func() {
		recorded <- j.record.Append(e) == nil
		j.record.Prune(e.Time)
	})
	return func() bool {
		ok, _ := bounded.Call(ioTimeout, func() bool { return <-recorded })
		return ok
	}
}

// offer writes to the record alone, whatever news.Admit makes of the event.
func (j *journal) offer(n news.News) {
	e := j.stamped(n.Event())
	j.events.add(func() {
		if admitted, ok := j.record.Offer(e, news.Admit); ok {
			j.copy(admitted)
		}
		j.record.Prune(e.Time)
	})
}

// keep writes to the record alone, and waits a moment for that.
func (j *journal) keep(n news.News) error {
	e, result := j.stamped(n.Event()), make(chan error, 1)
	j.events.add(func() {
		result <- j.record.Append(e)
		j.record.Prune(e.Time)
	})
	err, isInTime := bounded.Call(ioTimeout, func() error { return <-result })
	if !isInTime {
		return os.ErrDeadlineExceeded
	}
	return err
}

// complain tells of a chore if it has failed.
func (j *journal) complain(chore news.Chore, err error) {
	if err != nil {
		j.write(news.Cannot{Chore: chore, Err: err})
	}
}

func (j *journal) stamped(e record.Event) record.Event {
	e.Time = time.Now().UTC().Truncate(time.Millisecond)
	e.Attempt, e.Submission, e.Task = j.attempt(), j.stamp.Submission, j.stamp.Task
	// Names of processes and lines of scripts hold anything.
	e.Text, e.Details = ui.OneLine(e.Text), slices.Clone(e.Details)
	for i, line := range e.Details {
		e.Details[i] = ui.OneLine(line)
	}
	return e
}

// read returns this job's events, or none if the record cannot be read in time.
func (j *journal) read() []record.Event {
	events, _ := bounded.Call(ioTimeout, j.record.Read)
	// Job ids come round again, so the file may hold another job's events.
	return slices.DeleteFunc(events, func(e record.Event) bool { return e.Submission != j.stamp.Submission })
}

// say writes to the log alone.
func (j *journal) say(n news.News) { j.show(j.stamped(n.Event())) }

func (j *journal) show(e record.Event) {
	text := strings.Join(append([]string{e.Text}, e.Details...), "\nxbatch:   ")
	if j.lines.add(func() { j.print("xbatch: " + text + "\n") }) {
		j.lines.drain(lineTime)
	}
}

// flush waits until all is written, or ioTimeout has passed for each file.
func (j *journal) flush() {
	j.lines.drain(ioTimeout)
	j.events.drain(ioTimeout)
}

// close also gives the site's sink a moment, and no more.
func (j *journal) close() {
	j.flush()
	j.copies.drain(sinkTime)
}
