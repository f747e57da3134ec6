package why

import (
	"cmp"

	"xbatch/internal/job"
)

// awaitedJobs holds the reports of each job that others have waited for, by the name of each task too.
type awaitedJobs map[string]map[string]Report

// explain says how what a job has waited for has ended: for a whole array, its first task that has not finished.
func (known awaitedJobs) explain(s Sources, f Facts, depth int) awaited {
	w := f.Awaited
	if known[w.job] == nil {
		known[w.job] = s.byName(w.job, depth)
	}
	name := w.job
	if _, own := job.SplitAddress(f.Job); w.isCounterpart && len(own) > 0 {
		name = own[:1].Address(w.job)
	}
	r, found := known[w.job][name]
	switch {
	case !found:
	case r.Outcome.IsDone():
		w.end, w.isMended = "it has since finished", true
	case r.Rerun != "" || r.Outcome == Live && len(r.earlier)+r.Facts.Restarts > 0:
		w.end, w.isMended = "it has since been queued again", true
	default:
		w.end = cmp.Or(r.gist, r.Summary)
	}
	return w
}

// harm ranks the tasks of a job by how much they keep a dependant from starting.
func harm(r Report) int {
	switch {
	case r.Outcome.IsDone():
		return 0
	case r.Outcome != Unfinished || r.Rerun != "":
		return 1
	}
	return 2
}

func (s Sources) byName(id string, depth int) map[string]Report {
	s.OnSkip = func(string) {}
	j, _ := s.gather(id, nil, depth) // it may be forgotten
	s.addNext(&j)
	reports := map[string]Report{}
	for _, r := range j.Reports {
		array, tasks := job.SplitAddress(r.Job)
		for _, task := range tasks {
			reports[job.Tasks{task}.Address(array)] = r
		}
		worst, found := reports[id]
		if !found || harm(r) > harm(worst) {
			reports[id] = r
		}
	}
	return reports
}

// awaited is a job whose end has made a dependency impossible.
type awaited struct {
	job string
	// isCounterpart means that each task waits for the one with its own index.
	isCounterpart bool
	// end is how that has ended, or "". isMended means that it has finished after all, or is being run again.
	end      string
	isMended bool
}
