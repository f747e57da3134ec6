package why

// A task that finishes leaves no record, and neither does one that never starts. This file tells them apart once
// Slurm no longer shows them.

import (
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"xbatch/internal/job"
	"xbatch/internal/linux"
	"xbatch/internal/record"
	"xbatch/internal/record/news"
	"xbatch/internal/slurm/options"
	"xbatch/internal/xctl/excerpt"
)

var missing = map[Outcome]Verdict{
	Unfinished: {Cause: "cancel", Summary: "it was cancelled before it started"},
	Presumed: {
		Cause: "unknown", Outcome: Presumed,
		Summary: "Slurm no longer knows it; it has run, and has left no sign of a failure",
	},
	Unknown: {
		Cause: "unknown", Outcome: Unknown,
		Summary: "Slurm no longer knows it, and no log shows that it has run to its end",
	},
}

// addMissing adds a report for the tasks of a whole job that have none.
func (s Sources) addMissing(j *Job, a answer) {
	if j.CommandLine == nil || j.Fault != nil || strings.Contains(j.ID, "_") {
		return
	}
	array, _ := job.ParseArray(j.CommandLine.Array) // a job that is none has no tasks
	if len(array.Tasks) > 0 {
		j.Reports = slices.DeleteFunc(j.Reports, func(r Report) bool { return r.Tasks() == nil })
	} else if len(j.Reports) == 0 {
		j.Reports = []Report{{Job: j.ID, Verdict: missing[Unknown], Attempts: []Attempt{}}}
	}
	reported := map[int]bool{}
	for i, r := range j.Reports {
		for _, task := range r.Tasks() {
			reported[task] = true
		}
		wasGuarded := !slices.ContainsFunc(r.Events, record.Event.LeavesUnguarded)
		if r.Cause == "unknown" && wasGuarded && readOwnLog(*j.CommandLine, r.Job) == ranThrough {
			j.Reports[i].Verdict = missing[Presumed]
		}
	}
	tasks := slices.DeleteFunc(array.Tasks, func(task int) bool { return reported[task] })
	outcomes := make([]Outcome, len(tasks))
	isComplete := len(tasks) > 0 && (a.isAccounted || s.remembers(j.Submitted))
	inParallel(len(tasks), func(i int) {
		outcomes[i] = outcomeOfMissing(readOwnLog(*j.CommandLine, tasks[i:i+1].Address(j.ID)), isComplete)
	})
	byOutcome := map[Outcome]job.Tasks{}
	for i, task := range tasks {
		byOutcome[outcomes[i]] = append(byOutcome[outcomes[i]], task)
	}
	for _, outcome := range slices.Sorted(maps.Keys(byOutcome)) {
		name := j.ID + "_" + byOutcome[outcome].String()
		j.Reports = append(j.Reports, Report{Job: name, Verdict: missing[outcome], Attempts: []Attempt{}})
	}
}

// outcomeOfMissing is told whether Slurm still shows every task that has started.
func outcomeOfMissing(log trace, isComplete bool) Outcome {
	switch {
	case log == ranThrough:
		return Presumed
	case log == noTrace && isComplete:
		return Unfinished
	}
	return Unknown
}

// remembers reports whether the controller can have forgotten nothing of a job that was submitted then.
func (s Sources) remembers(submitted time.Time) bool {
	seconds, err := strconv.Atoi(strings.TrimSuffix(s.config()["MinJobAge"], " sec"))
	isRecent := seconds == 0 || time.Since(submitted)+clockSlack < time.Duration(seconds)*time.Second
	return err == nil && !submitted.IsZero() && isRecent
}

// trace is what a log shows of a job that has left no record of a failure.
type trace uint8

const (
	noTrace trace = iota
	// mayHaveFailed is one in which no guard could have recorded that.
	mayHaveFailed
	ranThrough
)

// readOwnLog trusts only a log that no other job or task can have written.
func readOwnLog(line record.CommandLine, address string) trace {
	id, tasks := job.SplitAddress(address)
	values, pattern := map[byte]string{'A': id, 'j': id}, string(line.Log)
	if tasks != nil {
		values = map[byte]string{'A': id, 'a': tasks.String()}
	}
	if !options.PatternUses(pattern, "Aj") || tasks != nil && !options.PatternUses(pattern, "a") {
		return noTrace
	}
	path := options.ExpandPattern(pattern, func(letter byte) (string, bool) {
		return values[letter], values[letter] != ""
	})
	if _, err := os.Stat(path); err != nil {
		return noTrace
	}
	end := linux.ReadEnd(path, logEnd)
	_, isFull := excerpt.FullDisk(path, end)
	var start string
	if len(end) == logEnd { // a launcher says at the very start that it has no guard
		start = linux.ReadStart(path, logEnd)
	}
	isInLog := func(sign string) bool { return strings.Contains(start, sign) || strings.Contains(end, sign) }
	if isFull || slices.ContainsFunc([]string{"*** JOB ", "the job runs without the guard", news.Unrecorded}, isInLog) {
		return mayHaveFailed
	}
	return ranThrough
}
