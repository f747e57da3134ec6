package why

// These are the verdicts on a job in which something went wrong.

import (
	"cmp"
	"fmt"

	"xbatch/internal/node/wire"
	"xbatch/internal/record"
	"xbatch/internal/usage"
)

// notStarted is the signal that Slurm shows for a job whose script it could not start.
const notStarted = 53

func (a attempt) outOfMemory() Verdict {
	kill, stopped := a.stoppedBy(record.OutOfMemory)
	// A job may outlive a step that has run out, and end for another reason.
	endedOtherwise := a.State == "COMPLETED" || a.State == "TIMEOUT" || a.has(record.Stopped) && a.State != "FAILED"
	ranOut := stopped || a.State == "OUT_OF_MEMORY" || a.RanOut && !endedOtherwise
	if !ranOut {
		return Verdict{}
	}
	v := Verdict{Cause: "oom", Summary: "it ran out of memory", Lacks: Memory}
	switch {
	case kill.Advice != "":
		v.Advice = "ask for more, as with " + kill.Advice
	case a.Memory == 0:
		v.Advice = "ask for more, as with --mem"
	case a.MemoryOption == "":
		v.Advice = fmt.Sprintf("ask for more than the %s that it had in all", a.Memory)
	default:
		v.Advice = "ask for more, as with " + usage.MoreMemory(a.MemoryOption, a.Memory)
	}
	gaveUp, _ := a.last(record.GaveUp)
	if gaveUp.Bound == record.MaxMem {
		v.Advice += ", or raise --x-max-mem"
	}
	return v
}

// lostNode explains a job that could not go on without a node. A watcher cancels one that it may not requeue.
func (a attempt) lostNode() Verdict {
	if gaveUp, _ := a.last(record.GaveUp); gaveUp.Cause != record.DeadNode {
		return Verdict{}
	}
	return Verdict{Cause: "node-failure", Summary: "one of its nodes stopped answering", Advice: resume}
}

// stopped explains a stall or a failure that the guard has acted on.
func (a attempt) stopped() Verdict {
	if a.State == "" && a.has(record.Requeued) {
		return Verdict{}
	}
	stall, hasStalled := a.stoppedBy(record.Stalled)
	failure, failed := a.stoppedBy(record.Failed)
	switch {
	case hasStalled && a.has(record.FoundDone):
		done, _ := a.last(record.FoundDone)
		v := stalled(done.Advice)
		v.Summary += ", though done-command says that its work is finished"
		return v
	case hasStalled:
		const advice = "look at the report in its timeline; if the job was at work, raise --x-stall-timeout"
		return stalled(cmp.Or(stall.Advice, advice))
	case failed && a.failedTask() != "":
		return Verdict{Cause: "failure", Summary: a.failedTask(), Advice: readLog}
	case failed && failure.Command != "":
		summary := failure.Command + " ended with " + failure.Failure().String()
		return Verdict{Cause: "failure", Summary: summary, Advice: readLog}
	case failed:
		a.State, a.Status, a.Signal = "FAILED", failure.Status, failure.Signal
		return a.failed()
	}
	for _, e := range a.events {
		if e.Stop() != "" && e.Kind == record.Kind(e.Cause) { // a cause of which there is no more to say
			return Verdict{Cause: string(e.Cause), Summary: e.Cause.Phrase(), Advice: readLog}
		}
	}
	return Verdict{}
}

func stalled(advice string) Verdict {
	const inLog = "look at the report in its log; if the job was at work, raise --x-stall-timeout"
	return Verdict{Cause: "stall", Summary: "it showed no sign of life", Advice: cmp.Or(advice, inLog)}
}

// failed explains whatever nothing else does.
func (a attempt) failed() Verdict {
	requeue, requeued := a.last(record.Requeued)
	switch {
	case a.State == "NODE_FAIL" || a.State == "BOOT_FAIL":
		return Verdict{
			Cause:   "node-failure",
			Summary: "one of its nodes failed",
			Advice:  "submit it again; with --requeue Slurm does that by itself",
		}
	case a.State == "DEADLINE":
		return Verdict{
			Cause:   "deadline",
			Summary: "it could not finish before its --deadline",
			Advice:  "give it a later --deadline or a shorter --time",
		}
	case a.State == "" && requeued:
		return Verdict{
			Cause:   "requeued",
			Summary: "it was requeued because " + requeue.Cause.Phrase() + ", and Slurm no longer knows how it ended",
			Outcome: Unknown,
		}
	case a.State == "":
		const summary = "nothing in its record ended it, and Slurm no longer knows the job"
		return Verdict{Cause: "unknown", Summary: summary, Outcome: Unknown}
	}
	v := a.scriptFailed()
	task := a.failedTask()
	if task != "" {
		v.Summary += ", after " + task
	}
	if a.has(record.OutOfMemory) {
		v.Summary += ", after a process was killed for lack of memory"
		v.Advice, v.Lacks, v.readsLog = "ask for more memory", Memory, true
	}
	if a.Logs.fault != "" {
		v.Summary += ", and " + a.Logs.fault
		v.Advice, v.readsLog = "fix that, and submit it again", true
	}
	return v
}

func (a attempt) scriptFailed() Verdict {
	switch {
	case a.Status == wire.ExitSaved && len(a.events) > 0:
		return Verdict{Cause: "failed", Summary: "its work is not finished (status 85)", Advice: resumeOrRequeue}
	case a.Signal == notStarted:
		return Verdict{
			Cause:   "signal",
			Summary: "Slurm could not start its script",
			Advice:  "check that its nodes can write to its log",
		}
	case a.Signal != 0:
		return Verdict{
			Cause:   "signal",
			Summary: fmt.Sprintf("its script was killed by signal %d", a.Signal),
			Advice:  readLog,
		}
	}
	return Verdict{Cause: "failed", Summary: fmt.Sprintf("its script failed with status %d", a.Status), Advice: readLog}
}
