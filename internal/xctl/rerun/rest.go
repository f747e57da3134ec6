package rerun

import (
	"fmt"
	"slices"

	"xbatch/internal/job"
	"xbatch/internal/xctl/why"
)

// noteTheRest says what becomes of the tasks that are not submitted.
func (p *Plan) noteTheRest(chosen job.Tasks) {
	w := p.work
	note := func(tasks job.Tasks, format string) {
		tasks = slices.DeleteFunc(tasks, chosen.Has)
		if len(tasks) > 0 {
			p.Notes = append(p.Notes, fmt.Sprintf(format, phrase(tasks)))
		}
	}
	live, stuck := w.byJob(w.with(why.Live)), w.byJob(w.with(why.Stuck))
	for _, id := range w.jobs {
		note(live[id], "Still running or in the queue, in job "+id+": %s.")
		if stuck[id] != nil {
			p.Released = append(p.Released, address(id, stuck[id]))
		}
	}
	note(w.with(why.Doubtful), "Finished with status 0, though xctl why "+p.Job+" has doubts: %s.")
	note(w.with(why.Presumed), "Forgotten by Slurm, and taken for finished by a log and no record of a failure: %s.")
	note(w.with(why.Unknown), "Forgotten by Slurm, with nothing to show how it has ended: %s.")
	if len(slices.DeleteFunc(w.with(why.Unknown, why.Doubtful), chosen.Has)) > 0 {
		wayOut := "To run it again all the same, submit it yourself."
		if w.isArray() {
			wayOut = "To run any of those again, name them, as in xctl rerun " + p.Job + "_[TASKS]."
		}
		p.Notes = append(p.Notes, wayOut)
	}
	if w.isArray() && w.line == nil {
		p.Notes = append(p.Notes, "Its command line is missing, so tasks cancelled in the queue may not show.")
	}
	p.planCancels(chosen)
}

// planCancels finds the held tasks that have a successor, if only that of a rerun which was cut short.
func (p *Plan) planCancels(chosen job.Tasks) {
	held := map[string]job.Tasks{}
	for _, task := range p.work.tasks() {
		runs := p.work.runs[task]
		for i, r := range runs {
			if r.Outcome == why.Halted && (chosen.Has(task) || i < len(runs)-1) {
				held[r.job] = append(held[r.job], task)
			}
		}
	}
	for _, id := range p.work.jobs {
		if held[id] != nil {
			p.Cancelled = append(p.Cancelled, address(id, held[id]))
		}
	}
}
