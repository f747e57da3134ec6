package why

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"xbatch/internal/job"
	"xbatch/internal/record"
	"xbatch/internal/ui"
	"xbatch/internal/usage"
)

// An array's summary fits a screen of this size, with the next prompt.
const (
	screenRows    = 23
	screenColumns = 80
)

// group is the tasks that have ended alike.
type group struct {
	Report // the first one's
	tasks  job.Tasks
	// isFirstOfCause means that no larger group has its cause.
	isFirstOfCause bool
}

// likeness is what they have in common.
type likeness struct {
	cause, summary, advice, error, rerun string
}

func groupsOf(reports []Report) []*group {
	var groups []*group
	alike := map[likeness]*group{}
	for _, r := range reports {
		r.Summary = r.briefly()
		key := likeness{cause: r.Cause, summary: r.Summary, advice: r.Advice, rerun: r.Rerun}
		if r.Error != nil {
			key.error = r.Error.Kind()
		}
		if alike[key] == nil {
			alike[key] = &group{Report: r}
			groups = append(groups, alike[key])
		}
		alike[key].tasks = append(alike[key].tasks, r.Tasks()...)
	}
	slices.SortStableFunc(groups, func(a, b *group) int { return len(b.tasks) - len(a.tasks) })
	seen := map[string]bool{}
	for _, g := range groups {
		slices.Sort(g.tasks)
		g.isFirstOfCause, seen[g.Cause] = !seen[g.Cause], true
		if g.Cause == "pending" && seen[g.Advice] { // they wait for different things, and have one way out
			g.Advice = ""
		}
		seen[g.Advice] = true
	}
	return groups
}

// briefly is the summary of one task among many.
func (r Report) briefly() string {
	text := cmp.Or(r.gist, r.Summary)
	if r.Outcome == Finished && len(r.earlier) > 0 {
		text += ", after an attempt that ended because " + r.earlier[len(r.earlier)-1].Phrase()
	}
	if r.Rerun != "" {
		text += "; it was submitted again as job " + r.Rerun
	}
	return text
}

func (g *group) heading() string {
	if len(g.tasks) == 0 { // Slurm forgets the indices of those that are cancelled in the queue
		return "  other tasks: " + ui.OneLine(g.Summary)
	}
	name := g.tasks.Phrase()
	if _, throttle, isThrottled := strings.Cut(g.Job, "%"); isThrottled && g.Outcome == Live {
		name += "%" + throttle
	}
	return "  " + name + ": " + ui.OneLine(g.Summary)
}

func (g *group) details() (lines []string) {
	for _, line := range g.quoted() {
		lines = append(lines, "  "+line)
	}
	if g.Advice != "" {
		lines = append(lines, "    What to do: "+ui.OneLine(g.Advice))
	}
	return lines
}

func array(j Job) string {
	groups := groupsOf(j.Reports)
	top := []string{"Job " + j.ID + ", by cause:"}
	bottom := slices.Concat([]string{""}, usageLines(j.Reports), nextLines(groups))
	lines := slices.Concat(top, fit(groups, screenRows-rows(top)-rows(bottom), j.ID), bottom)
	return strings.Join(lines, "\n") + "\n"
}

// fit spells the groups in that many rows. Every cause comes first, with its details, and then the largest groups.
func fit(groups []*group, room int, id string) (lines []string) {
	shown := map[*group][]string{}
	add := func(g *group, more ...string) {
		if rows(more) <= room {
			shown[g], room = append(shown[g], more...), room-rows(more)
		}
	}
	var needed int
	for _, g := range groups {
		needed += rows(append(g.details(), g.heading()))
	}
	if needed > room {
		room-- // for the line about the rest
	}
	for _, g := range groups {
		if g.isFirstOfCause {
			add(g, g.heading())
		}
	}
	// The job's own errors are what nothing else tells.
	byError := slices.Clone(groups)
	slices.SortStableFunc(byError, func(a, b *group) int { return min(len(b.quoted()), 1) - min(len(a.quoted()), 1) })
	for _, g := range byError {
		if shown[g] != nil {
			add(g, g.details()...)
		}
	}
	var rest, restTasks int
	for _, g := range groups {
		if shown[g] == nil {
			add(g, append([]string{g.heading()}, g.details()...)...)
		}
		if shown[g] == nil {
			rest, restTasks = rest+1, restTasks+len(g.tasks)
		}
		lines = append(lines, shown[g]...)
	}
	if rest > 0 {
		const format = "  and %s in %s: see xctl why --json %s"
		lines = append(lines, fmt.Sprintf(format, ui.Count(restTasks, "task"), ui.Count(rest, "more group"), id))
	}
	return lines
}

