// Package why explains a job from our record and from what Slurm knows of it.
package why

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"xbatch/internal/job"
	"xbatch/internal/record"
	"xbatch/internal/record/news"
	"xbatch/internal/usage"
	"xbatch/internal/xctl/excerpt"
)

// Report explains one job or array task. Its JSON form is stable.
type Report struct {
	Job   string `json:"job"`
	Name  string `json:"name,omitempty"`
	State string `json:"state,omitempty"` // Slurm's, if it still knows the job
	Verdict
	// Node is where it ran or, if that is known, where it went wrong.
	Node  string       `json:"node,omitempty"`
	Log   string       `json:"log,omitempty"`
	Usage *usage.Usage `json:"usage,omitempty"`
	// Request is the options for the next such job, if this one has shown what it needs.
	Request string `json:"request,omitempty"`
	// Error is the lines of its log that explain a failure.
	Error *excerpt.Excerpt `json:"error,omitempty"`
	// Rerun is the job as which xctl rerun has submitted it again.
	Rerun    string    `json:"rerun,omitempty"`
	Attempts []Attempt `json:"attempts"`

	// Facts and Events are what it was made from, and Had is what its last attempt has had.
	Facts  Facts          `json:"-"`
	Events []record.Event `json:"-"`
	Had    usage.Usage    `json:"-"`
	// earlier are the causes of the attempts before the last.
	earlier []record.Cause
}

// Tasks are those that the report is of, or none for a job that is no array.
func (r Report) Tasks() job.Tasks {
	_, tasks := job.SplitAddress(r.Job)
	return tasks
}

// Attempt is one run of a job.
type Attempt struct {
	Number int     `json:"number"`
	Events []Entry `json:"events"`
}

// Entry is one line of a timeline.
type Entry struct {
	Time    time.Time `json:"time"`
	Kind    string    `json:"kind"`
	Text    string    `json:"text"`
	Details []string  `json:"details,omitempty"`
	// Task is where it happened, if that was in a step.
	Task *record.Task `json:"task,omitempty"`

	// sentence is Text with the Task.
	sentence string
	// isQuoted means that the batch guard has repeated it, to add what came of it.
	isQuoted bool
}

// Explain joins the two sources. Either may be empty.
func Explain(id string, facts Facts, events []record.Event) Report {
	if facts.Restarts == 0 && facts.State != "" && isBefore(events, facts.Start) {
		events = nil
	}
	last := facts.Restarts + 1
	for _, e := range events {
		if e.Kind == record.Restarted { // Slurm knows nothing of those
			last++
		}
	}
	r := Report{Job: id, Name: facts.Name, State: facts.State, Log: facts.Log, Facts: facts, Events: events}
	if facts.State == "COMPLETING" && awaitsAttempt(events, last) { // as it does until a dead node is set down
		facts.State = "PENDING"
	}
	// A job that was cancelled in the queue has not had the attempt that Slurm counts.
	isUncounted := facts.State == "PENDING" || facts.State == "CANCELLED" && slices.ContainsFunc(events, cancelsRequeue)
	if len(events) > 0 && (events[len(events)-1].Attempt > last || isUncounted) {
		last = events[len(events)-1].Attempt
	}
	r.Attempts = timeline(facts, events, last)
	latest := slices.DeleteFunc(slices.Clone(events), func(e record.Event) bool { return e.Attempt != last })
	a := attempt{facts, withoutRepeatedSteps(latest)}
	r.Verdict, r.Node = a.verdict(), cmp.Or(a.suspect(), facts.Nodes)
	// A job that was restarted has done only a part of its work in its last attempt.
	r.Usage, r.Had, r.earlier = a.usage(r.Lacks), a.had(), earlierCauses(events, last)
	if r.Usage != nil && r.Verdict == finishedWell && last == 1 {
		r.Request = r.Usage.Request()
	}
	if r.readsLog {
		r.Error = facts.Logs.excerpt
	}
	if r.Error != nil {
		r.Log = r.Error.Log
	}
	return r
}

// clockSlack is how far the clocks of a cluster's machines may be apart.
const clockSlack = time.Minute

// isBefore reports whether a record is that of an older job. Ids come round again, and a healthy job writes
// nothing over it.
func isBefore(events []record.Event, t time.Time) bool {
	return len(events) > 0 && events[len(events)-1].Time.Before(t.Add(-clockSlack))
}

func earlierCauses(events []record.Event, last int) []record.Cause {
	var causes []record.Cause
	for _, e := range events {
		if e.Kind == record.Started {
			causes = append(causes, e.Cause)
		}
	}
	if len(causes) < last-1 {
		causes = slices.Insert(causes, 0, record.Unknown)
	}
	return causes
}

