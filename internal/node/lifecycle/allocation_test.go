package lifecycle

import (
	"cmp"
	"errors"
	"slices"
	"syscall"
	"testing"
	"time"

	"xbatch/internal/job"
	. "xbatch/internal/node/lifecycle/event" //nolint:revive // the tables speak in events
	"xbatch/internal/node/lifecycle/restart"
	"xbatch/internal/node/oom"
	"xbatch/internal/node/wire"
	"xbatch/internal/plan"
	"xbatch/internal/record"
	"xbatch/internal/record/news"
	"xbatch/internal/survey"
)

func TestAllocation(t *testing.T) {
	const gate, abort, retry = "gate", "--on-oom=abort", "--on-oom=retry --max-mem=1G"
	var (
		start     = []beat{{Started{}, "Launch"}}
		listening = []beat{{Started{}, "Launch listen"}}
		nearLimit = []beat{
			{880 * time.Second, ""}, {warning, "Query"}, {runs, "Say warning timeout, Deliver, SetTimer limit 1m50s"},
		}
		graceBegan = []beat{{Heard{}, "Query"}, {preempted, "Say preempt preempt, Deliver"}}
		commanded  = []beat{
			{Started{}, "Launch"},
			{Ordered{Cause: record.Manual},
				"Say note, Deliver, Say checkpoint manual, RunCommand, SetTimer command 15s, SetTimer expiry 2m0s"},
			{Delivered{}, ""},
		}
		wound      = []beat{{oneDone, "Thaw stop"}, {gate, "85"}, {exited(85), "Clear"}, {Cleared{}, "Query"}}
		savedEarly = slices.Concat(start, nearLimit, []beat{{askedOne, "Say checkpoint timeout"}}, wound)
		savedGrace = slices.Concat(listening, graceBegan, []beat{{askedOne, "Say checkpoint preempt"}}, wound,
			[]beat{{preempted, "Inspect"}})
		killed = slices.Concat(start, []beat{
			{gatedKill, "Measure, Triage"}, {Measured{Memory: job.Memory{Size: 1, Units: 1, Ceiling: 2}}, ""},
			{Triaged{Fate: oom.ScriptStops}, "Say oom oom"}, {exited(137), "SignalSteps 63, Teardown 3s daemons"},
		})
		lostRequeue = slices.Concat(start, nearLimit, []beat{
			{Delivered{}, "Say unsaved timeout"}, {110 * time.Second, ""}, {rangLimit, "Query"},
			{runs, "Say requeue timeout, Requeue"},
			{Requeued{Err: job.ErrAway}, "SetTimer retry 2s"},
		})
		unanswered        = slices.Concat(start, []beat{{sigterm, "Query"}, {away, "Forward TERM, SetTimer retry 5s"}})
		askedThenExtended = slices.Concat(start, nearLimit, []beat{
			{askedOne, "Say checkpoint timeout"}, {110 * time.Second, ""}, {rangLimit, "Query"},
			{postponed, "Say note, SetTimer limit 1h4m50s"},
		})
		exits85 = slices.Concat(start, []beat{{exited(85), "Clear"}, {Cleared{}, "Query"}})
	)
	mode := func(release job.Release, requeues bool) Inspected {
		return Inspected{Preemption: &job.Preemption{Release: release, Requeues: requeues}}
	}
	memory := func(size, units, ceiling int) Inspected {
		return Inspected{Memory: &job.Memory{Field: "Mem", Size: size, Units: units, Ceiling: ceiling}}
	}
	without := func(list string) Inspected { return Inspected{Exclusion: &job.Exclusion{List: list}} }
	times := func(limit, ceiling time.Duration) Inspected {
		return Inspected{Time: &job.Time{Limit: limit * time.Minute, Ceiling: ceiling * time.Minute}}
	}
	outOfTime := slices.Concat(start, []beat{{990 * time.Second, ""}, {warning, "Query"}, {runs, "Inspect"}})
	sick := []beat{
		{Started{}, "Prepare"},
		{Prepared{TookTime: true, Objection: &Objection{Cause: record.Health, Blame: failsCheck}}, "Query"},
		{runs, "Inspect"},
	}
	taskFailed := slices.Concat(start, []beat{
		{Signalled{Signal: wire.StepFailed}, "FindFailure"},
		{FailureFound{Status: job.Status{Code: 139}, Task: &record.Task{Node: "n2"}},
			"Say failure failure, SignalSteps 60, Teardown 28s spare"},
		{gate, "139"}, {exited(139), "Teardown 28s daemons"},
	})
	lookedFirst := slices.Concat(taskFailed[:2], []beat{
		{taskFailed[2].event, "Say failure failure, Look, SetTimer glance 2.5s"}, {gate, "hold"},
		{crashed, "SignalSteps 60, Teardown 28s spare"}, {quitRelayed, ""},
	}, taskFailed[3:])
	termedInSilence := slices.Concat(listening, []beat{
		{Heard{}, "Query"}, {away, "SetTimer retry 5s"}, {GateReached{Reaped: job.Status{Code: 143}}, "Query"},
		{away, "SetTimer retry 5s"}, {gate, "hold"},
	})
	toStop := slices.Concat(start, []beat{
		{Ordered{Cause: record.ManualStop}, "Say note, Deliver, SetTimer expiry 2m0s"},
		{askedOne, "Say checkpoint manual-stop"},
	})
	retried := slices.Concat(killed, []beat{
		{Cleared{}, "Query"}, {runs, "Inspect"}, {memory(100, 1, 4000), "Say requeue oom, Requeue"},
	})
	for _, c := range []struct {
		name, flags string
		change      func(*plan.Plan)
		past        record.Past
		before      []beat
		beats       []beat
	}{
		{name: "a healthy job asks nothing", before: start, beats: []beat{
			{gate, "go"}, {exited(3), "Clear"}, {Cleared{}, "Exit 3"},
		}},
		{name: "85 means nothing unless asked for", before: start, beats: []beat{
			{exited(85), "Clear"}, {Cleared{}, "Exit 85"},
		}},
		{name: "signals are passed on", before: start, beats: []beat{
			{Signalled{Signal: syscall.SIGUSR1}, "Forward USR1"},
			{Signalled{Signal: syscall.SIGHUP, Everyone: true}, "Forward HUP group"}, {warning, "Forward WINCH"},
		}},
		{name: "scancel", before: start, beats: []beat{
			{sigterm, "Query"}, {cancelled, "Say stop cancel, Teardown 28s slurm"}, {sigterm, ""}, {gate, "go"},
			{exited(143), ""}, {Cleared{Killed: []string{"x"}}, "Say note, Exit 143"},
		}},
		{name: "a user's TERM starts no clock", before: start, beats: []beat{
			{sigterm, "Query"}, {gate, "hold"}, {runs, "Forward TERM"}, {gate, "go"},
		}},
		{name: "nor does one in doubt, until the script ends", before: unanswered, beats: []beat{
			{exited(143), "Teardown 28s daemons"},
		}},
		{name: "a doubt ends with the next answer", before: unanswered, beats: []beat{
			{rangRetry, "Query"}, {runs, ""}, {ok, "Clear"}, {Cleared{}, "Exit 0"},
		}},
		{name: "or turns out to be the end", before: unanswered, beats: []beat{
			{rangRetry, "Query"}, {cancelled, "Say stop cancel, Teardown 28s slurm top"},
		}},
		{name: "an answer from before the TERM is not trusted", flags: "--on-preempt=checkpoint", before: listening,
			beats: []beat{
				{Heard{}, "Query"}, {sigterm, ""}, {runs, "Query"}, {timedOut, "Say stop timeout, Teardown 28s slurm"},
			}},
		{name: "the script dies before the answer", change: func(p *plan.Plan) { p.Site.SignalsAll = true },
			before: start, beats: []beat{
				{Signalled{Signal: syscall.SIGTERM, Everyone: true}, "Query"}, {exited(143), ""},
				{cancelled, "Say stop cancel, Teardown 28s slurm all"}, {Cleared{}, "Exit 143"},
			}},
		{name: "or before the guard has its own TERM", change: func(p *plan.Plan) { p.Site.SignalsAll = true },
			before: start, beats: []beat{
				{exited(143), "Query"}, {Signalled{Signal: syscall.SIGTERM, Everyone: true}, ""},
				{cancelled, "Say stop cancel, Teardown 28s slurm all"}, {Cleared{}, "Exit 143"},
			}},
		{name: "a job that was only warned has its full time",
			change: func(p *plan.Plan) { p.Job.OwnSignal = syscall.SIGUSR1 }, before: start, beats: []beat{
				{Signalled{Signal: syscall.SIGUSR1}, "Forward USR1"}, {sigterm, "Query"},
				{requeued, "Say stop requeue, Teardown 28s slurm"},
			}},
		{name: "observe only talks", flags: "--guard=observe --on-timeout=requeue", before: start, beats: []beat{
			{OOMKilled{}, "Say oom"}, {sigterm, "Forward TERM, Say note"}, {exited(85), "Exit 85"},
		}},

		{name: "auto leaves a kill to the gate", before: start, beats: []beat{
			{gatedKill, "Triage"}, {gate, "go"}, {Triaged{Fate: oom.Tested}, "Say oom"}, {ok, "Clear"},
			{Cleared{}, "Exit 0"},
		}},
		{name: "and touches nothing until a stopped script has ended", before: start, beats: []beat{
			{gatedKill, "Triage"}, {Triaged{Fate: oom.ScriptStops}, "Say oom oom"}, {gate, "go"},
			{Ended{Killed: true}, "SignalSteps 63, Teardown 3s daemons"}, {Cleared{}, "Exit 137"},
		}},
		{name: "a kill that was never answered", before: start, beats: []beat{
			{gatedKill, "Triage"}, {Ended{Killed: true}, "Say oom oom, SignalSteps 63, Teardown 3s daemons"},
			{Cleared{}, "Exit 137"},
		}},
		{name: "a backstop", before: start, beats: []beat{
			{gatedKill, "Triage"}, {Triaged{Fate: oom.TooMany}, "Say oom oom, SignalSteps 63, Teardown 3s spare"},
			{gate, "137"},
		}},
		{name: "a step that has lost a task leaves the others alone", before: start, beats: []beat{
			{Signalled{Signal: wire.StepLost}, "Triage step"}, {gate, "go"},
		}},
		{name: "its other tasks have not failed by themselves", flags: "--on-failure=requeue", before: start,
			beats: []beat{
				{Signalled{Signal: wire.StepLost}, "Triage step"}, {Signalled{Signal: wire.StepFailed}, "FindFailure"},
				{FailureFound{}, "Say oom oom, SignalSteps 63, Teardown 3s spare"},
			}},
		{name: "retry answers a kill that was survived", flags: retry, before: start, beats: []beat{
			{Signalled{Signal: wire.StepKilled}, "Measure"}, {ok, ""},
			{Measured{Err: job.ErrAway}, "Say oom oom, SignalSteps 63, Teardown 3s daemons"}, {Cleared{}, "Query"},
		}},
		{name: "but not without more to be had", flags: retry, before: start, beats: []beat{
			{gatedKill, "Measure, Triage"}, {Measured{Memory: job.Memory{Size: 1024, Units: 1, Ceiling: 4000}}, ""},
			{ok, "Clear"}, {Cleared{}, "Exit 0"},
		}},
		{name: "retry stops a script without the gate at once", flags: retry, before: start, beats: []beat{
			{OOMKilled{LacksGate: true}, "Say oom oom, SignalSteps 63, Teardown 3s spare"},
		}},
		{name: "OOM", flags: abort, before: start, beats: []beat{
			{gatedKill, "SetTimer locate 500ms"}, {GateReached{}, "Say oom oom, SignalSteps 63, Teardown 3s spare"},
			{gate, "137"},
			{exited(137), "Teardown 3s daemons"}, {Cleared{}, "Exit 137"},
		}},
		{name: "OOM under warn", flags: "--on-oom=warn", before: start, beats: []beat{
			{OOMKilled{}, "Say oom"}, {gate, "go"}, {ok, "Clear"}, {Cleared{}, "Exit 0"},
		}},
		{name: "OOM in a step that asked to abort", flags: "--on-oom=warn", before: start, beats: []beat{
			{Signalled{Signal: wire.StepOOM}, "Say oom oom, SignalSteps 63, Teardown 3s spare"}, {gate, "137"},
		}},
		{name: "OOM in the last command", flags: abort, before: start, beats: []beat{
			{gatedKill, "SetTimer locate 500ms"}, {ok, "Say oom oom, SignalSteps 63, Teardown 3s daemons"},
			{Cleared{}, "Exit 137"},
		}},
		{name: "OOM in a script that never reaches the gate", flags: abort, before: start, beats: []beat{
			{gatedKill, "SetTimer locate 500ms"}, {rangLocate, "Say oom oom, SignalSteps 63, Teardown 3s spare"},
		}},
		{name: "OOM without a gate", flags: abort, before: start, beats: []beat{
			{OOMKilled{}, "Say oom oom, SignalSteps 63, Teardown 3s spare"},
		}},
		{name: "OOM beside a supervisor", flags: abort, before: start, beats: []beat{
			{OOMKilled{Supervisor: "raylet"}, "Say oom"}, {gate, "go"},
		}},
		{name: "the user's on-oom wins over that", flags: abort, change: func(p *plan.Plan) { p.Job.OwnOnOOM = true },
			before: start, beats: []beat{
				{OOMKilled{Supervisor: "raylet"}, "Say oom oom, SignalSteps 63, Teardown 3s spare"},
			}},
		{name: "OOM in a step, on two nodes", before: start, beats: []beat{
			{Signalled{Signal: wire.StepOOM}, "Say oom oom, SignalSteps 63, Teardown 3s spare"},
			{Signalled{Signal: wire.StepOOM}, ""},
			{GateReached{}, ""}, {rangLocate, ""},
		}},
		{name: "retry doubles", flags: retry, before: retried, beats: []beat{
			{sigterm, "Query"}, {requeued, ""}, {Requeued{}, "Update Mem=200"}, {Updated{}, "Exit 137"},
		}},
		{name: "a late requeue still gets its memory", flags: retry, before: retried, beats: []beat{
			{Requeued{Err: job.ErrAway}, "SetTimer retry 2s"}, {sigterm, "Query"}, {requeued, "Update Mem=200"},
			{Updated{}, "Exit 137"},
		}},
		{name: "a repeated requeue does not double again", flags: retry, before: retried, beats: []beat{
			{Requeued{Err: job.ErrAway}, "SetTimer retry 2s"}, {rangRetry, "Query"}, {runs, "Requeue"},
			{Requeued{}, "Update Mem=200"},
		}},
		{name: "a refused update ends the retries", flags: retry, before: retried, beats: []beat{
			{Requeued{}, "Update Mem=200"}, {Updated{Err: errors.New("denied")}, "Say give-up oom, Finish, Exit 137"},
		}},
		{name: "retry shares max-mem among CPUs", flags: "--on-oom=retry --max-mem=1G", before: killed, beats: []beat{
			{Cleared{}, "Query"}, {runs, "Inspect"}, {memory(200, 4, 1000), "Say requeue oom, Requeue"},
			{Requeued{}, "Update Mem=256"},
		}},
		{name: "retry stops at the node's size", flags: "--on-oom=retry --max-mem=1T", before: killed, beats: []beat{
			{Cleared{}, "Query"}, {runs, "Inspect"}, {memory(4000, 1, 4000), "Say give-up oom, Exit 137"},
		}},

		{name: "a task fails", flags: "--on-failure=abort", before: taskFailed, beats: []beat{{Cleared{}, "Exit 139"}}},
		{name: "and the job goes elsewhere", flags: "--on-failure=requeue", before: lookedFirst, beats: []beat{
			{Cleared{}, "Query"}, {runs, "Inspect"}, {without("n2"), "Say suspect, Say requeue failure, Requeue"},
			{Requeued{}, "Update ExcNodeList=n2"},
			{Updated{Err: errors.New("denied")}, "Say note, Exit 139"},
		}},
		{name: "a kill explains a failure", flags: "--on-failure=requeue", before: lookedFirst[:3], beats: []beat{
			{Signalled{Signal: wire.StepOOM}, "Say oom oom, SignalSteps 63, Teardown 3s spare"}, {gate, "137"},
			{exited(137), "Teardown 3s daemons"}, {Cleared{}, "Exit 137"},
		}},
		{name: "a script fails on its only node", flags: "--on-failure=requeue", before: start, beats: []beat{
			{exited(7), "Clear"}, {Cleared{}, "Query"}, {runs, "Say failure failure, Look"},
			{alone, "Query"}, {runs, "Inspect"},
			{without(""), "Say suspect, Say note, Say requeue failure, Requeue"}, {Requeued{}, "Exit 7"},
		}},
		{name: "max-failures", flags: "--on-failure=requeue --max-failures=0", before: start, beats: []beat{
			{exited(7), "Clear"}, {Cleared{}, "Query"}, {runs, "Say failure failure, Look"},
			{Looked{}, "Query"}, {runs, "Say give-up failure, Exit 7"},
		}},
		{name: "a script that dies of its user's signal has not failed", flags: "--on-failure=requeue", before: start,
			beats: []beat{
				{Signalled{Signal: syscall.SIGUSR1}, "Forward USR1"}, {exited(138), "Clear"}, {Cleared{}, "Exit 138"},
			}},
		{name: "retry doubles the time", flags: "--on-timeout=retry --max-time=1h", before: outOfTime, beats: []beat{
			{rangRetry, "Query"}, {runs, ""}, {times(20, 30), "Say requeue timeout, Requeue"},
			{Requeued{}, "Update TimeLimit=30"},
			{sigterm, "Query"}, {requeued, "Teardown 28s slurm"}, {exited(143), ""}, {Cleared{}, ""},
			{Updated{}, "Exit 85"},
		}},
		{name: "which is found out at the warning", flags: "--on-timeout=retry --max-time=1h", before: start,
			beats: []beat{
				{880 * time.Second, ""}, {warning, "Query"}, {runs, "SetTimer limit 1m50s, Inspect"},
				{times(20, 30), ""},
				{110 * time.Second, ""}, {rangLimit, "Query"}, {runs, "Say requeue timeout, Requeue"},
			}},
		{name: "up to max-time", flags: "--on-timeout=retry --max-time=1h", before: outOfTime, beats: []beat{
			{times(60, 999), "Say give-up timeout"}, {rangRetry, "Query"}, {runs, ""}, {ok, "Clear"},
			{Cleared{}, "Exit 0"},
		}},
		{name: "and not for a script that has just finished", flags: "--on-timeout=retry --max-time=1h",
			before: outOfTime, beats: []beat{
				{ok, "Clear"}, {times(20, 999), ""}, {Cleared{}, "Exit 0"},
			}},
		{name: "done-command agrees", flags: "--done-command=x", before: start, beats: []beat{
			{ok, "Review"}, {Reviewed{}, "Clear"}, {Cleared{}, "Exit 0"},
		}},
		{name: "or does not", flags: "--done-command=x --on-timeout=requeue", before: start, beats: []beat{
			{ok, "Review"}, {Reviewed{Unfinished: true}, "Clear"}, {Cleared{}, "Query"},
			{runs, "Say requeue requested, Requeue"}, {Requeued{}, "Exit 85"},
		}},
		{name: "no progress", flags: "--on-timeout=requeue", before: exits85, beats: []beat{
			{Answered{Info: runs.Info, Headway: &Headway{Stuck: &news.NoProgress{}}}, "Say give-up requested, Exit 85"},
		}},
		{name: "an order to requeue", flags: "--max-restarts=0", before: start, beats: slices.Concat(
			[]beat{{Ordered{Cause: record.Manual}, "Say note, Deliver, SetTimer expiry 2m0s"},
				{askedOne, "Say checkpoint manual"}}, wound,
			[]beat{{runs, "Say requeue manual, Requeue"}, {Requeued{}, "Exit 85"}},
		)},
		{name: "an order that reaches nobody leaves the limit's checkpoint", flags: "--on-timeout=requeue",
			before: start, beats: slices.Concat(
				[]beat{{Ordered{Cause: record.ManualStop}, "Say note, Deliver, SetTimer expiry 2m0s"},
					{Delivered{}, "Say unsaved manual-stop"}, {gate, "go"}}, nearLimit,
			)},
		{name: "and so does one that a program has outlived", flags: "--on-timeout=requeue", before: start,
			beats: slices.Concat(
				[]beat{{Ordered{Cause: record.Manual}, "Say note, Deliver, SetTimer expiry 2m0s"},
					{askedOne, "Say checkpoint manual"}, {rangExpiry, ""}}, nearLimit,
			)},
		{name: "steps without a guard are visited", flags: "--on-timeout=requeue",
			before: slices.Concat(start, nearLimit), beats: []beat{
				{Delivered{Steps: 1, BareSteps: true}, "SignalSteps WINCH, Visit"}, {Relayed{Signal: wire.Warning}, ""},
				{Visited{Purpose: survey.Save,
					Survey: survey.Survey{{Events: []record.Event{{Kind: record.Checkpointed}}}}}, "Say checkpoint"},
				{Progressed{StepsEnded: 1}, "Thaw stop"}, {gate, "85"},
			}},
		{name: "healthy nodes", flags: "--health-command=true", beats: []beat{
			{Started{}, "Prepare"}, {Prepared{TookTime: true}, "Launch"},
		}},
		{name: "an unhealthy one", flags: "--health-command=true", before: sick, beats: []beat{
			{without("n2"), "Say requeue health, Requeue"}, {Requeued{}, "Update ExcNodeList=n2"},
			{Updated{}, "Exit 85"},
		}},
		{name: "that the job cannot do without", flags: "--health-command=true", before: sick, beats: []beat{
			{without(""), "Say note, Launch"},
		}},
		{name: "or whose requeue is refused", flags: "--health-command=true", before: sick, beats: []beat{
			{without("n2"), "Say requeue health, Requeue"}, {Requeued{Err: errors.New("disabled")}, "Say note, Launch"},
			{gate, "go"}, {ok, "Clear"}, {Cleared{}, "Exit 0"},
		}},
		{name: "a warning during the check", flags: "--health-command=true --on-timeout=requeue", beats: []beat{
			{Started{}, "Prepare"}, {880 * time.Second, ""}, {warning, "Query"}, {runs, ""},
			{Prepared{TookTime: true}, "Launch, Query"}, {runs, "Say warning timeout, Deliver, SetTimer limit 1m50s"},
		}},
		{name: "a script that a preemption has failed", flags: "--on-failure=requeue", before: start, beats: []beat{
			{exited(1), "Clear"}, {Cleared{}, "Query"}, {preempted, "Say preempt preempt, Exit 1"},
		}},
		{name: "a step ends before a slow visit answers", flags: "--on-timeout=requeue",
			before: slices.Concat(start, nearLimit), beats: []beat{
				{Delivered{Steps: 1, BareSteps: true}, "SignalSteps WINCH, Visit"}, {Relayed{Signal: wire.Warning}, ""},
				{Progressed{StepsEnded: 1}, ""}, {gate, "hold"},
				{Visited{Purpose: survey.Save}, "SetTimer reports 5s"},
			}},
		{name: "scancel before the script", flags: "--health-command=true", before: sick[:1], beats: []beat{
			{sigterm, "Query"}, {cancelled, "Say stop cancel, Exit 143"},
		}},
		{name: "a cancel in doubt starts no script either", flags: "--health-command=true", before: sick,
			change: func(p *plan.Plan) { p.Job.OwnSignal = syscall.SIGTERM }, beats: []beat{
				{sigterm, "Query"}, {away, "SetTimer retry 5s"}, {without(""), "Say give-up health, Exit 85"},
			}},
		{name: "the user's own warning waits for the script", flags: "--health-command=true", before: sick[:1],
			change: func(p *plan.Plan) { p.Job.OwnSignal = syscall.SIGUSR1 }, beats: []beat{
				{usr1, ""}, {Signalled{Signal: wire.StepOOM}, ""}, {Prepared{}, "Launch, Forward USR1"}, {gate, "go"},
			}},
		{name: "a fresh attempt hears of the grace time", flags: "--health-command=true --on-preempt=checkpoint",
			before: sick[:2], beats: []beat{
				{preempted, "Say preempt preempt, Inspect"}, {without(""), "Say note, Launch listen, Query"},
				{preempted, "Say preempt preempt, Deliver"},
			}},
		{name: "a signal ends a program that has outlived a request", flags: "--on-timeout=requeue",
			before: askedThenExtended, beats: []beat{
				{Signalled{Signal: syscall.SIGINT, Everyone: true}, "Forward INT group"}, {oneDone, "Thaw stop"},
				{exited(130), "Clear"}, {Cleared{}, "Query"}, {postponed, "Say give-up timeout, Exit 85"},
			}},
		{name: "a script may get over a signal to a step", flags: "--done-command=x --on-timeout=requeue",
			before: start, beats: []beat{
				{StepInterrupted{Signal: syscall.SIGKILL}, ""}, {time.Minute, ""}, {ok, "Review"},
				{Reviewed{Unfinished: true}, "Clear"}, {Cleared{}, "Query"}, {runs, "Say requeue requested, Requeue"},
			}},
		{name: "an order to stop holds in a grace time", flags: "--on-preempt=continue", before: toStop,
			beats: slices.Concat(wound, []beat{
				{preempted, "Say preempt preempt, Inspect"}, {mode(2411, true), "Finish, Exit 85"},
			})},
		{name: "what was found out of an earlier limit is dropped", flags: "--on-timeout=retry --max-time=9h",
			before: start, beats: []beat{
				{880 * time.Second, ""}, {warning, "Query"}, {runs, "SetTimer limit 1m50s, Inspect"},
				{rangLimit, "Query"}, {postponed, "SetTimer limit 1h6m40s"}, {times(17, 999), ""},
				{4000 * time.Second, ""}, {rangLimit, "Query"}, {postponed, "SetTimer limit 1m50s, Inspect"},
				{Inspected{Err: errors.New("no")}, ""}, {110 * time.Second, ""}, {rangLimit, "Query"},
				{postponed, "Inspect"},
			}},
		{name: "a cancel that has ended the check", flags: "--health-command=true", before: sick[:1], beats: []beat{
			{sigterm, "Query"}, {Prepared{TookTime: true}, ""}, {cancelled, "Say stop cancel, Exit 143"},
		}},
		{name: "or a signal that would have ended it", flags: "--health-command=true", before: sick[:1], beats: []beat{
			{Ordered{Cause: record.Manual}, "Refuse"}, {usr1, ""}, {Signalled{Signal: syscall.SIGINT}, "Exit 130"},
		}},
		{name: "a refused requeue does not swallow the next", flags: "--health-command=true --on-timeout=requeue",
			before: sick, beats: []beat{
				{without("n2"), "Say requeue health, Requeue"},
				{Requeued{Err: errors.New("no")}, "Say note, Launch, Query"},
				{runs, "SetTimer limit 14m40s"}, {exited(85), "Clear"}, {Cleared{}, "Query"},
				{runs, "Say requeue requested, Requeue"},
			}},
		{name: "nor does one at the limit", flags: "--on-timeout=retry --max-time=1h --on-failure=requeue",
			before: outOfTime, beats: []beat{
				{times(60, 999), "Say give-up timeout"}, {exited(7), "Clear"}, {Cleared{}, "Query"},
				{runs, "Say failure failure, Look"}, {alone, "Query"}, {runs, "Inspect"},
				{without("n1"), "Say suspect, Say requeue failure, Requeue"},
			}},
		{name: "the last process goes while a query is open", flags: "--on-failure=requeue --on-preempt=continue",
			before: lookedFirst[:7], beats: []beat{
				{StepExposed{}, ""}, {ExposedEnded{Count: 1}, "Query"}, {exited(139), ""}, {Cleared{}, ""},
				{runs, "Teardown 28s daemons"},
				{Cleared{}, "Query"}, {runs, "Inspect"}, {without("n2"), "Say suspect, Say requeue failure, Requeue"},
			}},
		{name: "a script has not failed if a signal has ended its step", flags: "--on-failure=requeue", before: start,
			beats: []beat{
				{StepInterrupted{}, ""}, {exited(1), "Clear"}, {Cleared{}, "Exit 1"},
			}},
		{name: "but it has if a task was first", flags: "--on-failure=abort", before: taskFailed[:2], beats: []beat{
			{exited(137), ""}, {taskFailed[2].event, "Say failure failure, SignalSteps 60, Teardown 28s daemons"},
			{Cleared{}, "Exit 139"},
		}},
		{name: "nor has one that seems to have died of a signal", flags: "--on-failure=requeue", before: start,
			beats: []beat{
				{exited(137), "Clear"}, {Cleared{}, "Exit 137"},
			}},
		{name: "unless its step has lost a node", flags: "--on-failure=requeue", before: start, beats: []beat{
			{StepInterrupted{LostNode: true}, ""}, {exited(137), "Clear"}, {Cleared{}, "Query"},
		}},
		{name: "work that a signal has left unfinished stays so", flags: "--done-command=x --on-timeout=requeue",
			before: start, beats: []beat{
				{StepInterrupted{Signal: syscall.SIGTERM}, ""}, {ok, "Review"}, {Reviewed{Unfinished: true}, "Clear"},
				{Cleared{}, "Query"}, {runs, "Say give-up requested, Exit 85"},
			}},
		{name: "and so does work that was waiting for a retry", flags: retry, before: killed[:3], beats: []beat{
			{sigterm, "Query"}, {runs, "Forward TERM"},
			{exited(143), "Say oom oom, SignalSteps 63, Teardown 3s daemons"},
			{Cleared{}, "Query"}, {runs, "Say give-up oom, Exit 137"},
		}},
		{name: "an order to stop outlasts the limit's warning", flags: "--on-timeout=requeue", before: toStop,
			beats: slices.Concat(
				[]beat{{rangExpiry, ""}}, nearLimit,
				[]beat{{askedOne, "Say checkpoint manual-stop"}, {110 * time.Second, ""}, {rangLimit, "Query"},
					{runs, ""}},
				wound[:3], []beat{{Cleared{}, "Say checkpoint manual-stop, Exit 85"}},
			)},
		{name: "and a program that requeues the job", flags: "--on-timeout=requeue", before: toStop, beats: []beat{
			{sigterm, "Query"}, {requeued, "Finish, Cancel, Teardown 28s slurm"},
		}},
		{name: "a task fails that has outlived an order", flags: "--on-failure=abort", before: toStop, beats: []beat{
			{Signalled{Signal: wire.StepFailed}, ""}, {rangExpiry, ""},
			{Signalled{Signal: wire.StepFailed}, "FindFailure"},
		}},
		{name: "or a program does", flags: "--on-failure=requeue", before: toStop, beats: []beat{
			{rangExpiry, ""}, {Progressed{Ended: 1, Worst: job.Status{Code: 7}}, "Thaw stop"}, {gate, "7"},
			{exited(7), "Clear"}, {Cleared{}, "Query"}, {runs, "Say failure failure, Look"},
		}},
		{name: "a stop file that could not be made has cut nothing short", flags: "--on-timeout=requeue",
			before: slices.Concat(start, nearLimit), beats: []beat{
				{Delivered{Steps: 1, BareSteps: true}, "SignalSteps WINCH, Visit"}, {Relayed{Signal: wire.Warning}, ""},
				{Visited{Purpose: survey.Save, Survey: survey.Survey{{Events: []record.Event{{Kind: record.Noted}}}}},
					"Say note, SetTimer reports 5s"},
				{rangReports, "Thaw, Say unsaved timeout"}, {Progressed{StepsEnded: 1}, ""}, {gate, "go"},
				{ok, "Clear"},
				{Cleared{}, "Exit 0"},
			}},
		{name: "an early warning waits for our clock", flags: "--on-timeout=requeue", before: start, beats: []beat{
			{850 * time.Second, ""}, {warning, "Query"}, {runs, "SetTimer limit 30s"}, {gate, "go"}, {ok, "Clear"},
			{Cleared{}, "Exit 0"},
		}},
		{name: "the user's own signal means a timer", flags: "--on-timeout=requeue",
			change: func(p *plan.Plan) { p.Job.OurWarning = false }, beats: []beat{
				{Started{}, "Launch, Query"}, {runs, "SetTimer limit 14m40s"}, {880 * time.Second, ""},
				{rangLimit, "Query"}, {postponed, "SetTimer limit 1h6m40s"},
			}},
		{name: "timeout requeues", flags: "--on-timeout=requeue", before: savedEarly, beats: []beat{
			{runs, "Say requeue timeout, Requeue"}, {Requeued{}, "Exit 85"},
		}},
		{name: "timeout only saves", flags: "--on-timeout=checkpoint", before: savedEarly[:len(savedEarly)-1],
			beats: []beat{
				{Cleared{}, "Say checkpoint timeout, Exit 85"},
			}},
		{name: "scancel in a checkpoint", flags: "--on-timeout=requeue", before: savedEarly, beats: []beat{
			{cancelled, "Say stop cancel, Exit 85"},
		}},
		{name: "a job that requeued itself", flags: "--on-timeout=requeue", before: savedEarly, beats: []beat{
			{requeued, "Say requeue timeout, Exit 85"},
		}},
		{name: "max-restarts", flags: "--on-timeout=requeue --max-restarts=0", before: exits85, beats: []beat{
			{runs, "Say give-up requested, Exit 85"},
		}},
		{name: "--no-requeue", flags: "--on-timeout=requeue", change: func(p *plan.Plan) { p.Job.NoRequeue = true },
			before: exits85, beats: []beat{
				{runs, "Say give-up requested, Exit 85"},
			}},
		{name: "a requeue that timed out is not made twice", flags: "--on-timeout=requeue", before: exits85,
			beats: []beat{
				{away, "SetTimer retry 2s"}, {rangLimit, "Query"}, {runs, "Say requeue requested, Requeue"},
				{Requeued{Err: job.ErrAway}, "SetTimer retry 2s"}, {rangLimit, "Query"}, {requeued, "Exit 85"},
			}},
		{name: "a refused requeue", flags: "--on-timeout=requeue", before: exits85, beats: []beat{
			{runs, "Say requeue requested, Requeue"},
			{Requeued{Err: errors.New("disabled")}, "Say give-up requested, Exit 85"},
		}},
		{name: "a controller that stays away", flags: "--on-timeout=requeue", before: exits85, beats: []beat{
			{time.Hour, ""}, {away, "Say give-up requested, Exit 85"},
		}},
		{name: "a silent controller does not cost the checkpoint", flags: "--on-timeout=requeue", before: start,
			beats: []beat{
				{warning, "Query"}, {away, "Say warning timeout, Deliver, SetTimer retry 5s"},
			}},
		{name: "nobody to tell, and the job finishes", flags: "--on-timeout=requeue",
			before: slices.Concat(start, nearLimit), beats: []beat{
				{Delivered{}, "Say unsaved timeout"}, {gate, "go"}, {ok, "Clear"}, {Cleared{}, "Exit 0"},
			}},
		{name: "still running at the deadline", flags: "--on-timeout=requeue", before: slices.Concat(start, nearLimit),
			beats: []beat{
				{askedOne, "Say checkpoint timeout"}, {110 * time.Second, ""}, {rangLimit, "Query"},
				{runs, "Say requeue timeout, Requeue"}, {Requeued{}, ""},
				{sigterm, "Query"}, {requeued, "Teardown 28s slurm"}, {ok, ""}, {Cleared{}, "Exit 85"},
			}},
		{name: "the script finishes after a requeue that got no reply", flags: "--on-timeout=requeue",
			before: lostRequeue, beats: []beat{
				{ok, "Clear"}, {Cleared{}, "Exit 0"},
			}},
		{name: "the limit is extended after one", flags: "--on-timeout=requeue", before: lostRequeue, beats: []beat{
			{rangLimit, "Query"}, {postponed, "Say note, SetTimer limit 1h4m50s"},
			{exited(85), "Clear"}, {Cleared{}, "Query"}, {postponed, "Say requeue requested, Requeue"},
		}},
		{name: "one that was carried out after all", flags: "--on-timeout=requeue", before: lostRequeue, beats: []beat{
			{sigterm, "Query"}, {requeued, "Teardown 28s slurm"}, {ok, ""}, {Cleared{}, "Exit 85"},
		}},
		{name: "or may have been", flags: "--on-timeout=requeue", before: lostRequeue, beats: []beat{
			{sigterm, "Query"}, {away, "Forward TERM, SetTimer retry 5s"}, {ok, "Teardown 28s daemons"},
			{Cleared{}, "Exit 85"},
		}},
		{name: "the next attempt is already running", flags: "--on-timeout=requeue", before: exits85, beats: []beat{
			{Answered{Info: job.Info{Running: true, Restarts: 1, Start: at(60)}}, "Say stop requeue, Exit 85"},
		}},
		{name: "a step's report comes late", flags: "--on-timeout=requeue", before: slices.Concat(start, nearLimit),
			beats: []beat{
				{Delivered{Steps: 1}, "SignalSteps WINCH"}, {Relayed{Signal: wire.Warning}, "SetTimer reports 5s"},
				{rangReports, "Thaw, Say unsaved timeout"},
				{Signalled{Signal: wire.StepAsked}, "Say checkpoint timeout"}, {Signalled{Signal: wire.StepAsked}, ""},
				{Progressed{StepsEnded: 1}, "Thaw stop"}, {gate, "85"},
			}},
		{name: "a slow save ends after the limit was extended", flags: "--on-timeout=requeue",
			before: askedThenExtended, beats: []beat{
				{gate, "go"}, {oneDone, "Thaw stop"}, {gate, "85"},
			}},
		{name: "a program that went on is asked again at the new limit", flags: "--on-timeout=requeue",
			before: askedThenExtended, beats: []beat{
				{3890 * time.Second, ""}, {rangLimit, "Query"},
				{postponed, "Say warning timeout, Deliver, SetTimer limit 1m50s"},
			}},
		{name: "and has its full time at a requeue", flags: "--on-timeout=requeue", before: askedThenExtended,
			beats: []beat{
				{sigterm, "Query"}, {requeued, "Say stop requeue, Teardown 28s slurm"},
			}},
		{name: "the limit is lifted after a warning that reached nobody", flags: "--on-timeout=requeue",
			before: slices.Concat(start, nearLimit), beats: []beat{
				{Delivered{}, "Say unsaved timeout"}, {110 * time.Second, ""}, {rangLimit, "Query"},
				{Answered{Info: job.Info{Running: true}}, "Say note"},
				{ok, "Clear"}, {Cleared{}, "Exit 0"},
			}},
		{name: "what has saved and ended is left to Slurm too", flags: "--on-timeout=requeue",
			before: slices.Concat(start, nearLimit), beats: []beat{
				{askedOne, "Say checkpoint timeout"}, {oneDone, "Thaw stop"}, {sigterm, "Query"},
				{requeued, "Say requeue timeout, Teardown 28s slurm"},
			}},
		{name: "a trap ends the wait while the program saves", flags: "--on-timeout=requeue",
			before: slices.Concat(start, nearLimit), beats: []beat{
				{Delivered{Asked: []news.Request{{Name: "prog", Signal: syscall.SIGUSR1}}, Trap: true},
					"Say checkpoint timeout"}, {gate, "hold"}, {ok, ""}, {oneDone, "Thaw stop, Clear"},
			}},
		{name: "a step ends before its report", flags: "--on-timeout=requeue", before: slices.Concat(start, nearLimit),
			beats: []beat{
				{Delivered{Steps: 1}, "SignalSteps WINCH"}, {Relayed{Signal: wire.Warning}, "SetTimer reports 5s"},
				{Progressed{StepsEnded: 1}, ""}, {gate, "hold"},
				{Signalled{Signal: wire.StepAsked}, "Thaw stop"}, {gate, "85"},
			}},
		{name: "the last step ends while the controller is away", flags: "--on-timeout=requeue",
			before: slices.Concat(start, nearLimit), beats: []beat{
				{Delivered{Steps: 1}, "SignalSteps WINCH"}, {Progressed{StepsEnded: 1}, "SetTimer reports 5s"},
				{rangReports, "Thaw, Say unsaved timeout"}, {gate, "go"},
			}},
		{name: "a step that nobody could tell ends by itself", flags: "--on-timeout=requeue",
			before: slices.Concat(start, nearLimit), beats: []beat{
				{Delivered{Steps: 1}, "SignalSteps WINCH"}, {Relayed{Signal: wire.Warning}, "SetTimer reports 5s"},
				{Progressed{StepsEnded: 1}, ""}, {rangReports, "Thaw, Say unsaved timeout"}, {gate, "go"},
			}},

		{name: "preempted on 22.05", flags: "--on-preempt=checkpoint", before: savedGrace, beats: []beat{
			{mode(2205, true), "Say requeue preempt, Requeue"}, {Requeued{}, "Exit 85"},
		}},
		{name: "preempted on 24.11", flags: "--on-preempt=checkpoint", before: savedGrace, beats: []beat{
			{mode(2411, true), "Say yield preempt, Exit 85"},
		}},
		{name: "preempted under CANCEL", flags: "--on-preempt=checkpoint --on-timeout=requeue", before: savedGrace,
			beats: []beat{
				{mode(2205, false), "Say yield preempt, Exit 85"},
			}},
		{name: "preempted with no restarts left", flags: "--on-preempt=checkpoint --max-restarts=0", before: savedGrace,
			beats: []beat{
				{mode(2205, true), "Say note"}, {sigterm, "Query"},
				{Answered{Info: job.Info{Restarts: 1, Preempted: at(20)}}, "Say stop preempt, Exit 85"},
			}},
		{name: "scancel in the grace time", flags: "--on-preempt=checkpoint",
			before: slices.Concat(listening, graceBegan), beats: []beat{
				{sigterm, "Query"}, {Answered{Info: job.Info{Preempted: at(0)}}, "Say stop cancel, Teardown 28s slurm"},
			}},
		{name: "OOM in the grace time", flags: "--on-preempt=checkpoint --on-oom=abort",
			before: slices.Concat(listening, graceBegan), beats: []beat{
				{askedOne, "Say checkpoint preempt"}, {gatedKill, "SetTimer locate 500ms"}, {oneDone, "Thaw stop"},
				{gate, "137"},
				{exited(137), "Say oom oom, SignalSteps 63, Teardown 3s daemons"}, {Cleared{}, "Exit 137"},
			}},
		{name: "nobody to tell falls back on stop", flags: "--on-preempt=checkpoint",
			before: slices.Concat(listening, graceBegan), beats: []beat{
				{Delivered{Steps: 1}, "SignalSteps WINCH"}, {Relayed{Signal: wire.Warning}, "SetTimer reports 5s"},
				{rangReports, "Say unsaved preempt, SignalSteps TERM"},
				{Progressed{StepsEnded: 1}, "Thaw stop"}, {gate, "85"}, {exited(85), "Clear"}, {Cleared{}, "Query"},
			}},
		{name: "stop gives back the TERM that our warning replaced", flags: "--on-timeout=checkpoint", before: start,
			beats: []beat{
				{warning, "Query"}, {preempted, "Say preempt preempt, SignalSteps TERM"},
			}},
		{name: "finished in the grace time on 24.11", flags: "--on-preempt=continue", before: start, beats: []beat{
			{ok, "Clear"}, {Cleared{}, "Query"}, {preempted, "Say preempt preempt, Inspect"},
			{mode(2411, true), "Finish, Exit 0"},
		}},
		{name: "a step without a guard ends in the grace time", flags: "--on-preempt=continue", before: start,
			beats: []beat{
				{StepExposed{}, ""}, {gate, "go"}, {ExposedEnded{Count: 1}, "Query"}, {gate, "hold"},
				{preempted, "Say preempt preempt, Say note"}, {gate, "85"},
				{exited(85), "Clear"}, {Cleared{}, "Query"}, {preempted, "Inspect"},
				{mode(2205, true), "Say requeue preempt, Requeue"},
			}},
		{name: "or before it", flags: "--on-preempt=continue", before: start, beats: []beat{
			{StepExposed{}, ""}, {ExposedEnded{Count: 1}, "Query"}, {runs, ""}, {gate, "go"},
		}},
		{name: "checkpoint-command fails late", flags: "--checkpoint-command=false", before: commanded, beats: []beat{
			{gate, "hold"}, {CommandEnded{Err: job.ErrAway}, "Say note, Say unsaved manual"}, {gate, "go"},
		}},
		{name: "checkpoint-command succeeds", flags: "--checkpoint-command=true", before: commanded, beats: []beat{
			{CommandEnded{}, ""}, {gate, "85"},
		}},
		{name: "checkpoint-command runs on", flags: "--checkpoint-command=cat", before: commanded, beats: []beat{
			{rangCommand, ""}, {gate, "85"},
		}},
		{name: "a task's guard has passed a TERM on in doubt", flags: "--on-preempt=continue", before: start,
			beats: []beat{
				{StepInterrupted{Signal: syscall.SIGTERM}, "Query"}, {away, "SetTimer retry 5s"}, {gate, "hold"},
				{rangRetry, "Query"}, {preempted, "Say preempt preempt, Say note"}, {gate, "85"},
			}},
		{name: "the real srun reports a TERM", flags: "--on-preempt=continue", before: start, beats: []beat{
			{GateReached{Reaped: job.Status{Code: 143}}, "Query"}, {preempted, "Say preempt preempt, Say note"},
			{gate, "85"},
		}},
		{name: "an earlier attempt's failed step counts for nothing", flags: "--on-preempt=continue",
			past: record.Past{Attempt: 2}, beats: []beat{
				{Started{}, "Say start, Launch"}, {ok, "Clear"}, {Cleared{}, "Query"},
				{preempted, "Say preempt preempt, Inspect"},
				{Inspected{Preemption: &job.Preemption{Release: 2411, Requeues: true, StepFailed: true}},
					"Finish, Exit 0"},
			}},
		{name: "a look-up that fails leaves a preemption to Slurm", flags: "--on-preempt=checkpoint",
			before: savedGrace, beats: []beat{
				{Inspected{Err: errors.New("denied")}, "Say note"},
			}},
		{name: "a step that failed unseen may have been cut short", flags: "--on-preempt=continue", before: start,
			beats: []beat{
				{ok, "Clear"}, {Cleared{}, "Query"}, {preempted, "Say preempt preempt, Inspect"},
				{Inspected{Preemption: &job.Preemption{Release: 2411, Requeues: true, StepFailed: true}}, "Exit 0"},
			}},
		{name: "finished after an earlier preemption", flags: "--on-preempt=continue",
			past: record.Past{Attempt: 2, StillPreempted: true}, beats: []beat{
				{Started{}, "Say start, Launch"}, {exited(1), "Clear"}, {Cleared{}, "Query"}, {runs, "Inspect"},
				{mode(2411, true), "Finish, Exit 1"},
			}},
		{name: "finished work is not run again", past: record.Past{Attempt: 2, Finished: true, Status: 1},
			beats: []beat{
				{Started{}, "Say start, Exit 1"},
			}},

		{name: "a step that has died of TERM waits for a silent controller", flags: "--on-preempt=checkpoint",
			before: termedInSilence, beats: []beat{
				{rangRetry, "Query"}, {preempted, "Say preempt preempt, Deliver, Say note"},
				{Delivered{}, "Say unsaved preempt, SignalSteps TERM"}, {gate, "85"},
			}},
		{name: "but not for ever", flags: "--on-preempt=checkpoint", before: termedInSilence, beats: []beat{
			{5 * time.Minute, ""}, {rangRetry, "Query"}, {away, "SetTimer retry 5s"}, {gate, "go"},
		}},
		{name: "the final TERM may lag behind the word that the job is gone", flags: "--on-preempt=checkpoint",
			before: termedInSilence, beats: []beat{
				{rangRetry, "Query"}, {cancelled, "SetTimer retry 5s"}, {gate, "hold"}, {sigterm, "Query"},
			}},
		{name: "a later answer can show that the grace time has ended a step", flags: "--on-preempt=continue",
			before: start, beats: []beat{
				{StepExposed{}, ""}, {ExposedEnded{Count: 1}, "Query"}, {away, ""}, {ok, "Clear"}, {Cleared{}, "Query"},
				{preempted, "Say preempt preempt, Say note, Inspect"}, {mode(2411, true), "Say yield preempt, Exit 85"},
			}},
		{name: "or that it has not", flags: "--on-preempt=continue", before: start, beats: []beat{
			{-time.Minute, ""}, {StepExposed{}, ""}, {ExposedEnded{Count: 1}, "Query"}, {away, ""},
			{time.Minute, ""}, {Heard{}, "Query"}, {preempted, "Say preempt preempt"}, {gate, "go"},
		}},
		{name: "shells are thawed if the limit moves before the steps could report", flags: "--on-timeout=requeue",
			before: slices.Concat(start, nearLimit), beats: []beat{
				{Delivered{Steps: 1}, "SignalSteps WINCH"}, {rangRetry, "Query"},
				{postponed, "Say note, SetTimer limit 1h6m40s"},
				{Relayed{Signal: wire.Warning}, "SetTimer reports 5s"}, {rangReports, "Thaw"}, {gate, "go"},
			}},
		{name: "and a step that has ended meanwhile holds the script", flags: "--on-timeout=requeue",
			before: slices.Concat(start, nearLimit), beats: []beat{
				{Delivered{Steps: 1}, "SignalSteps WINCH"}, {Progressed{StepsEnded: 1}, "SetTimer reports 5s"},
				{rangRetry, "Query"}, {postponed, "Say note, SetTimer limit 1h6m40s"}, {gate, "hold"},
				{Signalled{Signal: wire.StepAsked}, "Thaw stop"}, {gate, "85"},
			}},
		{name: "a job that has ended during an inspection is not requeued", flags: "--on-timeout=retry --max-time=9h",
			before: outOfTime, beats: []beat{{rangLimit, "Query"}, {cancelled, ""}, {times(60, 999), ""}}},
		{name: "a TERM in doubt may be that of our requeue", flags: "--on-timeout=retry --max-time=9h",
			before: outOfTime, beats: []beat{
				{times(60, 999), "Say requeue timeout, Requeue"}, {Requeued{Err: job.ErrAway}, "SetTimer retry 2s"},
				{sigterm, "Query"}, {away, "Forward TERM, SetTimer retry 5s"}, {exited(143), "Teardown 28s daemons"},
				{Cleared{}, "Query"}, {requeued, "Update TimeLimit=120"}, {Updated{}, "Exit 85"},
			}},
		{name: "the TERM of a fallback can meet a later step", flags: "--on-preempt=checkpoint",
			before: slices.Concat(listening, graceBegan), beats: []beat{
				{Delivered{}, "Say unsaved preempt, SignalSteps TERM"},
				{GateReached{Reaped: job.Status{Code: 143}}, "Say note"}, {gate, "85"},
			}},
		{name: "a program may end unseen just before it would be asked again", flags: "--on-timeout=requeue",
			before: askedThenExtended, beats: []beat{
				{Ordered{Cause: record.Manual}, "Say note, Deliver, SetTimer expiry 2m0s"},
				{Delivered{}, "Thaw stop"}, {gate, "85"},
			}},
		{name: "a repeat is refused once the first has got through", flags: retry, before: retried, beats: []beat{
			{Requeued{Err: job.ErrAway}, "SetTimer retry 2s"}, {rangRetry, "Query"}, {runs, "Requeue"},
			{Requeued{Err: errors.New("no")}, "SetTimer retry 2s"}, {rangRetry, "Query"}, {requeued, "Update Mem=200"},
		}},
		{name: "but a second refusal counts", flags: retry, before: retried, beats: []beat{
			{Requeued{Err: job.ErrAway}, "SetTimer retry 2s"}, {rangRetry, "Query"}, {runs, "Requeue"},
			{Requeued{Err: errors.New("no")}, "SetTimer retry 2s"}, {rangRetry, "Query"}, {runs, "Requeue"},
			{Requeued{Err: errors.New("no")}, "Say give-up oom, Exit 137"},
		}},
		{name: "a script can fail as its exposed step ends", flags: "--on-preempt=continue --on-failure=requeue",
			before: start, beats: []beat{
				{StepExposed{}, ""}, {ExposedEnded{Count: 1}, "Query"}, {exited(3), ""}, {runs, "Clear"},
				{Cleared{}, "Query"}, {runs, "Say failure failure, Look"},
			}},
		{name: "a warning without an answer may have been a preemption",
			flags: "--on-timeout=checkpoint --on-preempt=checkpoint", before: listening, beats: slices.Concat([]beat{
				{warning, "Query"}, {away, "Say warning timeout, Deliver, SetTimer retry 5s"},
				{askedOne, "Say checkpoint timeout"},
			}, wound, []beat{{preempted, "Say preempt preempt, Inspect"}})},
		{name: "a trap may pass the request on to a step", flags: "--on-timeout=requeue",
			before: slices.Concat(start, nearLimit), beats: []beat{
				{Delivered{Trap: true, Steps: 1}, "Say checkpoint timeout, SignalSteps WINCH"},
				{Progressed{StepsEnded: 1}, "SetTimer reports 5s"}, {rangReports, "Thaw"}, {gate, "85"},
			}},

		{name: "a restart that cannot launch", past: record.Past{Attempt: 2}, beats: []beat{
			{Started{}, "Say start, Launch"}, {StepEnded{Away: true}, "Say launch launch"}, {gate, "85"},
			{exited(85), "Clear"}, {Cleared{}, "Query"}, {runs, "Say requeue launch, Requeue"},
		}},
		{name: "a restart whose second step launches", past: record.Past{Attempt: 2}, beats: []beat{
			{Started{}, "Say start, Launch"}, {StepEnded{}, "Say launch launch"}, {gate, "go"},
			{StepEnded{Launched: true}, ""}, {ok, "Clear"}, {Cleared{}, "Exit 0"},
		}},
		{name: "a restart that does without its refused step", past: record.Past{Attempt: 2}, beats: []beat{
			{Started{}, "Say start, Launch"}, {StepEnded{}, "Say launch launch"}, {ok, "Clear"}, {Cleared{}, "Exit 0"},
		}},
		{name: "a refused launch is requeued only once", past: record.Past{Attempt: 3, LastCause: record.Launch},
			beats: []beat{
				{Started{}, "Say start launch, Launch"}, {StepEnded{}, ""}, {exited(1), "Clear"}, {Cleared{}, "Exit 1"},
			}},
	} {
		t.Run(c.name, func(t *testing.T) {
			p := planWith(t, c.flags)
			if c.change != nil {
				c.change(&p)
			}
			c.past.Attempt = cmp.Or(c.past.Attempt, 1)
			m := ForBatch(p, c.past, news.Memory{}, restart.Roster{})
			play(t, m, p, slices.Concat(c.before, c.beats))
		})
	}
}
