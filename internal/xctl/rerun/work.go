package rerun

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"xbatch/internal/job"
	"xbatch/internal/record"
	"xbatch/internal/xctl/why"
)

// work is a job together with all that have run parts of it again.
type work struct {
	first why.Job
	// line and submission are the first job's, where they are known.
	line       *record.CommandLine
	submission string
	// jobs are in the order of their submission, and so are the runs of each task.
	jobs []string
	runs map[int][]run
}

// run is one task in one job.
type run struct {
	why.Report
	job string
	// options are those that the user has given to its rerun.
	options []string
}

// firstOf finds the job with which the work of the one with that id has begun, and the reruns since.
func firstOf(s why.Sources, id string, all []record.Rerun) (*work, []record.Rerun, error) {
	named, err := s.GatherWhole(id, nil)
	chain := named.Chain(all)
	if len(chain) == 0 {
		return &work{first: named, line: named.CommandLine, submission: named.Submission}, nil, cmp.Or(named.Fault, err)
	}
	// Slurm may have forgotten a job of which the reruns still tell.
	w := &work{line: &chain[0].CommandLine, submission: chain[0].Submission}
	w.first, err = s.GatherWhole(chain[0].Job, w.line)
	return w, chain, cmp.Or(w.first.Fault, err)
}

// loadWork takes the tasks of reruns that are not yet among those seen for live, however they have fared since.
func loadWork(s why.Sources, id string, all, seen []record.Rerun) (*work, error) {
	w, chain, err := firstOf(s, id, all)
	if err != nil {
		return nil, err
	}
	w.runs = map[int][]run{}
	w.add(w.first, nil)
	for _, rerun := range chain {
		isNew := !slices.ContainsFunc(seen, func(r record.Rerun) bool { return r.Time.Equal(rerun.Time) })
		for _, part := range rerun.Parts {
			j, err := w.gatherPart(s, part, rerun.Time, isNew)
			if err != nil {
				return nil, err
			}
			w.add(j, record.Strings(part.Options))
		}
	}
	return w, nil
}

func (w *work) gatherPart(s why.Sources, part record.Part, submitted time.Time, isNew bool) (why.Job, error) {
	if isNew {
		return queued(part.Job, part.Tasks), nil
	}
	line := *w.line
	line.Array = part.Tasks
	j, err := s.GatherWhole(part.Job, &line)
	if err == nil && j.IsLaterThan(submitted) {
		return j, fmt.Errorf("job %s has run a part of it again, but that id is now another job's", part.Job)
	}
	return j, cmp.Or(err, j.Fault)
}

// queued stands for a job that has just been submitted.
func queued(id, tasks string) why.Job {
	r := why.Report{Job: id, Verdict: why.Verdict{Outcome: why.Live}}
	if tasks != "" {
		r.Job += "_" + tasks
	}
	return why.Job{ID: id, Reports: []why.Report{r}}
}

func (w *work) add(j why.Job, options []string) {
	w.jobs = append(w.jobs, j.ID)
	for _, r := range j.Reports {
		tasks := r.Tasks()
		if tasks == nil && len(j.Reports) == 1 {
			tasks = job.Tasks{why.NoTask}
		}
		for _, task := range tasks {
			w.runs[task] = append(w.runs[task], run{r, j.ID, options})
		}
	}
}

func (w *work) isArray() bool { return w.runs[why.NoTask] == nil }

func (w *work) tasks() job.Tasks { return slices.Sorted(maps.Keys(w.runs)) }

// current is the run that a task stands by. That is its last, unless its owner has since requeued an earlier one.
func (w *work) current(task int) run {
	runs := w.runs[task]
	for _, outcome := range []why.Outcome{why.Live, why.Finished} {
		for _, r := range slices.Backward(runs) {
			if r.Outcome == outcome {
				return r
			}
		}
	}
	return runs[len(runs)-1]
}

// with lists the tasks that have one of those outcomes.
func (w *work) with(outcomes ...why.Outcome) job.Tasks {
	isOther := func(task int) bool { return !slices.Contains(outcomes, w.current(task).Outcome) }
	return slices.DeleteFunc(w.tasks(), isOther)
}

// byJob sorts tasks by the job of their current run.
func (w *work) byJob(tasks job.Tasks) map[string]job.Tasks {
	all := map[string]job.Tasks{}
	for _, task := range tasks {
		id := w.current(task).job
		all[id] = append(all[id], task)
	}
	return all
}

// jobsWith lists those in which one of the tasks, or with none any task at all, has one of those outcomes.
func (w *work) jobsWith(tasks job.Tasks, outcomes ...why.Outcome) []string {
	isOther := func(task int) bool { return tasks != nil && !tasks.Has(task) }
	byJob := w.byJob(slices.DeleteFunc(w.with(outcomes...), isOther))
	return slices.DeleteFunc(slices.Clone(w.jobs), func(id string) bool { return byJob[id] == nil })
}

// address is Tasks.Address, and knows of NoTask.
func address(id string, tasks job.Tasks) string {
	if tasks.Has(why.NoTask) {
		return id
	}
	return tasks.Address(id)
}

// phrase is Tasks.Phrase, and knows of NoTask.
func phrase(tasks job.Tasks) string {
	if tasks.Has(why.NoTask) {
		return "the job"
	}
	return tasks.Phrase()
}
