// Package report adds up what the guard has stopped, or would have, from the events of many jobs.
package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"
	"unique"

	"xbatch/internal/record"
)

// jobKey names a job. Ids come round again, and one user must not speak for another's job.
type jobKey struct{ user, job, submission string }

type attemptKey struct {
	jobKey
	number int
}

// attempt is all that a report needs of one.
type attempt struct {
	account, partition, node string
	nodes, cpus, gpus        int
	// cause is that of the first stop, at stopped. With observed the job went on.
	cause    record.Cause
	observed bool
	// These are seconds since 1970, or 0 if they are not known.
	stopped, ended, deadline int64
	// finished means that the script ended by itself, with 0.
	finished bool
	// restarted means that the next attempt has followed in place, so that this one's stop has spared nothing.
	restarted bool
	// blamed are the nodes on which it has stalled or failed.
	blamed []string
	// suspect is the first against which the guard has found evidence.
	suspect string
}

// maxNamed is how many skipped files and lines are named. Any user can fill a drop box with them.
const maxNamed = 20

// Tally gathers events, and is safe for use by several goroutines.
type Tally struct {
	mutex               sync.Mutex
	attempts            map[attemptKey]*attempt
	files, skippedFiles int
	// named are the first files and lines that were skipped, and unnamed counts the others.
	named   []string
	unnamed int
}

// ReadAll reads the sources, and calls done after each.
func ReadAll(sources []Source, done func()) *Tally {
	var (
		t      = &Tally{attempts: map[attemptKey]*attempt{}, files: len(sources)}
		reader = Reader{OnSkip: t.skip}
		queue  = make(chan Source)
		all    sync.WaitGroup
	)
	// Most of the time goes on waiting for a shared file system.
	for range 8 {
		all.Go(func() {
			for source := range queue {
				if !reader.Read(source, t.add) {
					t.countSkippedFile()
				}
				done()
			}
		})
	}
	for _, source := range sources {
		queue <- source
	}
	close(queue)
	all.Wait()
	return t
}

func (t *Tally) countSkippedFile() {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.skippedFiles++
}

func (t *Tally) skip(what string) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if len(t.named) < maxNamed {
		t.named = append(t.named, what)
	} else {
		t.unnamed++
	}
}

// Skipped names the files and lines that were left out, each with the reason.
func (t *Tally) Skipped() []string {
	all := slices.Sorted(slices.Values(t.named))
	if t.unnamed > 0 {
		all = append(all, fmt.Sprintf("%d more files or lines", t.unnamed))
	}
	return all
}

// short bounds a name from a file, and shares it between the jobs that have it.
func short(name string) string {
	const most = 64
	return unique.Make(strings.ToValidUTF8(name[:min(len(name), most)], "?")).Value()
}

func (t *Tally) add(e record.Event) {
	suspects := e.Suspects
	if e.Kind == record.TaskFailed && e.Task != nil {
		suspects = []string{e.Task.Node}
	}
	if !e.Matters() && e.Kind != record.Ended && len(suspects) == 0 {
		return
	}
	clip := func(id string) string { return id[:min(len(id), 32)] }
	key := attemptKey{jobKey{short(e.User), clip(e.Job), clip(e.Submission)}, e.Attempt}
	t.mutex.Lock()
	defer t.mutex.Unlock()
	a := t.attempts[key]
	if a == nil {
		a = new(attempt)
		t.attempts[key] = a
	}
	if e.Nodes > 0 && (a.nodes == 0 || e.Task == nil) { // a task sees only its own component
		a.account, a.partition, a.node = short(e.Account), short(e.Partition), short(e.Node)
		a.nodes, a.cpus, a.gpus = e.Nodes, e.CPUs, e.GPUs
	}
	if e.Kind == record.Blamed && len(e.Suspects) > 0 {
		a.suspect = short(e.Suspects[0])
	}
	for _, node := range suspects[:min(len(suspects), 16)] {
		node = short(node)
		if !slices.Contains(a.blamed, node) && len(a.blamed) < 16 {
			a.blamed = append(a.blamed, node)
		}
	}
	at := e.Time.Unix()
	switch {
	case e.Kind == record.Restarted:
		a.restarted, a.cause = true, record.Cause(short(string(e.Cause)))
		a.stopped = cmp.Or(a.stopped, at)
	case e.Kind == record.Ended:
		a.ended = at
		a.finished = e.Cause == "" && e.Status == 0
		if !e.Deadline.IsZero() {
			a.deadline = e.Deadline.Unix()
		}
	case a.stopped == 0 || e.Matters() && (a.cause == "" || at < a.stopped):
		a.stopped = at
		a.cause = record.Cause(short(string(cmp.Or(e.Stop(), e.Would))))
		a.observed = e.Would != ""
	}
}
