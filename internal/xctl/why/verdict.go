package why

import (
	"cmp"
	"slices"

	"xbatch/internal/job"
	"xbatch/internal/record"
)

// Verdict is the cause of a job's end.
type Verdict struct {
	Cause   string `json:"cause"`
	Summary string `json:"summary"`
	Advice  string `json:"advice,omitempty"`
}

// Advice that several verdicts give.
const (
	readLog         = "look at the end of its log"
	resume          = "submit it again to resume"
	resumeOrRequeue = "submit it again to resume, or have that done with --x-on-timeout=requeue"
	moreTime        = "ask for a longer --time, or have it doubled as needed with --x-on-timeout=retry and --x-max-time"
)

var (
	finishedWell   = Verdict{Cause: "completed", Summary: "it finished with status 0"}
	stoppedByOrder = Verdict{Cause: "manual", Summary: "it was stopped by xctl checkpoint", Advice: resume}
)

// verdict takes the first explanation that fits. One that does not fit gives the zero Verdict.
func (a attempt) verdict() Verdict {
	if a.State == "" { // the record is all that we have
		a.State = a.recordedState()
	}
	explanations := []func() Verdict{
		a.notEnded,
		a.outOfMemory,
		a.finished,
		a.lostNode,
		a.cancelled,
		a.stopped,
		a.notRequeued,
		a.timedOut,
		a.preempted,
		a.saved,
	}
	for _, explain := range explanations {
		v := explain()
		if v.Cause != "" {
			return v
		}
	}
	return a.failed()
}

func (a attempt) notEnded() Verdict {
	switch {
	case a.State == "PENDING" && a.Reason == "DependencyNeverSatisfied":
		return Verdict{
			Cause:   "pending",
			Summary: "it will never start" + a.dependency(),
			Advice:  "cancel it, or release it with: scontrol update JobId=" + a.Job + " Dependency=",
		}
	case a.State == "PENDING":
		reason := cmp.Or(a.Reason, "no reason given")
		return Verdict{Cause: "pending", Summary: "it is waiting in the queue (" + reason + ")"}
	case a.State != "" && !job.Ended(a.State):
		return Verdict{Cause: "running", Summary: "it has not ended yet"}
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

func (a attempt) finished() Verdict {
	if a.State != "COMPLETED" {
		return Verdict{}
	}
	v := finishedWell
	task := a.failedTask()
	switch {
	case task != "":
		v.Summary += ", but " + task
		v.Advice = a.hiddenFailureAdvice()
	case a.RanOut:
		v.Summary += ", but one of its steps ran out of memory"
		v.Advice = "check its results, and ask for more memory"
	}
	return v
}

func (a attempt) hiddenFailureAdvice() string {
	failure, _ := a.last(record.TaskFailed)
	if failure.Would != "" {
		return "check its results; the guard only observed, and with --x-guard=on such a task stops the job"
	}
	return "check its results; to have such a task stop the job, give it --x-on-failure=abort"
}

func (a attempt) cancelled() Verdict {
	switch {
	case slices.ContainsFunc(a.events, cancelsRequeue):
		return stoppedByOrder
	case a.State != "CANCELLED":
		return Verdict{}
	case a.Nodes == "" && (a.Awaited != "" || a.Reason == "DependencyNeverSatisfied"):
		return Verdict{
			Cause:   "cancel",
			Summary: "it was cancelled" + a.dependency(),
			Advice:  "mend that job, and submit both again",
		}
	}
	return Verdict{Cause: "cancel", Summary: "it was cancelled, by you or an administrator"}
}
