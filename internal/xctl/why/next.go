package why

import (
	"slices"
	"time"

	"xbatch/internal/job"
	"xbatch/internal/record"
	"xbatch/internal/shell"
)

// Chain picks the reruns of the work that a job has a part in. Those of an older job with its id are none of them.
func (j Job) Chain(all []record.Rerun) []record.Rerun {
	id, _ := job.SplitAddress(j.ID)
	isOfJob := func(r record.Rerun) bool {
		if j.IsLaterThan(r.Time) {
			return false
		}
		isSame := r.Submission == "" || j.Submission == "" || r.Submission == j.Submission
		return r.Job == id && isSame || slices.ContainsFunc(r.Parts, func(p record.Part) bool { return p.Job == id })
	}
	found := slices.IndexFunc(all, isOfJob)
	if found < 0 {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(all), func(r record.Rerun) bool {
		return r.Job != all[found].Job || r.Submission != all[found].Submission
	})
}

// IsLaterThan reports whether the job is known to have been submitted after that time.
func (j Job) IsLaterThan(t time.Time) bool { return j.Submitted.After(t.Add(clockSlack)) }

// addNext says what has been run again, and gives the command for what has not.
func (s Sources) addNext(j *Job) {
	if !j.IsOwn || !slices.ContainsFunc(j.Reports, func(r Report) bool { return r.Outcome != Finished }) {
		return
	}
	reruns, _ := s.Reruns() // xctl rerun says what keeps it from reading these
	all, _ := reruns.Read()
	id, _ := job.SplitAddress(j.ID)
	later := laterJobs(j.Chain(all), id)
	for i := range j.Reports {
		r := &j.Reports[i]
		r.Rerun = later[r.FirstTask()]
		switch {
		case r.Rerun != "":
			r.Advice, r.Next = "", "xctl why "+r.Rerun
		case j.CommandLine != nil && (r.Outcome == Unfinished || r.Outcome == Halted):
			r.Next = "xctl rerun " + id
			if r.rerunWith != "" {
				r.Next += " " + shell.Quote(r.rerunWith)
			}
		}
	}
}

// NoTask stands for a job that is no array, where tasks are listed.
const NoTask = -1

// FirstTask is that of Tasks, or NoTask.
func (r Report) FirstTask() int { return append(r.Tasks(), NoTask)[0] }

// laterJobs finds for each task the last job that has run it again after the one with id.
func laterJobs(chain []record.Rerun, id string) map[int]string {
	later := map[int]string{}
	for _, rerun := range chain {
		for _, part := range rerun.Parts {
			for _, task := range TasksOf(part) {
				later[task] = part.Job
				if part.Job == id {
					delete(later, task)
				}
			}
		}
	}
	return later
}

// TasksOf lists those of a part of a rerun, or NoTask.
func TasksOf(part record.Part) job.Tasks {
	array, err := job.ParseArray(part.Tasks)
	if err != nil {
		return job.Tasks{NoTask}
	}
	return array.Tasks
}
