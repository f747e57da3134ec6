package why

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"xbatch/internal/job"
	"xbatch/internal/node/wire"
	"xbatch/internal/record"
	"xbatch/internal/settings"
	"xbatch/internal/slurm/options"
	"xbatch/internal/usage"
)

// Verdict is the cause of a job's end.
type Verdict struct {
	Cause   string `json:"cause"`
	Summary string `json:"summary"`
	Advice  string `json:"advice,omitempty"`
}

// attempt is all that is known of a job's last one.
type attempt struct {
	Facts
	events []record.Event
}

// last finds the last event of a kind.
func (a attempt) last(kind record.Kind) (record.Event, bool) {
	for _, e := range slices.Backward(a.events) {
		if e.Kind == kind {
			return e, true
		}
	}
	return record.Event{}, false
}

// stoppedBy finds the last event of a kind that has ended the attempt.
func (a attempt) stoppedBy(kind record.Kind) (record.Event, bool) {
	a.events = slices.DeleteFunc(slices.Clone(a.events), func(e record.Event) bool { return e.Cause == "" })
	return a.last(kind)
}

// failedTask describes the first task that has failed, or is "".
func (a attempt) failedTask() string {
	for _, e := range a.events {
		if e.Kind == record.TaskFailed && e.Task != nil {
			return fmt.Sprintf("rank %d of step %s ended with %s on %s", e.Task.Rank, e.Task.Step, e.Failure(), e.Task.Node)
		}
	}
	return ""
}

// suspect names the one node on which the attempt has gone wrong, or is "".
func (a attempt) suspect() string {
	for _, e := range a.events {
		if e.Cause != "" && len(e.Suspects) == 1 {
			return e.Suspects[0]
		}
		if e.Kind == record.TaskFailed && e.Task != nil && a.State != "COMPLETED" {
			return e.Task.Node
		}
	}
	return ""
}

func (a attempt) verdict() Verdict {
	if stop, _ := a.last(record.Stopped); a.State == "" { // the record is all that we have
		a.State = map[record.Cause]string{record.Timeout: "TIMEOUT", record.Preemption: "PREEMPTED", record.Cancel: "CANCELLED"}[stop.Cause]
		if end, ended := a.last(record.Ended); ended && end.Cause == "" && end.Status == 0 {
			a.State = "COMPLETED"
		}
	}
	for _, explain := range []func() Verdict{a.notEnded, a.outOfMemory, a.finished, a.cancelled, a.stopped, a.notRequeued, a.timedOut, a.preempted, a.saved} {
		if v := explain(); v.Cause != "" {
			return v
		}
	}
	return a.failed()
}

func (a attempt) notEnded() Verdict {
	switch {
	case a.State == "PENDING" && a.Reason == "DependencyNeverSatisfied":
		return Verdict{"pending", "it will never start" + a.dependency(), "cancel it, or release it with: scontrol update JobId=" + a.Job + " Dependency="}
	case a.State == "PENDING":
		return Verdict{"pending", "it is waiting in the queue (" + cmp.Or(a.Reason, "no reason given") + ")", ""}
	case a.State != "" && !job.Ended(a.State):
		return Verdict{"running", "it has not ended yet", ""}
	}
	return Verdict{}
}

func (a attempt) dependency() string {
	switch {
	case a.Awaited == "":
		return ", since a job that it waited for did not end as required"
	case a.AwaitedEnd == "":
		return ", since job " + a.Awaited + " did not end as required"
	}
	return ", since it waited for job " + a.Awaited + " (" + a.AwaitedEnd + ")"
}

func (a attempt) outOfMemory() Verdict {
	oom, stopped := a.stoppedBy(record.OutOfMemory)
	_, ownEnd := a.last(record.Stopped)
	if !stopped && a.State != "OUT_OF_MEMORY" && (!a.RanOut || a.State == "COMPLETED" || a.State == "TIMEOUT" || ownEnd && a.State != "FAILED") {
		return Verdict{}
	}
	v := Verdict{Cause: "oom", Summary: "it ran out of memory"}
	switch {
	case oom.Advice != "":
		v.Advice = "ask for more, as with " + oom.Advice
	case a.Memory == 0:
		v.Advice = "ask for more, as with --mem"
	case a.MemoryOption == "":
		v.Advice = fmt.Sprintf("ask for more than the %s that it had in all", a.Memory)
	default:
		v.Advice = fmt.Sprintf("ask for more, as with %s=%s", a.MemoryOption, 2*a.Memory)
	}
	if gaveUp, _ := a.last(record.GaveUp); gaveUp.Bound == record.MaxMem {
		v.Advice += ", or raise --x-max-mem"
	}
	return v
}