// withoutRepeatedSteps leaves out the failures of steps that were run again.
func withoutRepeatedSteps(events []record.Event) []record.Event {
	repeated := map[string]bool{}
	for _, e := range events {
		if e.Kind == record.StepRepeated && e.Command != "" {
			repeated[e.Command] = true
		}
	}
	return slices.DeleteFunc(events, func(e record.Event) bool { return repeated[e.Try()] })
}

// awaitsAttempt reports whether the guard has requeued the job for that one, which has yet to begin.
func awaitsAttempt(events []record.Event, number int) bool {
	isRequeue := func(e record.Event) bool { return e.Kind == record.Requeued && e.Attempt == number-1 }
	return slices.ContainsFunc(events, isRequeue) && events[len(events)-1].Attempt < number
}

func cancelsRequeue(e record.Event) bool {
	return e.Kind == record.Finished && e.Cause == record.ManualStop
}

func timeline(facts Facts, events []record.Event, last int) []Attempt {
	attempts := []Attempt{}
	add := func(number int, entry Entry) {
		if len(attempts) == 0 || attempts[len(attempts)-1].Number != number {
			attempts = append(attempts, Attempt{Number: number})
		}
		a := &attempts[len(attempts)-1]
		a.Events = append(a.Events, entry)
	}
	ran := !facts.Start.IsZero() && facts.State != "PENDING" && facts.Nodes != ""
	first := firstInAllocation(events, last)
	isStart := func(e record.Event) bool { return e.Attempt == first && e.Kind == record.Started }
	opened, quoted := slices.ContainsFunc(events, isStart), quotedFailures(events)
	for i := 0; i <= len(events); i++ {
		if ran && !opened && (i == len(events) || events[i].Attempt == first) {
			opened = true
			add(first, entryOf(record.Event{Time: facts.Start, Kind: record.Started, Text: "started"}))
		}
		if i < len(events) && events[i].Text != "" && events[i].Kind != record.Ended {
			entry := entryOf(events[i])
			entry.isQuoted = quoted[i]
			add(events[i].Attempt, entry)
		}
	}
	if ran && job.Ended(facts.State) {
		add(last, entryOf(record.Event{Time: facts.End, Kind: record.Ended, Text: "ended " + facts.State}))
	}
	return attempts
}

// firstInAllocation finds the attempt that Slurm has started, and that others up to last have followed in place.
func firstInAllocation(events []record.Event, last int) int {
	for _, e := range slices.Backward(events) {
		if e.Kind == record.Restarted && e.Attempt == last-1 {
			last--
		}
	}
	return last
}

func entryOf(e record.Event) Entry {
	entry := Entry{Time: e.Time, Kind: string(e.Kind), Text: e.Text, Details: e.Details, Task: e.Task}
	entry.sentence = news.Sentence(e)
	return entry
}

// quotedFailures finds the tasks for whose failure an attempt was stopped. That is the first to have called for it.
func quotedFailures(events []record.Event) map[int]bool {
	quoted, first := map[int]bool{}, map[int]int{}
	for i, e := range events {
		culprit, hasCulprit := first[e.Attempt]
		switch {
		case e.Kind == record.TaskFailed && e.Cause != "" && e.Task != nil && !hasCulprit:
			first[e.Attempt] = i
		case e.Kind == record.Failed && hasCulprit:
			quoted[culprit] = strings.HasPrefix(e.Text, news.Sentence(events[culprit])+"; ")
		}
	}
	return quoted
}

// blameNodes finds the nodes on which an array's tasks keep failing while they finish on others.
func blameNodes(reports []Report) {
	const enough = 3
	faults := []string{"failed", "signal", "failure", "stall"}
	fails := func(r Report) bool { return slices.Contains(faults, r.Cause) }
	failed, finished := map[string]int{}, map[string]int{}
	for _, r := range reports {
		if fails(r) {
			failed[r.Node]++
		} else if r.Cause == "completed" {
			finished[r.Node]++
		}
	}
	var bad []string
	for node, count := range failed {
		if node != "" && count >= enough && finished[node] == 0 && len(finished) > 0 {
			bad = append(bad, node)
		}
	}
	slices.Sort(bad)
	for i, r := range reports {
		if fails(r) && slices.Contains(bad, r.Node) {
			const advice = "%d tasks have failed, all on %s, where none has finished: " +
				"submit them again with --exclude=%s, and tell your administrator"
			reports[i].Advice = fmt.Sprintf(advice, failed[r.Node], r.Node, strings.Join(bad, ","))
			reports[i].rerunWith = "--exclude=" + strings.Join(bad, ",")
		}
	}
}
