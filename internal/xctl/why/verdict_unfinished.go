package why

// These are the verdicts on a job that had to leave its nodes before its work was finished.

import (
	"fmt"
	"strings"
	"time"

	"xbatch/internal/node/wire"
	"xbatch/internal/record"
	"xbatch/internal/settings"
)

func (a attempt) notRequeued() Verdict {
	gaveUp, found := a.last(record.GaveUp)
	switch {
	case !found:
		return Verdict{}
	case gaveUp.Bound == record.NoProgress:
		return Verdict{Cause: "no-progress", Summary: gaveUp.Text, Advice: gaveUp.Advice, readsLog: true}
	case gaveUp.Bound == record.MaxTime:
		return Verdict{
			Cause:   "timeout",
			Summary: "it was not finished in the longest time that max-time allows",
			Advice:  "submit it again with a higher --x-max-time",
			Lacks:   Time,
		}
	case gaveUp.Bound == record.MaxRestarts && a.has(record.Unsaved):
		return Verdict{
			Cause:   "max-restarts",
			Summary: "it used up its restarts, and no program could be asked to save",
			Advice:  moreTime,
			Lacks:   Time,
		}
	case gaveUp.Bound == record.MaxRestarts:
		return Verdict{
			Cause:   "max-restarts",
			Summary: "it was not finished when it had used up its restarts",
			Advice:  "submit it again, with a longer --time or a higher --x-max-restarts",
		}
	}
	return Verdict{Cause: "not-requeued", Summary: gaveUp.Text, Advice: resume}
}

func (a attempt) timedOut() Verdict {
	if a.State != "TIMEOUT" {
		return Verdict{}
	}
	v := Verdict{
		Cause:   "timeout",
		Summary: strings.TrimSuffix("it reached its time limit of "+a.Limit, " of "),
		Advice:  moreTime,
		Lacks:   Time,
	}
	stop, _ := a.last(record.Stopped)
	silence := time.Duration(stop.Silence) * time.Second
	switch {
	case a.failedTask() != "":
		v.Summary += ", after " + a.failedTask()
		v.Advice = "fix that failure first; with --x-on-failure=abort it stops the job at once"
		v.Lacks, v.readsLog = "", true
	case a.has(record.Unsaved):
		v.Summary += ", and no program could be asked to save"
		v.Advice += "; for a program that can save, set --x-checkpoint-signal or --x-checkpoint-process"
	case a.has(record.Warned):
		v.Summary += " before its programs had saved and ended"
		v.Advice = "give them longer with --x-warn-before"
	case silence > 0 && silence >= min(a.End.Sub(a.Start)/4, time.Hour):
		v.Advice = "if it hung, --x-stall-timeout ends such a job early and shows where; " +
			"if it was at work, ask for a longer --time"
	}
	if silence > 0 {
		v.gist = v.Summary
		v.Summary += "; its log had been silent for " + settings.FormatDuration(silence)
	}
	return v
}

func (a attempt) preempted() Verdict {
	yield, yielded := a.last(record.Yielded)
	hadGrace := a.Preempted || a.has(record.Preempted)
	switch {
	case yielded && yield.Status != 0:
		return Verdict{
			Cause:   "preempt",
			Summary: "it was preempted, and may not have saved its work",
			Advice:  "look at the end of its log, and submit it again",
		}
	case yielded:
		return Verdict{Cause: "preempt", Summary: "it was preempted, and saved its work", Advice: resume}
	case a.State == "PREEMPTED" || a.State == "FAILED" && hadGrace: // a step died of the grace's TERM
		return Verdict{
			Cause:   "preempt",
			Summary: "it was preempted",
			Advice: "run on through the grace time with --x-on-preempt=continue, " +
				"or have a program that catches USR1 save with --x-on-preempt=checkpoint",
		}
	}
	return Verdict{}
}

// saved explains a job that has ended for a checkpoint, and was not requeued.
func (a attempt) saved() Verdict {
	if a.has(record.Requeued) || a.State != "" && a.State != "FAILED" {
		return Verdict{}
	}
	save, _ := a.last(record.Checkpointed)
	switch {
	case save.Cause == record.ManualStop:
		return stoppedByOrder
	case save.Cause == record.Timeout && save.Status != 0:
		return Verdict{
			Cause:   "timeout",
			Summary: fmt.Sprintf("it was asked to save near its time limit, and ended with status %d", save.Status),
			Advice:  "look at the end of its log before you submit it again",
		}
	case save.Cause == record.Timeout && (a.Status == wire.ExitSaved || a.State == ""):
		return Verdict{
			Cause:   "timeout",
			Summary: "it saved its work near its time limit, and is not finished",
			Advice:  resumeOrRequeue,
		}
	}
	return Verdict{}
}
