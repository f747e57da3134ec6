package restart

import (
	"fmt"
	"hash/fnv"
	"slices"
	"strings"
	"time"

	"xbatch/internal/node/lifecycle/event"
	"xbatch/internal/record"
	"xbatch/internal/record/news"
)

// Evidence is what shows an attempt's headway.
type Evidence struct {
	Attempt int
	Work    record.Work
	// WatchesFiles means that there are progress-files, for which Files stands now.
	WatchesFiles bool
	Files        uint64
	Events       []record.Event
	// Log returns the part of the job's log between two offsets, or nothing.
	Log func(from, to int64) []byte
	// Undone is set if the script has exited 0, and done-command has failed.
	Undone *Undone
}

// Undone is what else such an attempt has left.
type Undone struct {
	// Errors is what it has printed to standard error, and Files stands for those that done-command names.
	Errors []byte
	Files  uint64
}

// minLines is how many distinct lines make two attempts' output proof of anything.
const minLines = 10

// Headway uses only what cannot wrong a job that progresses. An attempt that did not end in a requeue
// for lack of time, such as one that was preempted, proves nothing.
func (e Evidence) Headway() event.Headway {
	h := event.Headway{Work: e.Work, FilesChanged: FilesDiffer(e.Work.Files, e.Files)}
	h.Work.Outcome = e.outcome()
	for _, past := range e.Events {
		if past.Attempt == e.Attempt-1 && past.Work != nil {
			h.Stuck = e.stuckSince(*past.Work)
			h.IsAlike = h.Work.Outcome != 0 && h.Work.Outcome == past.Work.Outcome
			break
		}
	}
	return h
}

// outcome gives 0 where nothing is known of what an attempt has done. One that is silent for long may be at work.
func (e Evidence) outcome() uint64 {
	if e.Undone == nil || e.WatchesFiles {
		return 0
	}
	text := e.Log(e.Work.From, e.Work.To)
	if int64(len(text)) != e.Work.To-e.Work.From {
		return 0
	}
	lines, _ := Output{Early: text, Late: e.Undone.Errors, Began: e.Work.Began, Ended: e.Work.Ended}.lines()
	if len(lines) == 0 && e.Work.Ended.Sub(e.Work.Began) >= briefTime {
		return 0
	}
	hash := fnv.New64a()
	fmt.Fprint(hash, e.Undone.Files, slices.Sorted(slices.Values(lines)))
	return hash.Sum64() | 1
}

// FilesDiffer compares two digests of progress-files, of which 0 is one that is not known.
func FilesDiffer(before, after uint64) bool { return before != 0 && after != 0 && before != after }

func (e Evidence) stuckSince(last record.Work) *news.NoProgress {
	noResume := e.repeatedNoResume()
	switch {
	case e.WatchesFiles:
		// The last attempt counts by what this one found, since a program may save at the final TERM.
		if e.Files != 0 && e.Files == e.Work.Files && e.Files == last.Files {
			return &news.NoProgress{Files: true}
		}
	case noResume != nil:
		return &news.NoProgress{NoResume: noResume}
	case last.To > e.Work.From: // the log was truncated, and no longer holds the last attempt
	case e.output(e.Work).Repeats(e.output(last), minLines):
		return &news.NoProgress{}
	}
	return nil
}

func (e Evidence) output(w record.Work) Output {
	text, half := e.Log(w.From, w.To), w.Half-w.From
	if half < 0 || half > int64(len(text)) {
		return Output{}
	}
	return Output{Early: text[:half], Late: text[half:], Began: w.Began, Ended: w.Ended}
}

// repeatedNoResume finds a command that cannot resume, and was cut short in both attempts. Once is
// no proof: a script may add the argument only when there is something to resume.
func (e Evidence) repeatedNoResume() *record.Event {
	for _, now := range e.Events {
		same := func(last record.Event) bool { return last.Attempt == e.Attempt-1 && last.Command == now.Command }
		if now.Kind == record.NoResume && now.Attempt == e.Attempt && slices.ContainsFunc(e.Events, same) {
			return &now
		}
	}
	return nil
}

// Output is what an attempt has printed in each half of its time, before it was asked to save.
type Output struct {
	Early, Late  []byte
	Began, Ended time.Time
}

// lines returns the job's own distinct lines in order, and how many of them first came late.
func (o Output) lines() (all []string, late int) {
	seen, offset := map[string]bool{}, 0
	clock := newClock(o.Began, o.Ended)
	for line := range strings.Lines(string(o.Early) + string(o.Late)) {
		offset += len(line)
		line = withoutScriptsPath(clock.erase(line))
		speaker, _, _ := strings.Cut(line, ": ")
		isJobs := !slices.Contains([]string{"xbatch", "srun", "slurmstepd"}, speaker)
		if seen[line] || !strings.HasSuffix(line, "\n") || !isJobs {
			continue
		}
		seen[line] = true
		all = append(all, line)
		if offset > len(o.Early) {
			late++
		}
	}
	return all, late
}

// withoutScriptsPath takes the name off a shell's complaint, since that leads through each attempt's own guard.
func withoutScriptsPath(line string) string {
	before, after, found := strings.Cut(line, "/slurm_script: ")
	if !found || !strings.HasPrefix(before, "/") {
		return line
	}
	return after
}

// Repeats reports whether an attempt has printed what the last one did, in at least that many lines
// that kept coming. No two are cut at the same moment, so one may have got a little further.
func (o Output) Repeats(last Output, atLeast int) bool {
	now, late := o.lines()
	before, lateBefore := last.lines()
	switch {
	case min(len(now), len(before)) < atLeast || min(late, lateBefore) < 2:
		return false
	case covers(before, now):
		return true
	}
	// Two that each have a line of their own have done different work. And a job that resumes may
	// print all that it skips, after which what is new takes up the late half.
	return covers(now, before) && covers(before, now[:len(now)-max(late/4, 1)])
}

// Exceeds reports whether an attempt has printed a line that the last one did not.
func (o Output) Exceeds(last Output) bool {
	now, _ := o.lines()
	before, _ := last.lines()
	return !covers(before, now)
}

// covers reports whether all has each of those lines.
func covers(all, those []string) bool {
	known := map[string]bool{}
	for _, line := range all {
		known[line] = true
	}
	return !slices.ContainsFunc(those, func(line string) bool { return !known[line] })
}
