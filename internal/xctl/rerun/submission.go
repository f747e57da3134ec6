package rerun

import (
	"slices"
	"strconv"

	"xbatch/internal/job"
	"xbatch/internal/settings/xflag"
	"xbatch/internal/slurm"
	"xbatch/internal/slurm/options"
	"xbatch/internal/xctl/why"
)

// Submission is one new job, for the tasks that need the same.
type Submission struct {
	// Job is set once it has been submitted, and Tasks if it is an array.
	Job   string `json:"job,omitempty"`
	Tasks string `json:"tasks,omitempty"`
	// More is what they get more of, and AtLimit what they have lacked and may not have more of.
	More    []why.Resource `json:"more,omitempty"`
	AtLimit []why.Resource `json:"at_limit,omitempty"`
	Command []string       `json:"command"`

	tasks job.Tasks
	// settings and flags take the place of the job's own.
	settings []string
	flags    options.Flags
	// lasting are those of them that the user has given, and that later reruns keep.
	lasting []string
}

func flag(name, value string) options.Flag {
	return options.Flag{Name: name, Value: value, HasValue: true}
}

// submissionFor works out the options of one task.
func (p *Plan) submissionFor(task int, hasAnyStarted bool) (*Submission, error) {
	s, err := p.withUsersOptions(p.work.runs[task])
	if err != nil {
		return nil, err
	}
	given := slices.Concat(p.command.request.Given, s.flags)
	if !p.command.request.IsHeterogeneous { // it is not known which component has lacked anything
		p.addMore(s, p.work.runs[task], given)
	}
	if given.Value("dependency") == "" || p.own.Slurm.Flags().Has("dependency") {
		return s, nil
	}
	dependency, err := p.ownDependency(job.ParseDependency(given.Value("dependency")), task, hasAnyStarted)
	s.flags = append(s.flags, flag("dependency", dependency.String()))
	return s, err
}

// withUsersOptions puts those of this rerun over those of the task's last.
func (p *Plan) withUsersOptions(runs []run) (*Submission, error) {
	last, err := xflag.Split(p.command.scanner, runs[len(runs)-1].options)
	own := p.own.Slurm.Flags().Beneath(options.Flags{{Name: "array"}}) // that has chosen the tasks
	s := &Submission{
		settings: slices.Concat(last.Words(), p.own.Words()),
		flags:    slices.Concat(last.Slurm.Flags().Beneath(own), own),
	}
	forOnce := options.Flags{{Name: "dependency"}, {Name: "hold"}, {Name: "begin"}}
	s.lasting = slices.Concat(s.settings, s.flags.Beneath(forOnce).Words())
	return s, err
}

func (p *Plan) addMore(s *Submission, runs []run, given options.Flags) {
	own := p.own.Slurm.Flags()
	if r, lacked := lastLack(runs, why.Memory); lacked && !own.Covers("mem") {
		s.take(why.Memory, moreMemory(r.Had, given, p.ceiling(seatOf(r, given)).Memory))
	}
	if r, lacked := lastLack(runs, why.Time); lacked && !own.Covers("time") {
		s.take(why.Time, moreTime(r.Had, given, p.ceiling(seatOf(r, given)).Time))
	}
}

func (p *Plan) ceiling(seat slurm.Seat) slurm.Ceiling {
	if _, known := p.ceilings[seat]; !known {
		p.ceilings[seat] = p.request.Sources.Client.Ceiling(seat)
	}
	return p.ceilings[seat]
}

func (s *Submission) take(resource why.Resource, r raise) {
	if r.flag.Name != "" {
		s.flags = append(s.flags.Beneath(options.Flags{r.flag}), r.flag)
	}
	if r.atCeiling {
		s.AtLimit = append(s.AtLimit, resource)
	} else if r.flag.Name != "" {
		s.More = append(s.More, resource)
	}
}

// spell sets Command. A throttle holds for the work as a whole, so under one it waits for the earlier jobs.
func (s *Submission) spell(p *Plan, earlier []string) {
	flags := slices.Clone(s.flags)
	if p.work.isArray() {
		s.Tasks = s.tasks.String()
		array := s.Tasks
		if p.array.Throttle > 0 {
			array += "%" + strconv.Itoa(p.array.Throttle)
		}
		flags = slices.Insert(flags, 0, flag("array", array))
	}
	dependency := job.ParseDependency(flags.Value("dependency"))
	if p.array.Throttle > 0 && len(earlier) > 0 && !dependency.IsAny && !p.own.Slurm.Flags().Has("dependency") {
		for _, id := range earlier {
			dependency.Conditions = append(dependency.Conditions, job.Condition{Type: job.AfterAny, Job: id})
		}
		waits := options.Flags{flag("dependency", dependency.String())}
		flags = append(flags.Beneath(waits), waits...)
	}
	s.Command = slices.Insert(p.command.words(s.settings, flags), 0, "xbatch")
}
