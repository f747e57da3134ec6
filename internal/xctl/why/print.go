package why

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"xbatch/internal/ui"
	"xbatch/internal/usage"
)

// Text spells the reports of job for a person: a timeline for one, and a summary by cause for several.
func Text(job string, reports []Report) string {
	if len(reports) == 1 {
		return one(reports[0])
	}
	var groups [][]Report
	for _, r := range reports {
		i := slices.IndexFunc(groups, func(g []Report) bool { return g[0].Verdict == r.Verdict })
		if i >= 0 {
			groups[i] = append(groups[i], r)
		} else {
			groups = append(groups, []Report{r})
		}
	}
	slices.SortStableFunc(groups, func(a, b []Report) int { return len(b) - len(a) })
	var out strings.Builder
	fmt.Fprintf(&out, "Job %s, by cause:\n", job)
	for _, group := range groups {
		fmt.Fprintf(&out, "\n  %s: %s\n", tasks(group), ui.OneLine(group[0].Summary))
		if group[0].Advice != "" {
			fmt.Fprintf(&out, "  What to do: %s\n", ui.OneLine(group[0].Advice))
		}
	}
	out.WriteString(arrayUsage(reports))
	fmt.Fprintf(&out, "\nFor the timeline of one: xctl why %s\n", reports[0].Job)
	return out.String()
}

// arrayUsage advises only where every task has shown what it needs.
func arrayUsage(reports []Report) string {
	var all []usage.Usage
	for _, r := range reports {
		if r.Usage != nil {
			all = append(all, *r.Usage)
		}
	}
	if all == nil {
		return ""
	}
	most := usage.Most(all)
	text := "\nIts largest tasks used " + most.String() + ".\n"
	if slices.ContainsFunc(reports, func(r Report) bool {
		return r.Request == "" && r.Verdict != finishedWell || len(r.Attempts) > 1
	}) {
		return text
	}
	return text + "Next time ask for " + ui.OneLine(most.Request()) + "\n"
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
		out.WriteString("\nIt used " + r.Usage.String() + ".\n")
	}
	if r.Request != "" {
		out.WriteString("Next time ask for " + ui.OneLine(r.Request) + "\n")
	}
	if r.Log != "" {
		out.WriteString("\nIts log: " + ui.OneLine(r.Log) + "\n")
	}
	if r.Advice != "" {
		out.WriteString("\nWhat to do: " + ui.OneLine(r.Advice) + "\n")
	}
	return out.String()
}

// tasks names a group as --array would take it.
func tasks(group []Report) string {
	var parts []string
	first, last := -2, -2
	for _, r := range group {
		task := r.Job[strings.IndexByte(r.Job, '_')+1:]
		n, err := strconv.Atoi(task)
		switch {
		case err != nil: // a range that is still pending
			parts, last = append(parts, task), -2
		case n == last+1:
			parts[len(parts)-1], last = fmt.Sprintf("%d-%d", first, n), n
		default:
			parts, first, last = append(parts, task), n, n
		}
	}
	if len(group) == 1 && last >= 0 {
		return "task " + parts[0]
	}
	return "tasks " + strings.Join(parts, ",")
}
