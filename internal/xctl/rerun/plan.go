// Package rerun submits again what a job has not finished, and has the jobs that wait for it wait for that.
package rerun

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"xbatch/internal/job"
	"xbatch/internal/login/cli"
	"xbatch/internal/record"
	"xbatch/internal/record/store"
	"xbatch/internal/settings/xflag"
	"xbatch/internal/slurm"
	"xbatch/internal/slurm/options"
	"xbatch/internal/survey"
	"xbatch/internal/ui"
	"xbatch/internal/xctl/why"
)

// Request is what the user has asked for.
type Request struct {
	Sources why.Sources
	Env     job.Env
	// Xbatch is the path of that program.
	Xbatch string
	// Job is ID, ARRAY_TASK or ARRAY_[TASKS].
	Job                   string
	Options               []string
	IsDryRun, TakesNewEnv bool
}

// Plan is what a rerun does. Its JSON form is stable.
type Plan struct {
	// Job is the first of the jobs that do the work.
	Job           string        `json:"job"`
	DryRun        bool          `json:"dry_run"`
	Dir           string        `json:"dir,omitempty"`
	ScriptChanged bool          `json:"script_changed"`
	Submissions   []*Submission `json:"submissions"`
	// Cancelled are the held tasks whose place those take, and Released those that Slurm has held.
	Cancelled  []string    `json:"cancelled,omitempty"`
	Released   []string    `json:"released,omitempty"`
	Dependants []Dependant `json:"dependants,omitempty"`
	Notes      []string    `json:"notes,omitempty"`

	request Request
	// own are the options that follow the id, and array is the job's, with any throttle of the user's.
	own     xflag.Line
	array   job.Array
	command command
	work    *work
	store   store.Reruns
	reruns  []record.Rerun
	// seen are those of the reruns that were there before this one waited for its turn.
	seen []record.Rerun
	// These hold what has been looked up, of the jobs that dependencies name and of limits.
	inQueue  map[string]bool
	works    map[string]*work
	ceilings map[slurm.Seat]slurm.Ceiling
	unlock   func()
	// files tells of those that the tasks have left unfinished.
	files []string
}

// Prepare changes nothing. Until the plan is carried out, any other rerun waits.
func Prepare(r Request) (*Plan, error) {
	p := &Plan{DryRun: r.IsDryRun, Submissions: []*Submission{}, request: r, unlock: func() {}}
	p.request.Env = r.Env.Without("SBATCH_WAIT")
	p.works, p.ceilings = map[string]*work{}, map[slurm.Seat]slurm.Ceiling{}
	p.inQueue = map[string]bool{}
	scanner, err := newScanner(r.Env)
	if err != nil {
		return nil, err
	}
	if p.own, err = readOptions(scanner, r.Options); err != nil {
		return nil, err
	}
	if err := p.awaitTurn(); err != nil {
		return nil, err
	}
	tasks, err := p.choose()
	if err != nil {
		return nil, err
	}
	if len(tasks) > 0 {
		if err := p.planSubmissions(scanner, tasks); err != nil {
			return nil, fmt.Errorf("%s cannot be run again: %w", p.work.nameOf(tasks), err)
		}
	}
	p.noteTheRest(tasks)
	return p, nil
}

func (p *Plan) awaitTurn() (err error) {
	if p.store, err = p.request.Sources.Reruns(); err != nil {
		return err
	}
	if p.seen, err = p.store.Read(); err != nil {
		return err
	}
	if !p.DryRun {
		if p.unlock, err = p.store.Lock(); err != nil {
			return fmt.Errorf("a rerun must be recorded, or its tasks could run twice: %w", err)
		}
	}
	p.reruns, err = p.store.Read()
	return err
}

func (p *Plan) workOf(id string) (*work, error) {
	if p.works[id] != nil {
		return p.works[id], nil
	}
	w, err := loadWork(p.request.Sources, id, p.reruns, p.seen)
	if err != nil {
		return nil, err
	}
	for _, id := range w.jobs {
		p.works[id] = w
	}
	return w, nil
}

