package why

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"xbatch/internal/job"
	"xbatch/internal/record"
	"xbatch/rewrite"
)

// maxDepth is how many jobs back a chain of failed dependencies is followed.
const maxDepth = 3

// Job explains a job, or the tasks of an array.
type Job struct {
	ID      string
	Reports []Report
	// CommandLine is nil unless it is the user's own, was submitted with xbatch, and is an array or has not finished.
	CommandLine *record.CommandLine
	// Submission tells it from another job with its id, and so does Submitted. Either may be unknown.
	Submission string
	Submitted  time.Time
	IsOwn      bool
	// Fault is set if Slurm may know more of it than it has said.
	Fault error
}

// Gather explains the job with id, which is ID, ARRAY_TASK or ARRAY_[TASKS].
func (s Sources) Gather(id string) (Job, error) {
	array, tasks := job.SplitAddress(id)
	if !strings.Contains(id, "[") {
		array = id
	}
	j, err := s.gather(array, nil, maxDepth)
	if err != nil {
		return j, err
	}
	if array != id {
		j.ID, j.Reports = id, only(tasks, j.Reports)
	}
	if len(j.Reports) == 0 {
		return j, fmt.Errorf("nothing is known of %s of job %s", tasks.Phrase(), array)
	}
	s.addNext(&j)
	return j, nil
}

// GatherWhole explains all tasks of a job, for xctl rerun. line is how it was submitted, if that is known.
func (s Sources) GatherWhole(id string, line *record.CommandLine) (Job, error) {
	return s.gather(id, line, 0)
}

func (s Sources) gather(id string, line *record.CommandLine, depth int) (Job, error) {
	a := s.querySlurm(id)
	events := s.records(a)
	s.addDropped(events, a.facts, a.id)
	j := Job{ID: a.id, CommandLine: line, Submitted: a.submitted(), IsOwn: a.isOwn(s.User), Fault: a.fault}
	isHalted := j.learnFrom(events)
	names := a.names(events)
	if len(names) == 0 && line == nil {
		slurmSays := "Slurm does not know it"
		if j.Fault != nil {
			slurmSays = j.Fault.Error()
		}
		return j, fmt.Errorf("there is no record of job %s, and %s", id, slurmSays)
	}
	facts, logUsers, ends := make([]Facts, len(names)), map[string]int{}, awaitedJobs{}
	for i, name := range names {
		facts[i] = a.facts[name]
		facts[i].IsHalted = isHalted
		facts[i].findLogs(events[name])
		for _, path := range slices.Compact([]string{facts[i].Log, facts[i].ErrorLog}) {
			logUsers[path]++
		}
		if facts[i].Awaited.job != "" && depth > 0 {
			facts[i].Awaited = ends.explain(s, facts[i], depth-1)
		}
	}
	j.Reports = make([]Report, len(names))
	inParallel(len(names), func(i int) {
		facts[i].readLogs(events[names[i]], func(path string) bool { return logUsers[path] > 1 })
		j.Reports[i] = Explain(names[i], facts[i], events[names[i]])
		j.Reports[i].warnOfStopFiles()
	})
	blameNodes(j.Reports)
	if j.CommandLine == nil && j.IsOwn {
		j.CommandLine = s.commandLineInScript(j.Reports)
	}
	s.addMissing(&j, a)
	return j, nil
}

// learnFrom takes what any one task's record says of the whole job. It reports whether one has held the array.
func (j *Job) learnFrom(events map[string][]record.Event) (isHalted bool) {
	for _, all := range events {
		for _, e := range all {
			j.CommandLine, j.Submission = cmp.Or(j.CommandLine, e.CommandLine), cmp.Or(j.Submission, e.Submission)
			isHalted = isHalted || e.Kind == record.Halted
		}
	}
	return isHalted
}

// commandLineInScript serves a job in which no guard has seen a failure, as when it has never started. Slurm may show
// nothing of an array's tasks that were cancelled in the queue.
func (s Sources) commandLineInScript(reports []Report) *record.CommandLine {
	i := slices.IndexFunc(reports, func(r Report) bool {
		return r.State != "" && (r.Outcome == Unfinished || r.Tasks() != nil)
	})
	if i < 0 {
		return nil
	}
	id, tasks := job.SplitAddress(reports[i].Job)
	p, _, err := rewrite.Open(s.Client.StagedScript(tasks[:min(len(tasks), 1)].Address(id)))
	if err != nil {
		return nil
	}
	return record.UnpackCommandLine(p.Job.CommandLine)
}

// only keeps what the reports say of those tasks.
func only(tasks job.Tasks, reports []Report) (kept []Report) {
	for _, r := range reports {
		id, own := job.SplitAddress(r.Job)
		own = slices.DeleteFunc(own, func(task int) bool { return !tasks.Has(task) })
		if len(own) > 0 {
			r.Job = id + "_" + own.String()
			kept = append(kept, r)
		}
	}
	return kept
}
