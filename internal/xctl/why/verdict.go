package why

import (
	"cmp"
	"slices"

	"xbatch/internal/node/wire"
	"xbatch/internal/record"
)

// Verdict is the cause of a job's end.
type Verdict struct {
	Cause   string `json:"cause"`
	Summary string `json:"summary"`
	Advice  string `json:"advice,omitempty"`
	// Next is the command to run next, if there is one.
	Next    string   `json:"next,omitempty"`
	Outcome Outcome  `json:"-"`
	Lacks   Resource `json:"-"`

	// gist is the Summary without what differs between tasks that have ended alike, or "".
	gist string
	// readsLog means that its logs tell more, and rerunWith is an option that xctl rerun will need.
	readsLog  bool
	rerunWith string
}

// Advice that several verdicts give.
const (
	readLog         = "look at the end of its log"
	resume          = "submit it again to resume"
	resumeOrRequeue = "submit it again to resume, or have that done with --x-on-timeout=requeue"
	moreTime        = "ask for a longer --time, or have it doubled as needed with --x-on-timeout=retry and --x-max-time"
)

var (
	finishedWell   = Verdict{Cause: "completed", Summary: "it finished with status 0", Outcome: Finished}
	stoppedByOrder = Verdict{Cause: "manual", Summary: "it was stopped by xctl checkpoint", Advice: resume}
)

// verdict takes the first explanation that fits. One that does not fit gives the zero Verdict.
func (a attempt) verdict() Verdict {
	if a.State == "" { // the record is all that we have
		exit, _ := a.last(record.Unfinished)
		a.State, a.Status, a.Signal = a.recordedState(), exit.Status, exit.Signal
	}
	explanations := []func() Verdict{
		a.notEnded,
		a.marked,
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
			return a.withError(v)
		}
	}
	return a.withError(a.failed())
}

// withError puts what the logs say in place of the advice to read them.
func (a attempt) withError(v Verdict) Verdict {
	v.readsLog = v.readsLog || v.Advice == readLog
	found := a.Logs.excerpt
	switch {
	case !v.readsLog || v.Outcome != Unfinished:
	case found != nil && found.Sign.Advice != "":
		v.Advice = found.Sign.Advice
		if found.Sign.LacksMemory {
			v.Lacks = Memory
		}
	case v.Advice != readLog:
	case found != nil && found.IsError:
		v.Advice = "fix that"
	case found == nil && a.Logs.areSilent:
		v.Advice = "it has printed nothing: put set -x at the top of its script, to see what fails"
	}
	return v
}

// marked explains a stop of the guard's to one who cannot read its record. The status shows that the mark is
// not an earlier attempt's.
func (a attempt) marked() Verdict {
	if len(a.events) > 0 || a.State != "FAILED" {
		return Verdict{}
	}
	switch {
	case a.Mark == record.Stall && a.Status == wire.ExitStalled:
		return stalled("")
	case a.Mark == record.Memory && a.Status == wire.ExitOOM:
		a.RanOut = true
		return a.outOfMemory()
	case a.Mark == record.Cause(record.NoProgress) && a.Status == wire.ExitSaved:
		return Verdict{Cause: "no-progress", Summary: "two of its attempts have made no progress", Advice: readLog}
	}
	return Verdict{}
}

func (a attempt) finished() Verdict {
	if a.State != "COMPLETED" {
		return Verdict{}
	}
	v := finishedWell
	task := a.failedTask()
	left, hasLeft := a.last(record.LeftRunning)
	switch {
	case a.has(record.FoundDone):
		v.Summary += ", since done-command held when it was stopped for showing no sign of life"
		v.Advice = "its work is done; the report in its timeline shows what would not exit"
		return v
	case a.Logs.fault != "":
		v.Summary += ", but " + a.Logs.fault
		v.Advice, v.readsLog = "its results may be cut short: free some space, check them, and submit it again", true
	case task != "":
		v.Summary += ", but " + task
		v.Advice = a.hiddenFailureAdvice()
	case a.RanOut:
		v.Summary += ", but one of its steps ran out of memory"
		v.Advice = "check its results, and ask for more memory"
	case hasLeft:
		v.Summary += ", but its script did not wait for programs that it had started, and they were killed"
		v.Advice = cmp.Or(left.Advice, "check its results")
	default:
		return v
	}
	v.Outcome = Doubtful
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
	case a.Nodes == "" && (a.Awaited.job != "" || a.Reason == "DependencyNeverSatisfied"):
		return Verdict{
			Cause:   "cancel",
			Summary: "it was cancelled" + a.Awaited.reason(),
			Advice:  "fix that job, and submit both again",
		}
	}
	return Verdict{Cause: "cancel", Summary: "it was cancelled, by you or an administrator"}
}