// choose returns the tasks to submit. One that may have finished is among them only if the user has named it.
func (p *Plan) choose() (job.Tasks, error) {
	id, named := job.SplitAddress(p.request.Job)
	w, err := p.workOf(id)
	if err != nil {
		return nil, err
	}
	if _, own := job.SplitAddress(w.first.ID); own != nil { // a task that was given by its own id
		p.request.Job = w.first.ID
		return p.choose()
	}
	p.work, p.Job = w, w.first.ID
	if !w.first.IsOwn {
		return nil, fmt.Errorf("job %s is another user's", p.Job)
	}
	if w.line != nil {
		p.array, _ = job.ParseArray(w.line.Array) // a job that is none has no tasks
	}
	if flag, found := p.own.Slurm.Flags().Last("array"); found {
		array, err := job.ParseArray(flag.Value)
		if err != nil {
			return nil, fmt.Errorf("--array: %w", err)
		}
		named, p.array.Throttle = array.Tasks, cmp.Or(array.Throttle, p.array.Throttle)
	}
	if named == nil {
		return w.with(why.Unfinished, why.Halted), nil
	}
	strangers := slices.DeleteFunc(slices.Clone(named), func(task int) bool { return w.runs[task] != nil })
	if len(strangers) > 0 {
		return nil, fmt.Errorf("job %s has no %s", p.Job, strangers.Phrase())
	}
	tasks := w.with(why.Unfinished, why.Halted, why.Doubtful, why.Presumed, why.Unknown)
	return slices.DeleteFunc(tasks, func(task int) bool { return !named.Has(task) }), nil
}

var errNoCommandLine = errors.New("its command line is missing: " +
	"that is kept only of a job that xbatch 0.3.0 or later has submitted, " +
	"in its record once it has run, and in its script for as long as Slurm has that")

func (p *Plan) planSubmissions(scanner options.Scanner, tasks job.Tasks) (err error) {
	stored, env := p.work.line, p.request.Env
	switch {
	case stored == nil && p.work.isArray():
		return fmt.Errorf("%w; submit it yourself, with --array=%s", errNoCommandLine, tasks)
	case stored == nil:
		return errNoCommandLine
	}
	if p.command, err = readCommand(scanner, *stored, env); err != nil {
		return err
	}
	changed := p.command.changedVariables(*stored, env)
	if len(changed) > 0 && !p.request.TakesNewEnv {
		const format = "its result may depend on %s, which had another value when it was submitted: " +
			"set that as it was, or give --new-env"
		return fmt.Errorf(format, ui.OneLine(survey.List(changed)))
	}
	p.Dir, p.ScriptChanged = string(stored.Dir), cli.Digest(p.command.source.Script) != stored.Script
	if !p.work.isArray() && p.command.request.Given.Has("array") {
		return errors.New("its script has become an array, so submit that yourself")
	}
	if p.command.request.IsHeterogeneous {
		p.Notes = append(p.Notes, "It is heterogeneous, so any more memory or time that it needs is yours to add.")
	}
	if bytes.Contains(p.command.source.Script, []byte("SLURM_ARRAY_JOB_ID")) {
		p.Notes = append(p.Notes, "The script uses SLURM_ARRAY_JOB_ID, which is that of each new job.")
	}
	hasAnyStarted := slices.ContainsFunc(p.work.tasks(), func(task int) bool { return hasStarted(p.work.runs[task]) })
	alike := map[string]*Submission{}
	for _, task := range tasks {
		s, err := p.submissionFor(task, hasAnyStarted)
		if err != nil {
			return err
		}
		key := fmt.Sprintf("%q", slices.Concat(s.settings, s.flags.Words(), s.lasting))
		if alike[key] == nil {
			alike[key] = s
			p.Submissions = append(p.Submissions, s)
		}
		alike[key].tasks = append(alike[key].tasks, task)
	}
	earlier := p.work.jobsWith(nil, why.Live, why.Stuck)
	for i, s := range p.Submissions {
		s.spell(p, earlier)
		earlier = []string{placeholder(i)}
	}
	return nil
}

// placeholder stands for the id of a submission that has yet to be made.
func placeholder(i int) string { return "NEW" + strconv.Itoa(i+1) }
