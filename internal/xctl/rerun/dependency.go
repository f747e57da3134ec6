package rerun

import (
	"fmt"
	"slices"

	"xbatch/internal/job"
	"xbatch/internal/slurm"
	"xbatch/internal/xctl/why"
)

// maxAwaited bounds the tasks that a dependency names one by one.
const maxAwaited = 1000

// Dependant is a job, or some tasks of one, that has waited for the work.
type Dependant struct {
	Job string `json:"job"`
	// Dependency is what it waits for from now on, unless there is an Obstacle.
	Dependency string `json:"dependency"`
	Obstacle   string `json:"obstacle,omitempty"`

	// awaitsAnyEnd means that it still has an afterany, which a cancel of the held tasks could meet.
	awaitsAnyEnd bool
}

// outstanding lists what has yet to succeed before those tasks of the work are done, or all of them if none is given.
func (w *work) outstanding(tasks job.Tasks) (addresses []string, err error) {
	isWhole := tasks == nil
	if isWhole && w.line == nil && w.isArray() {
		return nil, fmt.Errorf("without the command line of job %s, it is not known which tasks that has", w.first.ID)
	}
	if isWhole {
		tasks = w.tasks()
	}
	var live, lost job.Tasks
	for _, task := range tasks {
		if w.runs[task] == nil {
			return nil, fmt.Errorf("job %s has no task %d", w.first.ID, task)
		}
		switch outcome := w.current(task).Outcome; {
		case outcome == why.Live || outcome == why.Stuck:
			live = append(live, task)
		case !outcome.IsDone():
			lost = append(lost, task)
		}
	}
	if lost != nil {
		return nil, fmt.Errorf("%s is not known to have finished, and is not being run again", w.nameOf(lost))
	}
	byJob := w.byJob(live)
	for _, id := range w.jobs {
		if byJob[id] != nil && isWhole && w.isSound(id) {
			addresses = append(addresses, id)
			continue
		}
		for _, task := range byJob[id] {
			addresses = append(addresses, address(id, job.Tasks{task}))
		}
	}
	if len(addresses) > maxAwaited {
		return nil, fmt.Errorf("too much of job %s has yet to run: run xctl rerun %[1]s again later", w.first.ID)
	}
	return addresses, nil
}

func (w *work) nameOf(tasks job.Tasks) string {
	if !w.isArray() {
		return "job " + w.first.ID
	}
	return "a part of job " + w.first.ID + " (" + tasks.Phrase() + ")"
}

// isSound reports whether a job can still succeed as a whole.
func (w *work) isSound(id string) bool {
	for _, runs := range w.runs {
		for _, r := range runs {
			if r.job == id && !r.Outcome.IsDone() && r.Outcome != why.Live && r.Outcome != why.Stuck {
				return false
			}
		}
	}
	return true
}

// successors returns what stands for a condition now, for that task of the job that has it. One that is met has none.
func (w *work) successors(c job.Condition, task int) (conditions []job.Condition, err error) {
	_, tasks := job.SplitAddress(c.Job)
	var addresses []string
	switch {
	case c.Type == job.AfterAny:
		addresses = w.jobsWith(tasks, why.Live, why.Stuck, why.Halted)
	case c.Type == job.AfterCorr && task != why.NoTask && w.runs[task] != nil:
		addresses, err = w.outstanding(job.Tasks{task})
		if len(addresses) > 0 { // so that many tasks can share one dependency
			addresses = []string{w.current(task).job}
		}
	default:
		c.Type = job.AfterOK
		addresses, err = w.outstanding(tasks)
	}
	for _, address := range addresses {
		conditions = append(conditions, job.Condition{Type: c.Type, Job: address})
	}
	return conditions, err
}

// mayHaveFailed goes by more than Slurm's word, since that stops looking at a dependency once a part has failed.
func (p *Plan) mayHaveFailed(c job.Condition) bool {
	if c.HasFailed || !c.NeedsSuccess() {
		return c.HasFailed
	}
	if _, isKnown := p.inQueue[c.Job]; !isKnown {
		p.inQueue[c.Job] = p.request.Sources.Client.IsInQueue(c.Job)
	}
	return !p.inQueue[c.Job]
}