func (a attempt) finished() Verdict {
	switch task := a.failedTask(); {
	case a.State != "COMPLETED":
		return Verdict{}
	case task != "":
		return Verdict{"completed", "it finished with status 0, but " + task, a.hiddenFailureAdvice()}
	case a.RanOut:
		return Verdict{"completed", "it finished with status 0, but one of its steps ran out of memory", "check its results, and ask for more memory"}
	}
	return finishedWell
}

func (a attempt) hiddenFailureAdvice() string {
	if failure, _ := a.last(record.TaskFailed); failure.Would != "" {
		return "check its results; the guard only observed, and with --x-guard=on such a task stops the job"
	}
	return "check its results; to have such a task stop the job, give it --x-on-failure=abort"
}

var finishedWell = Verdict{Cause: "completed", Summary: "it finished with status 0"}

// usage prefers the guard's own figures to those of the accounts.
func (a attempt) usage() *usage.Usage {
	if end, _ := a.last(record.Ended); end.Usage != nil {
		return end.Usage
	}
	u := a.Used
	u.Seconds, u.LimitSeconds = int(a.End.Sub(a.Start)/time.Second), int(options.TimeLimit(a.Limit)/time.Second)
	if time.Duration(u.LimitSeconds)*time.Second >= job.NoLimit {
		u.LimitSeconds = 0
	}
	if !job.Ended(a.State) || a.Nodes == "" || a.Start.IsZero() || u.Seconds <= 0 {
		return nil
	}
	if u.RequestMB = int(a.Memory); a.MemoryOption == "" {
		u.RequestMB = 0
	}
	u.Option = a.MemoryOption
	return &u
}

func (a attempt) cancelled() Verdict {
	switch {
	case slices.ContainsFunc(a.events, cancelsRequeue):
		return stoppedByOrder
	case a.State != "CANCELLED":
		return Verdict{}
	case a.Nodes == "" && (a.Awaited != "" || a.Reason == "DependencyNeverSatisfied"):
		return Verdict{"cancel", "it was cancelled" + a.dependency(), "mend that job, and submit both again"}
	}
	return Verdict{"cancel", "it was cancelled, by you or an administrator", ""}
}

// stopped explains a stall or a failure that the guard has acted on.
func (a attempt) stopped() Verdict {
	if _, again := a.last(record.Requeued); again && a.State == "" {
		return Verdict{}
	}
	if stall, found := a.stoppedBy(record.Stalled); found {
		return Verdict{"stall", "it showed no sign of life", cmp.Or(stall.Advice, "look at the report in its timeline; if the job was at work, raise --x-stall-timeout")}
	}
	switch failure, found := a.stoppedBy(record.Failed); {
	case !found:
		return Verdict{}
	case a.failedTask() != "":
		return Verdict{"failure", a.failedTask(), "look at the end of its log"}
	default:
		a.State, a.Status, a.Signal = "FAILED", failure.Status, failure.Signal
		return a.failed()
	}
}

const retryAdvice = "ask for a longer --time, or have it doubled as needed with --x-on-timeout=retry and --x-max-time"

func (a attempt) notRequeued() Verdict {
	_, nobody := a.last(record.Unsaved)
	switch gaveUp, found := a.last(record.GaveUp); {
	case !found:
		return Verdict{}
	case gaveUp.Bound == record.NoProgress:
		return Verdict{"no-progress", gaveUp.Text, gaveUp.Advice}
	case gaveUp.Bound == record.MaxTime:
		return Verdict{"timeout", "it was not finished in the longest time that max-time allows", "submit it again with a higher --x-max-time"}
	case gaveUp.Bound == record.MaxRestarts && nobody:
		return Verdict{"max-restarts", "it used up its restarts, and no program could be asked to save", retryAdvice}
	case gaveUp.Bound == record.MaxRestarts:
		return Verdict{"max-restarts", "it was not finished when it had used up its restarts", "submit it again, with a longer --time or a higher --x-max-restarts"}
	default:
		return Verdict{"not-requeued", gaveUp.Text, "submit it again to resume"}
	}
}

