package rerun

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"regexp"
	"slices"
	"syscall"
	"time"

	"xbatch/internal/job"
	"xbatch/internal/login/cli"
	"xbatch/internal/node/ask"
	"xbatch/internal/node/partial"
	"xbatch/internal/record"
	"xbatch/internal/shell"
	"xbatch/internal/slurm"
	"xbatch/internal/xctl/why"
)

// CarryOut does what the plan says, or in a dry run only works out the rest of it.
//
// The new jobs are held until they are on record and the dependants wait for them. So whatever cuts this short, no
// task runs twice, and no dependant starts early.
func (p *Plan) CarryOut() error {
	defer p.unlock()
	signal.Notify(make(chan os.Signal, 1), syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGPIPE)
	client := p.request.Sources.Client
	waiting, err := client.Dependants()
	if err == nil && !p.DryRun && len(p.Submissions) > 0 {
		err = p.submitAll()
	}
	if err != nil {
		p.Cancelled, p.Released = nil, nil
		return errors.Join(err, p.withdraw())
	}
	if !p.DryRun {
		p.clearUp()
	}
	for i, s := range p.Submissions {
		p.work.add(queued(cmp.Or(s.Job, placeholder(i)), s.Tasks), s.lasting)
	}
	p.Dependants = p.carried(waiting)
	p.keepHeldTasks()
	if p.DryRun {
		return nil
	}
	faults := p.moveDependants()
	if faults != nil { // one with afterany would start
		p.Cancelled = nil
	}
	for _, address := range p.Cancelled {
		faults = errors.Join(faults, slurm.Retry(func() error { return client.Cancel(address) }))
	}
	return errors.Join(faults, p.release())
}

// keepHeldTasks keeps a dependant that cannot be changed from starting before the results are there.
func (p *Plan) keepHeldTasks() {
	i := slices.IndexFunc(p.Dependants, func(d Dependant) bool { return d.awaitsAnyEnd })
	if i < 0 || len(p.Cancelled) == 0 {
		return
	}
	p.Dependants[i].Obstacle += "; to keep it waiting, the old tasks stay held until you run scancel " +
		shell.Join(p.Cancelled)
	p.Cancelled = nil
}

func (p *Plan) submitAll() error {
	rerun := record.Rerun{Job: p.Job, Submission: p.work.submission, CommandLine: *p.work.line, Number: 1}
	earlier := p.work.jobsWith(nil, why.Live, why.Stuck)
	for _, s := range p.Submissions {
		s.spell(p, earlier)
		if err := p.submit(s); err != nil {
			return err
		}
		earlier = []string{s.Job}
		rerun.Parts = append(rerun.Parts, record.Part{Job: s.Job, Tasks: s.Tasks, Options: record.Words(s.lasting)})
	}
	for _, other := range p.reruns {
		if other.Job == p.Job {
			rerun.Number = max(rerun.Number, other.Number+1)
		}
	}
	rerun.Time = time.Now().UTC()
	err := p.store.Add(rerun)
	if errors.Is(err, os.ErrExist) {
		return errors.New("another xctl rerun of this job has come first")
	}
	return err
}

var parsableID = regexp.MustCompile(`(?m)^(\d+)(;.*)?$`)

func (p *Plan) submit(s *Submission) error {
	args := slices.Concat([]string{"--parsable", "--hold"}, s.Command[1:])
	cmd := exec.Command(p.request.Xbatch, args...) // it has its own patience with the controller
	cmd.Env = p.request.Env.With("PWD="+p.Dir, cli.WholeArrayVariable+"="+cmp.Or(p.work.line.Whole, p.work.line.Array))
	cmd.Stdin, cmd.Stderr = bytes.NewReader(p.command.source.Script), os.Stderr
	out, err := cmd.Output()
	if id := parsableID.FindSubmatch(out); id != nil {
		s.Job = string(id[1])
		return nil
	}
	if _, isRefused := errors.AsType[*exec.ExitError](err); isRefused {
		const format = "the submission of %s was refused, so nothing is run again; " +
			"options after the job's id win over these"
		return fmt.Errorf(format, phrase(s.tasks))
	}
	return cmp.Or(err, errors.New("sbatch has printed no job id: look in squeue for a job that is held"))
}

// withdraw cancels what has been submitted, which is still held.
func (p *Plan) withdraw() (faults error) {
	for _, s := range p.Submissions {
		if s.Job != "" {
			faults = errors.Join(faults, slurm.Retry(func() error { return p.request.Sources.Client.Cancel(s.Job) }))
			s.Job = ""
		}
	}
	return faults
}

func (p *Plan) moveDependants() (faults error) {
	for i, d := range p.Dependants {
		if d.Obstacle != "" {
			continue
		}
		update := job.Update{Field: job.WaitsFor, Value: d.Dependency}
		if err := slurm.Retry(func() error { return p.request.Sources.Client.Update(d.Job, update) }); err != nil {
			p.Dependants[i].Obstacle = err.Error()
			faults = errors.Join(faults, fmt.Errorf("job %s could not be changed: %w", d.Job, err))
		}
	}
	return faults
}

// clearUp does what the next attempt would, had the tasks been requeued.
func (p *Plan) clearUp() {
	for _, s := range p.Submissions {
		for _, task := range s.tasks {
			events := p.work.current(task).Events
			if len(events) == 0 {
				continue
			}
			ask.RemoveLeft(events)
			attempt := events[len(events)-1].Attempt
			for _, line := range partial.MoveAside(withoutRemade(events), attempt) {
				p.files = append(p.files, line.Event().Text)
			}
			for _, e := range events {
				if e.Kind == record.Doubtful && e.Attempt == attempt && e.Text != "" {
					p.files = append(p.files, e.Text)
				}
			}
		}
	}
}

// withoutRemade leaves out the files that their owner has written anew since they were cut short.
func withoutRemade(events []record.Event) []record.Event {
	const lastWrites = 5 * time.Minute // generously, since half a result must not stay
	events = slices.Clone(events)
	for i, e := range events {
		events[i].Cut = slices.DeleteFunc(slices.Clone(e.Cut), func(file record.CutFile) bool {
			info, err := os.Stat(file.Path)
			return err == nil && info.ModTime().After(e.Time.Add(lastWrites))
		})
	}
	return events
}

func (p *Plan) release() (faults error) {
	addresses := slices.Clone(p.Released)
	for _, s := range p.Submissions {
		if !s.flags.Has("hold") {
			addresses = append(addresses, s.Job)
		}
	}
	for _, address := range addresses {
		if err := slurm.Retry(func() error { return p.request.Sources.Client.Release(address) }); err != nil {
			const format = "job %s is still held, so run scontrol release %[1]s: %w"
			faults = errors.Join(faults, fmt.Errorf(format, address, err))
		}
	}
	return faults
}
