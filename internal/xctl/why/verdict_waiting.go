package why

// These are the verdicts on a job that has not ended.

import (
	"cmp"
	"regexp"
	"strings"

	"xbatch/internal/job"
	"xbatch/internal/shell"
)

var (
	// These are the reasons that no wait can fix, since the job is past a limit all by itself.
	pastQOS       = regexp.MustCompile(`^QOS(Max\w+Per(Job|Node)|Min|NotAllowed)|^InvalidQOS`)
	pastAccount   = regexp.MustCompile(`^AssocMax\w+Per(Job|Node)|^AccountNotAllowed|^InvalidAccount`)
	pastPartition = regexp.MustCompile(`^(PartitionTimeLimit|PartitionNodeLimit|PartitionConfig|MaxMemPerLimit)`)
)

func (a attempt) notEnded() Verdict {
	switch {
	case a.State == "PENDING":
		v := cmp.Or(a.neverSatisfied(), a.held(), a.pastLimit(), Verdict{
			Summary: "it is waiting in the queue (" + cmp.Or(a.Reason, "no reason given") + ")",
		})
		v.Cause, v.Outcome = "pending", cmp.Or(v.Outcome, Live)
		return v
	case a.State != "" && !job.Ended(a.State):
		return Verdict{Cause: "running", Summary: "it has not ended yet", Next: "xctl status " + a.Job, Outcome: Live}
	}
	return Verdict{}
}

func (a attempt) neverSatisfied() Verdict {
	if a.Reason != "DependencyNeverSatisfied" {
		return Verdict{}
	}
	v := Verdict{Summary: "it will never start" + a.Awaited.reason()}
	id, _ := job.SplitAddress(a.Awaited.job)
	switch {
	case a.Awaited.end == "":
		v.Advice = "cancel it, and submit it again once it has what it needs"
	case a.Awaited.isMended:
		v.Advice, v.Next = "Slurm does not look at a dependency again, but xctl rerun renews it", "xctl rerun "+id
	default:
		v.Advice, v.Next = "fix job "+id+" and run that again, and this one then waits for it", "xctl rerun "+id
	}
	return v
}

func (w awaited) reason() string {
	which := "job " + w.job
	if w.isCounterpart {
		which = "its counterpart in " + which
	}
	switch {
	case w.job == "":
		return ", since a job that it waited for did not end as required"
	case w.end == "":
		return ", since " + which + " did not end as required"
	case w.isMended:
		return ", since " + which + " had failed, though " + w.end
	}
	return ", since it waited for " + which + " (" + w.end + ")"
}

func (a attempt) held() Verdict {
	id, tasks := job.SplitAddress(a.Job)
	release, reason := "scontrol release "+shell.Quote(tasks.ShortAddress(id)), strings.ReplaceAll(a.Reason, "_", " ")
	switch {
	case strings.Contains(reason, "JobHeldUser") && a.IsHalted:
		return Verdict{
			Summary: "it is held by halt-after, since tasks have failed in a row",
			Advice:  "fix that; or to let it run with the script as it was: " + release,
			Outcome: Halted,
		}
	case strings.Contains(reason, "JobHeldUser"):
		return Verdict{Summary: "it is held, and waits until you release it", Next: release}
	case strings.Contains(reason, "JobHeldAdmin"):
		return Verdict{Summary: "it is held by an administrator", Advice: "ask your administrator to release it"}
	case strings.HasSuffix(reason, "requeued held"), reason == "JobHoldMaxRequeue":
		return Verdict{
			Summary: "Slurm holds it (" + reason + ")",
			Advice:  "the fault is most often a node's, so release it",
			Next:    release,
			Outcome: Stuck,
		}
	}
	return Verdict{}
}

func (a attempt) pastLimit() Verdict {
	var whose, show string
	switch {
	case pastQOS.MatchString(a.Reason):
		whose, show = "QOS", "sacctmgr show qos "+shell.Quote(a.QOS)
	case pastAccount.MatchString(a.Reason):
		whose, show = "account", "sacctmgr show assoc user="+shell.Quote(a.User)
	case pastPartition.MatchString(a.Reason):
		first, _, _ := strings.Cut(a.Partition, ",")
		whose, show = "partition", "scontrol show partition "+shell.Quote(first)
	default:
		return Verdict{}
	}
	return Verdict{
		Summary: "it cannot start as it is, since its " + whose + " does not allow what it asks for (" + a.Reason + ")",
		Advice:  "look up the limit; then cancel it, and submit it within that or to another " + whose,
		Next:    show,
	}
}
