package rerun

import (
	"fmt"
	"strings"

	"xbatch/internal/job"
	"xbatch/internal/shell"
	"xbatch/internal/ui"
	"xbatch/internal/xctl/why"
)

// maxFileLines is how many lines tell of unfinished files.
const maxFileLines = 10

// Intent says what will be submitted.
func (p *Plan) Intent() string {
	var out strings.Builder
	switch {
	case len(p.Submissions) == 0:
		fmt.Fprintf(&out, "Job %s has nothing to run again.\n", p.Job)
	case p.work.isArray():
		done := len(p.work.with(why.Finished, why.Doubtful, why.Presumed))
		fmt.Fprintf(&out, "Job %s has finished %d of %s.\n", p.Job, done, ui.Count(len(p.work.runs), "task"))
	default:
		fmt.Fprintf(&out, "Job %s has not finished.\n", p.Job)
	}
	for _, note := range p.Notes {
		out.WriteString(note + "\n")
	}
	if p.ScriptChanged {
		fmt.Fprintf(&out, "Since it was submitted, %s has changed. It is used as it is now.\n", p.command.name())
	}
	if len(p.Submissions) > 0 {
		fmt.Fprintf(&out, "From %s, with this shell's variables:\n", ui.OneLine(p.Dir))
	}
	for _, s := range p.Submissions {
		fmt.Fprintf(&out, "\n  %s%s:\n    %s\n", phrase(s.tasks), s.changes(), ui.OneLine(shell.Join(s.Command)))
	}
	if len(p.Submissions) > 0 {
		out.WriteString("\n")
	}
	return out.String()
}

func (s *Submission) changes() (text string) {
	for _, resource := range s.More {
		text += ", with more " + string(resource)
	}
	for _, resource := range s.AtLimit {
		text += ", with no more " + string(resource) + ", since that is the most that Slurm allows there"
	}
	return text
}

// Result says what has come of the plan, or would.
func (p *Plan) Result() string {
	var out strings.Builder
	say := func(address, done, planned, rest string) {
		if p.DryRun {
			done = planned
		}
		out.WriteString(named(address) + " " + done + ui.OneLine(rest) + ".\n")
	}
	for _, s := range p.Submissions {
		if s.Job != "" {
			out.WriteString("Submitted batch job " + s.Job + "\n")
		}
	}
	for _, address := range p.Cancelled {
		say(address, "is cancelled", "would be cancelled", ", since it was held with the old script")
	}
	for _, address := range p.Released {
		say(address, "is released", "would be released", ", since Slurm had held it")
	}
	for _, d := range p.Dependants {
		switch {
		case d.Obstacle != "":
			say(d.Job, "waits", "would wait", " as before, since "+d.Obstacle)
		case d.Dependency == "":
			say(d.Job, "can start", "could start", ", since all that it needs has finished")
		default:
			say(d.Job, "now waits", "would wait", " for "+d.Dependency)
		}
	}
	for _, line := range p.files[:min(len(p.files), maxFileLines)] {
		out.WriteString(ui.OneLine(strings.ToUpper(line[:1])+line[1:]) + "\n")
	}
	if len(p.files) > maxFileLines {
		out.WriteString("The logs of the other tasks name more such files.\n")
	}
	if p.DryRun {
		out.WriteString("This is a dry run, so nothing was changed.\n")
	}
	return out.String()
}

func named(address string) string {
	id, tasks := job.SplitAddress(address)
	if tasks == nil {
		return "Job " + id
	}
	return "Job " + id + " (" + tasks.Phrase() + ")"
}
