// Package why explains a job from our record and from what Slurm knows of it.
package why

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"xbatch/internal/record"
	"xbatch/internal/settings"
	"xbatch/internal/slurm"
)

// Facts is what Slurm knows of a job or an array task.
type Facts struct {
	Job      string
	Name     string
	State    string
	Reason   string
	Status   int
	Signal   int
	Restarts int
	Start    time.Time
	End      time.Time
	Limit    string
	// Unplaced means that it has no nodes. Slurm gives a start time even to a job cancelled so.
	Unplaced bool
	// Preempted means that a grace time began.
	Preempted bool
	// Memory is the request, and MemoryOption the option that makes it. The accounts know no
	// option, only the total of all nodes.
	Memory       settings.Megabytes
	MemoryOption string
}

// Report explains one job or array task. Its JSON form is stable.
type Report struct {
	Job      string    `json:"job"`
	Name     string    `json:"name,omitempty"`
	State    string    `json:"state,omitempty"` // Slurm's, if it still knows the job
	Cause    string    `json:"cause"`
	Summary  string    `json:"summary"`
	Advice   string    `json:"advice,omitempty"`
	Attempts []Attempt `json:"attempts"`
}

// Attempt is one run of a job.
type Attempt struct {
	Number int     `json:"number"`
	Events []Entry `json:"events"`
}

// Entry is one line of a timeline.
type Entry struct {
	Time time.Time `json:"time"`
	Kind string    `json:"kind"`
	Text string    `json:"text"`
}

// Explain joins the two sources. Either may be empty.
func Explain(job string, facts Facts, events []record.Event) Report {
	// Ids come round again, and a healthy job writes nothing over an older job's record.
	if n := len(events); n > 0 && facts.Restarts == 0 && facts.State != "" && events[n-1].Time.Before(facts.Start.Add(-time.Minute)) {
		events = nil
	}
	last := facts.Restarts + 1
	if n := len(events); n > 0 && (events[n-1].Attempt > last || facts.State == "PENDING") {
		last = events[n-1].Attempt
	}
	r := Report{Job: job, Name: facts.Name, State: facts.State, Attempts: timeline(facts, events, last)}
	latest := slices.DeleteFunc(slices.Clone(events), func(e record.Event) bool { return e.Attempt != last })
	r.Cause, r.Summary, r.Advice = judge(facts, latest)
	return r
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
	ran := !facts.Start.IsZero() && facts.State != "PENDING" && !facts.Unplaced
	opened := slices.ContainsFunc(events, func(e record.Event) bool { return e.Attempt == last && e.Kind == record.Started })
	for i := 0; i <= len(events); i++ {
		if ran && !opened && (i == len(events) || events[i].Attempt == last) {
			opened = true
			add(last, Entry{facts.Start, "start", "started"})
		}
		if i < len(events) {
			add(events[i].Attempt, Entry{events[i].Time, string(events[i].Kind), events[i].Text})
		}
	}
	if ran && slurm.Ended(facts.State) {
		add(last, Entry{facts.End, "end", "ended " + facts.State})
	}
	return attempts
}

func find(events []record.Event, kind record.Kind) (record.Event, bool) {
	for _, e := range slices.Backward(events) {
		if e.Kind == kind && (kind != record.OutOfMemory || e.Cause != "") {
			return e, true
		}
	}
	return record.Event{}, false
}

// judge names the cause of the last attempt's end.
func judge(f Facts, events []record.Event) (cause, summary, advice string) {
	oom, ranOut := find(events, record.OutOfMemory)
	gaveUp, gave := find(events, record.GaveUp)
	stop, _ := find(events, record.Stopped)
	requeue, requeued := find(events, record.Requeued)
	_, yielded := find(events, record.Yielded)
	_, preempted := find(events, record.Preempted)
	saved, wasSaved := find(events, record.Checkpointed)
	state := f.State
	if state == "" { // the record is all that we have
		state = map[record.Cause]string{record.Timeout: "TIMEOUT", record.Preemption: "PREEMPTED", record.Cancel: "CANCELLED"}[stop.Cause]
	}
	switch {
	case state == "PENDING":
		return "pending", "it is waiting in the queue (" + cmp.Or(f.Reason, "no reason given") + ")", ""
	case state != "" && !slurm.Ended(state):
		return "running", "it has not ended yet", ""
	case ranOut || state == "OUT_OF_MEMORY":
		return outOfMemory(f, oom, gaveUp)
	case state == "COMPLETED":
		return "completed", "it finished with status 0", ""
	case state == "CANCELLED":
		return "cancel", "it was cancelled, by you or an administrator", ""
	case gaveUp.Bound == record.MaxRestarts:
		return "max-restarts", "it was not finished when it had used up its restarts", "submit it again, with a longer --time or a higher --x-max-restarts"
	case gave:
		return "not-requeued", gaveUp.Text, "submit it again to resume"
	case state == "TIMEOUT":
		return timedOut(f, events)
	case yielded:
		return "preempt", "it was preempted, and saved its work", "submit it again to resume"
	case state == "PREEMPTED" || state == "FAILED" && (preempted || f.Preempted): // a step died of the grace's TERM
		return "preempt", "it was preempted", "run on through the grace time with --x-on-preempt=continue, or have a program that catches USR1 save with --x-on-preempt=checkpoint"
	case state == "NODE_FAIL" || state == "BOOT_FAIL":
		return "node-failure", "one of its nodes failed", "submit it again; with --requeue Slurm does that by itself"
	case state == "DEADLINE":
		return "deadline", "it could not finish before its --deadline", "give it a later --deadline or a shorter --time"
	case wasSaved && saved.Cause == record.Timeout && !requeued && (f.Status == 85 || state == ""):
		return "timeout", "it saved its work near its time limit, and is not finished", "submit it again to resume, or have that done with --x-on-timeout=requeue"
	case state == "" && requeued:
		return "requeued", "it was requeued because " + requeue.Cause.Phrase() + ", and Slurm no longer knows how it ended", ""
	case state == "":
		return "unknown", "nothing in its record ended it, and Slurm no longer knows the job", ""
	case f.Signal != 0:
		return "signal", fmt.Sprintf("its script was killed by signal %d", f.Signal), "look at the end of its log; a missing log directory also ends a job this way"
	}
	return "failed", fmt.Sprintf("its script failed with status %d", f.Status), "look at the end of its log"
}

func outOfMemory(f Facts, oom, gaveUp record.Event) (cause, summary, advice string) {
	switch {
	case oom.Advice != "":
		advice = "ask for more, as with " + oom.Advice
	case f.Memory == 0:
		advice = "ask for more, as with --mem"
	case f.MemoryOption == "":
		advice = fmt.Sprintf("ask for more than the %s that it had in all", f.Memory)
	default:
		advice = fmt.Sprintf("ask for more, as with %s=%s", f.MemoryOption, 2*f.Memory)
	}
	if gaveUp.Bound == record.MaxMem {
		advice += ", or raise --x-max-mem"
	}
	return "oom", "it ran out of memory", advice
}

func timedOut(f Facts, events []record.Event) (cause, summary, advice string) {
	summary = strings.TrimSuffix("it reached its time limit of "+f.Limit, " of ")
	if _, nobody := find(events, record.Unsaved); nobody {
		return "timeout", summary + ", and no program could be asked to save", "ask for a longer --time, or name the program with --x-checkpoint-process"
	}
	if _, warned := find(events, record.Warned); warned {
		return "timeout", summary + " before its programs had saved and ended", "give them longer with --x-warn-before"
	}
	return "timeout", summary, "ask for a longer --time, or save and go on with --x-on-timeout=requeue"
}
