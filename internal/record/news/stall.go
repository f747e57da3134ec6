//revive:disable:exported Each Event is the method of News.

package news

import (
	"time"

	"xbatch/internal/record"
	"xbatch/internal/settings"
	"xbatch/internal/survey"
)

// What the stall watch finds.
type (
	// Stall is a proven silence. Files are the progress-files, of which none may have matched.
	Stall struct {
		Silence       time.Duration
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
)

func (n Stall) Event() record.Event {
	e := line(record.Stalled, "", "no sign of life")
	e.Silence, e.Suspects, e.Details = int(n.Silence/time.Second), n.Suspects, n.Found.Report(n.Stacks)
	switch {
	case n.NoneMatch:
		e.Text = "no file has matched progress-files (" + survey.List(n.Files) + ")"
		e.Advice = "if it was at work, check that progress-files names what it writes, " +
			"from the directory in which the job starts"
	case len(n.Files) > 0:
		e.Text = "no change to progress-files"
	}
	e.Text += " for " + settings.FormatDuration(n.Silence.Truncate(time.Second))
	e = n.Sequel.follow(e, record.Stall)
	if n.Given != "" {
		e.Text += ", given on-stall=" + string(n.Given)
	}
	return e
}

func (n WatchBlind) Event() record.Event {
	why := survey.List(n.Nodes) + " " + survey.NoGuard.Phrase()
	if n.Err != nil {
		why = "it cannot reach the job's nodes: " + n.Err.Error()
	}
	return note("the stall watch will notice nothing for as long as " + why)
}