// renew rewrites the conditions that isStale picks. Slurm may take a failed one for met once it has forgotten that
// job, so none that may have failed is given back to it as it is.
func (p *Plan) renew(d job.Dependency, task int, isStale func(job.Condition) bool) (job.Dependency, error) {
	renewed := job.Dependency{IsAny: d.IsAny}
	for _, c := range d.Conditions {
		now := []job.Condition{c}
		if isStale(c) || p.mayHaveFailed(c) {
			id, _ := job.SplitAddress(c.Job)
			w, err := p.workOf(id)
			if err == nil && !c.NeedsSuccess() && c.Type != job.AfterAny {
				err = fmt.Errorf("its %s:%s can no longer be met", c.Type, c.Job)
			}
			if err == nil {
				now, err = w.successors(c, task)
			}
			if err != nil {
				return d, err
			}
		}
		if d.IsAny && len(now) > 1 {
			return d, fmt.Errorf("a dependency with ? cannot take several jobs in place of %s", c.Job)
		}
		if d.IsAny && len(now) == 0 {
			return job.Dependency{}, nil
		}
		for _, c := range now {
			if !slices.Contains(renewed.Conditions, c) {
				renewed.Conditions = append(renewed.Conditions, c)
			}
		}
	}
	return renewed, nil
}

// carried works out what the jobs that wait for the work are to wait for now.
func (p *Plan) carried(waiting []slurm.Dependant) (all []Dependant) {
	isOfWork := func(c job.Condition) bool {
		id, _ := job.SplitAddress(c.Job)
		return slices.Contains(p.work.jobs, id) && (c.NeedsSuccess() || c.Type == job.AfterAny)
	}
	var order []Dependant
	tasksOf := map[Dependant]job.Tasks{}
	for _, d := range waiting {
		if slices.Contains(p.work.jobs, d.ID) || !slices.ContainsFunc(d.Dependency.Conditions, isOfWork) {
			continue
		}
		for _, tasks := range sharingDependency(d) {
			renewed, err := p.renew(d.Dependency, tasks[0], isOfWork)
			change := Dependant{Job: d.ID, Dependency: renewed.String()}
			if err != nil {
				change = Dependant{Job: d.ID, Obstacle: err.Error(), awaitsAnyEnd: d.Dependency.Has(job.AfterAny)}
			} else if slices.Equal(renewed.Conditions, d.Dependency.Conditions) {
				continue
			}
			if tasksOf[change] == nil {
				order = append(order, change)
			}
			tasksOf[change] = append(tasksOf[change], tasks...)
		}
	}
	for _, change := range order {
		change.Job = address(change.Job, slices.Sorted(slices.Values(tasksOf[change])))
		all = append(all, change)
	}
	return all
}

// sharingDependency splits a dependant's tasks, where each waits for its own counterpart.
func sharingDependency(d slurm.Dependant) []job.Tasks {
	switch {
	case d.Tasks == nil:
		return []job.Tasks{{why.NoTask}}
	case d.Dependency.Has(job.AfterCorr):
		return slices.Collect(slices.Chunk(d.Tasks, 1))
	}
	return []job.Tasks{d.Tasks}
}

// ownDependency is what a task that is run again still has to wait for. Once it has started, that has been met,
// unless a job of which it has only awaited the end is being run again too.
func (p *Plan) ownDependency(d job.Dependency, task int, hasAnyStarted bool) (job.Dependency, error) {
	awaitsKnownEnd := func(c job.Condition) bool {
		if c.Type != job.AfterAny {
			return false
		}
		id, _ := job.SplitAddress(c.Job)
		_, err := p.workOf(id) // one that is forgotten has ended
		return err == nil
	}
	if hasAnyStarted && !d.Has(job.AfterCorr) || hasStarted(p.work.runs[task]) {
		isMet := func(c job.Condition) bool { return d.IsAny || c.Type != job.Singleton && !awaitsKnownEnd(c) }
		d = job.Dependency{Conditions: slices.DeleteFunc(slices.Clone(d.Conditions), isMet)}
	}
	renewed, err := p.renew(d, task, func(c job.Condition) bool { return c.NeedsSuccess() || awaitsKnownEnd(c) })
	if err != nil {
		const format = "it has never started, and what it waits for is missing: %w; " +
			"run that again first, or give --dependency= to start it now"
		return d, fmt.Errorf(format, err)
	}
	return renewed, nil
}

func hasStarted(runs []run) bool {
	return slices.ContainsFunc(runs, func(r run) bool { return r.Facts.Nodes != "" || len(r.Events) > 0 })
}