func rows(lines []string) (count int) {
	for _, line := range lines {
		count += max(utf8.RuneCountInString(line)-1, 0)/screenColumns + 1
	}
	return count
}

// usageLines advises only once most tasks have finished, and none is left to show that it needs more.
func usageLines(reports []Report) (lines []string) {
	needs, isWhole := needsOf(reports)
	if figures := needs.String(); figures != "" && isWhole {
		lines = append(lines, "Its "+ui.Count(len(needs.Finished), "finished task")+" used "+figures+".")
	}
	request := needs.Advice()
	isLive := func(r Report) bool { return r.Outcome == Live || r.Outcome == Halted || r.Outcome == Stuck }
	var count int
	for _, r := range reports {
		count += len(r.Tasks())
	}
	if request == "" || !isWhole || 2*len(needs.Finished) <= count || slices.ContainsFunc(reports, isLive) {
		return lines
	}
	advice := "Next time ask for " + ui.OneLine(request)
	if !needs.KnowsMemory() {
		advice += " (--x-summary measures the memory too)"
	}
	return append(lines, advice)
}

// needsOf reports false if a task has finished whose usage is not known.
func needsOf(reports []Report) (needs usage.Array, isWhole bool) {
	isWhole = true
	for _, r := range reports {
		switch {
		case r.Outcome == Finished && r.Usage != nil:
			needs.Finished = append(needs.Finished, *r.Usage)
			resumes := func(cause record.Cause) bool { return cause != record.Memory }
			needs.HasResumed = needs.HasResumed || slices.ContainsFunc(r.earlier, resumes)
		case r.Outcome == Finished || r.Outcome == Presumed:
			isWhole = false
		case r.Lacks == Memory && r.Had.LimitMB > 0:
			needs.LackedMemory = append(needs.LackedMemory, r.Had.LimitMB)
		case r.Lacks == Time:
			needs.LackedTime = append(needs.LackedTime, max(r.Had.LimitSeconds, r.Had.Seconds))
		}
	}
	return needs, isWhole
}

// nextLines ends with one command. What has failed comes before what still waits or runs.
func nextLines(groups []*group) []string {
	byNeed := slices.Clone(groups)
	slices.SortStableFunc(byNeed, func(a, b *group) int { return a.urgency() - b.urgency() })
	first := byNeed[0]
	id, _ := job.SplitAddress(first.Job)
	timeline := "xctl why " + first.tasks[:min(len(first.tasks), 1)].Address(id)
	if first.Next == "" {
		return []string{"For the timeline of one: " + timeline}
	}
	next := first.Next
	for _, g := range byNeed[1:] { // a rerun may have had several jobs
		if first.Rerun != "" && g.Rerun != "" && !slices.Contains(strings.Fields(next), g.Rerun) {
			next += " " + g.Rerun
		}
	}
	return []string{"For the timeline of one: " + timeline, "Next: " + ui.OneLine(next)}
}

func (g *group) urgency() int {
	order := []bool{
		g.rerunWith != "" && g.Rerun == "",
		g.Outcome == Unfinished && g.Rerun == "",
		g.Outcome != Live && g.Next != "",
		g.Cause == "pending" && g.Next != "",
		g.Outcome != Finished,
		true,
	}
	return slices.Index(order, true)
}
