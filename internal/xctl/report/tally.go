// Package report adds up what the guard has done, or would have, from the events of many jobs.
package report

import (
	"cmp"
	"fmt"
	"iter"
	"maps"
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
	if !isCounted(e) {
		return
	}
	clip := func(id string) string { return id[:min(len(id), 32)] }
	key := jobKey{short(e.User), clip(e.Job), clip(e.Submission)}
	t.mutex.Lock()
	defer t.mutex.Unlock()
	a := t.attempts[attemptKey{key, e.Attempt}]
	if a == nil {
		a = &attempt{attemptKey: attemptKey{key, e.Attempt}}
		t.attempts[a.attemptKey] = a
	}
	a.add(e)
}

// histories yields the attempts of each job, in order.
func (t *Tally) histories() iter.Seq[history] {
	all := slices.SortedFunc(maps.Values(t.attempts), func(a, b *attempt) int {
		return cmp.Or(
			strings.Compare(a.job, b.job),
			strings.Compare(a.user, b.user),
			strings.Compare(a.submission, b.submission),
			cmp.Compare(a.number, b.number),
		)
	})
	return func(yield func(history) bool) {
		for start, end := 0, 0; start < len(all); start = end {
			for end < len(all) && all[end].jobKey == all[start].jobKey {
				end++
			}
			if !yield(all[start:end]) {
				return
			}
		}
	}
}
