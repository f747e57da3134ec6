package why

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Text spells the reports of job for a person: a timeline for one, and a summary by cause for several.
func Text(job string, reports []Report) string {
	if len(reports) == 1 {
		return one(reports[0])
	}
	var groups [][]Report
	for _, r := range reports {
		if i := slices.IndexFunc(groups, func(g []Report) bool { return g[0].Cause == r.Cause && g[0].Summary == r.Summary }); i >= 0 {
			groups[i] = append(groups[i], r)
		} else {
			groups = append(groups, []Report{r})
		}
	}
	slices.SortStableFunc(groups, func(a, b []Report) int { return len(b) - len(a) })
	var out strings.Builder
	fmt.Fprintf(&out, "Job %s, by cause:\n", job)
	for _, group := range groups {
		fmt.Fprintf(&out, "\n  %s: %s\n", tasks(group), group[0].Summary)
		if group[0].Advice != "" {
			fmt.Fprintf(&out, "  What to do: %s\n", group[0].Advice)
		}
	}
	fmt.Fprintf(&out, "\nFor the timeline of one: xctl why %s\n", reports[0].Job)
	return out.String()
}

func one(r Report) string {
	var out strings.Builder
	out.WriteString("Job " + r.Job)
	if r.Name != "" {
		out.WriteString(" (" + r.Name + ")")
	}
	out.WriteString(": " + r.Summary + "\n")
	for _, attempt := range r.Attempts {
		fmt.Fprintf(&out, "\n  Attempt %d\n", attempt.Number)
		for _, e := range attempt.Events {
			fmt.Fprintf(&out, "    %s  %s\n", e.Time.Local().Format(time.DateTime), e.Text)
		}
	}
	if r.Advice != "" {
		out.WriteString("\nWhat to do: " + r.Advice + "\n")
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
