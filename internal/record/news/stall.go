//revive:disable:exported Each Event is the method of News.

package news

import (
	"cmp"
	"strings"
	"time"

	"xbatch/internal/record"
	"xbatch/internal/settings"
	"xbatch/internal/survey"
)

// What the stall watch finds.
type (
	// Stall is a proven silence. Files are the progress-files, of which none may have matched.
	Stall struct {
		Silence time.Duration
		// AtStart means that it is startup-timeout which has passed.
		AtStart       bool
		Pattern       string
		Files         []string
		NoneMatch     bool
		Found, Stacks survey.Survey
		Suspects      []string
		Sequel        Sequel
		// Given is an on-stall that the job would need as well, for WouldStop.
		Given settings.Reaction
	}
	// WatchBlind means that visits keep failing with Err, or that Nodes cannot run the guard.
	WatchBlind struct {
		Err   error
		Nodes []string
	}
	// LogUnread means that Err keeps progress-pattern from being tried on all of the log.
	LogUnread struct{ Err error }
)

func (n Stall) Event() record.Event {
	e := line(record.Stalled, "", n.lack())
	e.Silence, e.Suspects, e.Details = int(n.Silence/time.Second), n.Suspects, n.Found.Report(n.Stacks)
	e.Text += " for " + settings.FormatDuration(n.Silence.Truncate(time.Second))
	if n.AtStart {
		e.Text += " at its start"
	}
	e.Advice = n.advice()
	e = n.Sequel.follow(e, record.Stall)
	if n.Given != "" {
		e.Text += ", given on-stall=" + string(n.Given)
	}
	return e
}

// lack says what the job has not shown.
func (n Stall) lack() string {
	var lacks []string
	switch {
	case n.NoneMatch:
		lacks = append(lacks, "no file has matched progress-files ("+survey.List(n.Files)+")")
	case len(n.Files) > 0:
		lacks = append(lacks, "no change to progress-files")
	}
	if n.Pattern != "" {
		lacks = append(lacks, "no line has matched progress-pattern ("+n.Pattern+")")
	}
	return cmp.Or(strings.Join(lacks, " and "), "no sign of life")
}

func (n Stall) advice() string {
	switch {
	case n.NoneMatch:
		return "if it was at work, check that progress-files names what it writes, " +
			"from the directory in which the job starts"
	case n.Pattern != "":
		return "if it was at work, check that progress-pattern matches what it prints to the job's log, " +
			"and that it flushes its output"
	case n.AtStart:
		return "look at the report in its timeline; if the job was still starting, raise --x-startup-timeout"
	}
	return ""
}

func (n LogUnread) Event() record.Event {
	return note("the stall watch cannot try progress-pattern on the log, and will notice nothing for as long as " +
		n.Err.Error())
}

func (n WatchBlind) Event() record.Event {
	why := survey.List(n.Nodes) + " " + survey.NoGuard.Phrase()
	if n.Err != nil {
		why = "it cannot reach the job's nodes: " + n.Err.Error()
	}
	return note("the stall watch will notice nothing for as long as " + why)
}