func (a attempt) timedOut() Verdict {
	if a.State != "TIMEOUT" {
		return Verdict{}
	}
	v := Verdict{"timeout", strings.TrimSuffix("it reached its time limit of "+a.Limit, " of "), retryAdvice}
	stop, _ := a.last(record.Stopped)
	silence := time.Duration(stop.Silence) * time.Second
	_, nobody := a.last(record.Unsaved)
	_, warned := a.last(record.Warned)
	switch {
	case a.failedTask() != "":
		v.Summary, v.Advice = v.Summary+", after "+a.failedTask(), "mend that failure first; with --x-on-failure=abort it stops the job at once"
	case nobody:
		v.Summary, v.Advice = v.Summary+", and no program could be asked to save", v.Advice+"; or name a program that can save with --x-checkpoint-process"
	case warned:
		v.Summary, v.Advice = v.Summary+" before its programs had saved and ended", "give them longer with --x-warn-before"
	case silence > 0 && silence >= min(a.End.Sub(a.Start)/4, time.Hour):
		v.Advice = "if it hung, --x-stall-timeout ends such a job early and shows where; if it was at work, ask for a longer --time"
	}
	if silence > 0 {
		v.Summary += "; its log had been silent for " + settings.FormatDuration(silence)
	}
	return v
}

func (a attempt) preempted() Verdict {
	_, hadGrace := a.last(record.Preempted)
	switch yield, yielded := a.last(record.Yielded); {
	case yielded && yield.Status != 0:
		return Verdict{"preempt", "it was preempted, and may not have saved its work", "look at the end of its log, and submit it again"}
	case yielded:
		return Verdict{"preempt", "it was preempted, and saved its work", "submit it again to resume"}
	case a.State == "PREEMPTED" || a.State == "FAILED" && (hadGrace || a.Preempted): // a step died of the grace's TERM
		return Verdict{"preempt", "it was preempted", "run on through the grace time with --x-on-preempt=continue, or have a program that catches USR1 save with --x-on-preempt=checkpoint"}
	}
	return Verdict{}
}

var stoppedByOrder = Verdict{"manual", "it was stopped by xctl checkpoint", "submit it again to resume"}

// saved explains a job that has ended for a checkpoint, and was not requeued.
func (a attempt) saved() Verdict {
	_, again := a.last(record.Requeued)
	switch e, _ := a.last(record.Checkpointed); {
	case again || a.State != "" && a.State != "FAILED":
	case e.Cause == record.ManualStop:
		return stoppedByOrder
	case e.Cause != record.Timeout:
	case e.Status != 0:
		return Verdict{"timeout", fmt.Sprintf("it was asked to save near its time limit, and ended with status %d", e.Status), "look at the end of its log before you submit it again"}
	case a.Status == wire.ExitSaved || a.State == "":
		return Verdict{"timeout", "it saved its work near its time limit, and is not finished", "submit it again to resume, or have that done with --x-on-timeout=requeue"}
	}
	return Verdict{}
}

// notStarted is the signal that Slurm shows for a job whose script it could not start.
const notStarted = 53

func (a attempt) failed() Verdict {
	requeue, again := a.last(record.Requeued)
	v := Verdict{"failed", fmt.Sprintf("its script failed with status %d", a.Status), "look at the end of its log"}
	switch {
	case a.State == "NODE_FAIL" || a.State == "BOOT_FAIL":
		return Verdict{"node-failure", "one of its nodes failed", "submit it again; with --requeue Slurm does that by itself"}
	case a.State == "DEADLINE":
		return Verdict{"deadline", "it could not finish before its --deadline", "give it a later --deadline or a shorter --time"}
	case a.State == "" && again:
		return Verdict{"requeued", "it was requeued because " + requeue.Cause.Phrase() + ", and Slurm no longer knows how it ended", ""}
	case a.State == "":
		return Verdict{"unknown", "nothing in its record ended it, and Slurm no longer knows the job", ""}
	case a.Status == wire.ExitSaved && len(a.events) > 0:
		v.Summary, v.Advice = "its work is not finished (status 85)", "submit it again to resume, or have that done with --x-on-timeout=requeue"
	case a.Signal == notStarted:
		v = Verdict{"signal", "Slurm could not start its script", "check that its nodes can write to its log"}
	case a.Signal != 0:
		v.Cause, v.Summary = "signal", fmt.Sprintf("its script was killed by signal %d", a.Signal)
	}
	if task := a.failedTask(); task != "" {
		v.Summary += ", after " + task
	}
	if a.LogFault != "" {
		v.Summary, v.Advice = v.Summary+", and "+a.LogFault, "mend that, and submit it again"
	}
	return v
}
