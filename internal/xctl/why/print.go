package why

import (
	"fmt"
	"strings"
	"time"

	"xbatch/internal/ui"
)

// Text spells a job for a person: a timeline for one report, and a summary by cause for several.
func Text(j Job) string {
	if len(j.Reports) == 1 {
		return one(j.Reports[0])
	}
	return array(j)
}

func one(r Report) string {
	var out strings.Builder
	out.WriteString("Job " + r.Job)
	if r.Name != "" {
		out.WriteString(" (" + ui.OneLine(r.Name) + ")")
	}
	out.WriteString(": " + ui.OneLine(r.Summary) + "\n")
	for _, attempt := range r.Attempts {
		fmt.Fprintf(&out, "\n  Attempt %d\n", attempt.Number)
		for _, e := range attempt.Events {
			if e.isQuoted {
				continue
			}
			fmt.Fprintf(&out, "    %s  %s\n", e.Time.Local().Format(time.DateTime), ui.OneLine(e.sentence))
			for _, line := range e.Details {
				fmt.Fprintf(&out, "      %s\n", ui.OneLine(line))
			}
		}
	}
	if r.Usage != nil {
		who := "It"
		if len(r.earlier) > 0 {
			who = "Its last attempt"
		}
		out.WriteString("\n" + who + " used " + r.Usage.String() + ".\n")
	}
	if r.Request != "" {
		out.WriteString("Next time ask for " + ui.OneLine(r.Request) + "\n")
	}
	if r.Log != "" {
		out.WriteString("\nIts log: " + ui.OneLine(r.Log) + "\n")
	}
	for _, line := range r.quoted() {
		out.WriteString(line + "\n")
	}
	if r.Rerun != "" {
		out.WriteString("\nIt was submitted again as job " + r.Rerun + ".\n")
	}
	if r.Advice != "" {
		out.WriteString("\nWhat to do: " + ui.OneLine(r.Advice) + "\n")
	}
	if r.Next != "" {
		out.WriteString("\nNext: " + ui.OneLine(r.Next) + "\n")
	}
	return out.String()
}

// quoted marks the lines from the log, so that none can pass for one of ours.
func (r Report) quoted() (lines []string) {
	if r.Error == nil {
		return nil
	}
	for _, line := range r.Error.Lines {
		lines = append(lines, "  | "+line)
	}
	return lines
}
