package lifecycle

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"syscall"
	"testing"
	"time"

	"xbatch/internal/plan"
	"xbatch/internal/record"
	"xbatch/internal/slurm"
)

func TestBatch(t *testing.T) {
	const gate = "gate"
	var (
		start      = []beat{{Started{}, "Launch"}}
		listening  = []beat{{Started{}, "Launch listen"}}
		nearLimit  = []beat{{880 * time.Second, ""}, {warning, "Ask"}, {runs, "Say warning timeout, Deliver, SetTimer clock 1m50s"}}
		inGrace    = []beat{{Heard{}, "Ask"}, {preempted, "Say preempt preempt, Deliver"}}
		wound      = []beat{{oneDone, "Thaw stop"}, {gate, "85"}, {exited(85), "Clear"}, {Cleared{}, "Ask"}}
		savedEarly = slices.Concat(start, nearLimit, []beat{{toldOne, "Say checkpoint timeout"}}, wound)
		savedGrace = slices.Concat(listening, inGrace, []beat{{toldOne, "Say checkpoint preempt"}}, wound, []beat{{preempted, "Inspect"}})
		killed     = slices.Concat(start, []beat{
			{OOMKilled{}, "SetTimer gate 500ms"}, {GateReached{}, "Say oom oom, SignalSteps 63, Teardown 3s spare"}, {gate, "137"}, {exited(137), "Teardown 3s"},
		})
		lostRequeue = slices.Concat(start, nearLimit, []beat{
			{Delivered{}, "Say unsaved timeout"}, {110 * time.Second, ""}, {Rang{Clock}, "Ask"}, {runs, "Say requeue timeout, Requeue"},
			{Requeued{slurm.ErrAway}, "SetTimer clock 2s"},
		})
		asks85 = slices.Concat(start, []beat{{exited(85), "Clear"}, {Cleared{}, "Ask"}})
	)
	mode := func(release slurm.Release, requeues bool) Inspected {
		return Inspected{Preemption: slurm.Preemption{Release: release, Requeues: requeues}}
	}
	memory := func(size, units, ceiling int) Inspected {
		return Inspected{Memory: slurm.Memory{Field: "Mem", Size: size, Units: units, Ceiling: ceiling}}
	}
	for _, c := range []struct {
		name, flags string
		change      func(*plan.Plan)
		past        record.Past
		before      []beat
		beats       []beat
	}{
		{name: "a healthy job asks nothing", before: start, beats: []beat{{gate, "go"}, {exited(3), "Clear"}, {Cleared{}, "Exit 3"}}},
		{name: "85 means nothing unless asked for", before: start, beats: []beat{{exited(85), "Clear"}, {Cleared{}, "Exit 85"}}},
		{name: "signals are passed on", before: start, beats: []beat{
			{Signalled{Signal: syscall.SIGUSR1}, "Forward USR1"}, {Signalled{syscall.SIGHUP, true}, "Forward HUP group"}, {warning, "Forward WINCH"},
		}},
		{name: "scancel", before: start, beats: []beat{
			{sigterm, "Ask"}, {cancelled, "Say stop cancel, Teardown 28s"}, {sigterm, ""}, {Interrupted{}, ""}, {gate, "143"},
			{exited(143), ""}, {Cleared{Killed: []string{"x"}}, "Say note, Exit 143"},
		}},
		{name: "a user's TERM starts no clock", before: start, beats: []beat{{sigterm, "Ask"}, {runs, "Forward TERM"}, {gate, "go"}}},
		{name: "nor does one in doubt, until the script ends", before: start, beats: []beat{{sigterm, "Ask"}, {away, "Forward TERM"}, {exited(143), "Teardown 28s"}}},
		{name: "an answer from before the TERM is not trusted", flags: "--on-preempt=checkpoint", before: listening, beats: []beat{
			{Heard{}, "Ask"}, {sigterm, ""}, {runs, "Ask"}, {timedOut, "Say stop timeout, Teardown 28s"},
		}},
		{name: "the script dies before the answer", change: func(p *plan.Plan) { p.Site.SignalsAll = true }, before: start, beats: []beat{
			{Signalled{syscall.SIGTERM, true}, "Ask"}, {exited(143), ""}, {cancelled, "Say stop cancel, Teardown 28s all"}, {Cleared{}, "Exit 143"},
		}},
		{name: "a job that was warned and requeued itself is stopped fast", change: func(p *plan.Plan) { p.Job.OwnSignal = syscall.SIGUSR1 }, before: start, beats: []beat{
			{Signalled{Signal: syscall.SIGUSR1}, "Forward USR1"}, {sigterm, "Ask"}, {requeued, "Say stop requeue, Teardown 5s"},
		}},
		{name: "observe only talks", flags: "--guard=observe --on-timeout=requeue", before: start, beats: []beat{
			{OOMKilled{}, "Say oom"}, {sigterm, "Forward TERM, Say note"}, {exited(85), "Exit 85"},
		}},

		{name: "OOM", before: killed, beats: []beat{{Cleared{}, "Exit 137"}}},
		{name: "OOM under warn", flags: "--on-oom=warn", before: start, beats: []beat{{OOMKilled{}, "Say oom"}, {gate, "go"}, {ok, "Clear"}, {Cleared{}, "Exit 0"}}},
		{name: "OOM in a step that asked to abort", flags: "--on-oom=warn", before: start, beats: []beat{
			{Signalled{Signal: StepOOM}, "Say oom oom, SignalSteps 63, Teardown 3s spare"}, {gate, "137"},
		}},
		{name: "OOM in the last command", before: start, beats: []beat{
			{OOMKilled{}, "SetTimer gate 500ms"}, {ok, "Say oom oom, SignalSteps 63, Teardown 3s"}, {Cleared{}, "Exit 137"},
		}},
		{name: "OOM in a script that never reaches the gate", before: start, beats: []beat{
			{OOMKilled{}, "SetTimer gate 500ms"}, {Rang{Gate}, "Say oom oom, SignalSteps 63, Teardown 3s spare"},
			{Drained{}, "SetTimer gate 1s"}, {Rang{Gate}, "Teardown 3s"},
		}},
		{name: "OOM after the gate has given way", before: start, beats: []beat{{Ungated{}, ""}, {OOMKilled{}, "Say oom oom, SignalSteps 63, Teardown 3s"}}},
		{name: "OOM in a step, on two nodes", before: start, beats: []beat{
			{Signalled{Signal: StepOOM}, "Say oom oom, SignalSteps 63, Teardown 3s spare"}, {Signalled{Signal: StepOOM}, ""},
			{GateReached{}, ""}, {Drained{}, "SetTimer gate 1s"}, {Rang{Gate}, ""},
		}},
		{name: "retry doubles", flags: "--on-oom=retry --max-mem=1G", before: killed, beats: []beat{
			{Cleared{}, "Ask"}, {runs, "Inspect"}, {memory(100, 1, 4000), "Say requeue oom, Requeue Mem=200"},
			{sigterm, "Ask"}, {requeued, ""}, {Requeued{}, "Exit 137"},
		}},
		{name: "a late requeue still gets its memory", flags: "--on-oom=retry --max-mem=1G", before: killed, beats: []beat{
			{Cleared{}, "Ask"}, {runs, "Inspect"}, {memory(100, 1, 4000), "Say requeue oom, Requeue Mem=200"},
			{Requeued{slurm.ErrAway}, "SetTimer clock 2s"}, {sigterm, "Ask"}, {requeued, "Update Mem=200, Exit 137"},
		}},
		{name: "a repeated requeue does not double again", flags: "--on-oom=retry --max-mem=1G", before: killed, beats: []beat{
			{Cleared{}, "Ask"}, {runs, "Inspect"}, {memory(100, 1, 4000), "Say requeue oom, Requeue Mem=200"},
			{Requeued{slurm.ErrAway}, "SetTimer clock 2s"}, {Rang{Clock}, "Ask"}, {runs, "Requeue Mem=200"},
		}},
		{name: "retry shares max-mem among CPUs", flags: "--on-oom=retry --max-mem=1G", before: killed, beats: []beat{
			{Cleared{}, "Ask"}, {runs, "Inspect"}, {memory(200, 4, 1000), "Say requeue oom, Requeue Mem=256"},
		}},
		{name: "retry stops at the node's size", flags: "--on-oom=retry --max-mem=1T", before: killed, beats: []beat{
			{Cleared{}, "Ask"}, {runs, "Inspect"}, {memory(4000, 1, 4000), "Say give-up oom, Exit 137"},
		}},

		{name: "an early warning waits for our clock", flags: "--on-timeout=requeue", before: start, beats: []beat{
			{850 * time.Second, ""}, {warning, "Ask"}, {runs, "SetTimer clock 30s"}, {gate, "go"}, {ok, "Clear"}, {Cleared{}, "Exit 0"},
		}},
		{name: "the user's own signal means a timer", flags: "--on-timeout=requeue", change: func(p *plan.Plan) { p.Job.OurWarning = false }, beats: []beat{
			{Started{}, "Launch, Ask"}, {runs, "SetTimer clock 14m40s"}, {880 * time.Second, ""}, {Rang{Clock}, "Ask"}, {extended, "SetTimer clock 1h6m40s"},
		}},
		{name: "timeout requeues", flags: "--on-timeout=requeue", before: savedEarly, beats: []beat{{runs, "Say requeue timeout, Requeue"}, {Requeued{}, "Exit 85"}}},
		{name: "timeout only saves", flags: "--on-timeout=checkpoint", before: savedEarly[:len(savedEarly)-1], beats: []beat{{Cleared{}, "Say checkpoint timeout, Exit 85"}}},
		{name: "scancel in a checkpoint", flags: "--on-timeout=requeue", before: savedEarly, beats: []beat{{cancelled, "Say stop cancel, Exit 85"}}},
		{name: "a job that requeued itself", flags: "--on-timeout=requeue", before: savedEarly, beats: []beat{{requeued, "Say stop requeue, Exit 85"}}},
		{name: "max-restarts", flags: "--on-timeout=requeue --max-restarts=0", before: asks85, beats: []beat{{runs, "Say give-up requested, Exit 85"}}},
		{name: "--no-requeue", flags: "--on-timeout=requeue", change: func(p *plan.Plan) { p.Job.NoRequeue = true }, before: asks85, beats: []beat{{runs, "Say give-up requested, Exit 85"}}},
		{name: "a requeue that timed out is not made twice", flags: "--on-timeout=requeue", before: asks85, beats: []beat{
			{away, "SetTimer clock 2s"}, {Rang{Clock}, "Ask"}, {runs, "Say requeue requested, Requeue"},
			{Requeued{slurm.ErrAway}, "SetTimer clock 2s"}, {Rang{Clock}, "Ask"}, {requeued, "Exit 85"},
		}},
		{name: "a refused requeue", flags: "--on-timeout=requeue", before: asks85, beats: []beat{
			{runs, "Say requeue requested, Requeue"}, {Requeued{errors.New("disabled")}, "Say give-up requested, Exit 85"},
		}},
		{name: "a controller that stays away", flags: "--on-timeout=requeue", before: asks85, beats: []beat{{time.Hour, ""}, {away, "Say give-up requested, Exit 85"}}},
		{name: "a silent controller does not cost the checkpoint", flags: "--on-timeout=requeue", before: start, beats: []beat{
			{warning, "Ask"}, {away, "Say warning timeout, Deliver, SetTimer clock 5s"},
		}},
		{name: "nobody to tell, and the job finishes", flags: "--on-timeout=requeue", before: slices.Concat(start, nearLimit), beats: []beat{
			{Delivered{}, "Say unsaved timeout"}, {gate, "go"}, {ok, "Clear"}, {Cleared{}, "Exit 0"},
		}},
		{name: "still running at the deadline", flags: "--on-timeout=requeue", before: slices.Concat(start, nearLimit), beats: []beat{
			{toldOne, "Say checkpoint timeout"}, {110 * time.Second, ""}, {Rang{Clock}, "Ask"}, {runs, "Say requeue timeout, Requeue"}, {Requeued{}, ""},
			{sigterm, "Ask"}, {requeued, "Teardown 5s"}, {ok, ""}, {Cleared{}, "Exit 85"},
		}},
		{name: "the script finishes after a requeue that got no reply", flags: "--on-timeout=requeue", before: lostRequeue, beats: []beat{
			{ok, "Clear"}, {Cleared{}, "Exit 0"},
		}},
		{name: "the limit is extended after one", flags: "--on-timeout=requeue", before: lostRequeue, beats: []beat{
			{Rang{Clock}, "Ask"}, {extended, "Say note, Thaw, SetTimer clock 1h4m50s"},
			{exited(85), "Clear"}, {Cleared{}, "Ask"}, {extended, "Say requeue requested, Requeue"},
		}},
		{name: "one that was carried out after all", flags: "--on-timeout=requeue", before: lostRequeue, beats: []beat{
			{sigterm, "Ask"}, {requeued, "Teardown 28s"}, {ok, ""}, {Cleared{}, "Exit 85"},
		}},
		{name: "or may have been", flags: "--on-timeout=requeue", before: lostRequeue, beats: []beat{
			{sigterm, "Ask"}, {away, "Forward TERM, SetTimer clock 5s"}, {ok, "Teardown 28s"}, {Cleared{}, "Exit 85"},
		}},
		{name: "the next attempt is already running", flags: "--on-timeout=requeue", before: asks85, beats: []beat{
			{Answered{Status: slurm.Status{Running: true, Restarts: 1, Start: at(60)}}, "Say stop requeue, Exit 85"},
		}},
		{name: "a step's report comes late", flags: "--on-timeout=requeue", before: slices.Concat(start, nearLimit), beats: []beat{
			{Delivered{Steps: true}, "SignalSteps WINCH"}, {Relayed{Warning}, "SetTimer reports 5s"}, {Rang{Reports}, "Thaw, Say unsaved timeout"},
			{Signalled{Signal: StepTold}, "Say checkpoint timeout"}, {Signalled{Signal: StepTold}, ""}, {Progressed{StepsEnded: 1}, "Thaw stop"}, {gate, "85"},
		}},
		{name: "extended after the save was asked for", flags: "--on-timeout=requeue", before: slices.Concat(start, nearLimit), beats: []beat{
			{toldOne, "Say checkpoint timeout"}, {110 * time.Second, ""}, {Rang{Clock}, "Ask"}, {extended, "Say note, Thaw, SetTimer clock 1h4m50s"},
			{oneDone, ""}, {gate, "go"}, {ok, "Clear"}, {Cleared{}, "Exit 0"},
		}},
		{name: "the limit is lifted after the save was asked for", flags: "--on-timeout=requeue", before: slices.Concat(start, nearLimit), beats: []beat{
			{toldOne, "Say checkpoint timeout"}, {110 * time.Second, ""}, {Rang{Clock}, "Ask"}, {Answered{Status: slurm.Status{Running: true}}, "Say note, Thaw"},
			{oneDone, ""}, {ok, "Clear"}, {Cleared{}, "Exit 0"},
		}},
		{name: "a trap ends the wait while the program saves", flags: "--on-timeout=requeue", before: slices.Concat(start, nearLimit), beats: []beat{
			{Delivered{Told: []string{"prog"}, Trap: true}, "Say checkpoint timeout"}, {gate, "hold"}, {ok, ""}, {oneDone, "Thaw stop, Clear"},
		}},
		{name: "a step ends before its report", flags: "--on-timeout=requeue", before: slices.Concat(start, nearLimit), beats: []beat{
			{Delivered{Steps: true}, "SignalSteps WINCH"}, {Relayed{Warning}, "SetTimer reports 5s"}, {Progressed{StepsEnded: 1}, ""}, {gate, "hold"},
			{Signalled{Signal: StepTold}, "Thaw stop"}, {gate, "85"},
		}},
		{name: "the last step ends while the controller is away", flags: "--on-timeout=requeue", before: slices.Concat(start, nearLimit), beats: []beat{
			{Delivered{Steps: true}, "SignalSteps WINCH"}, {Progressed{StepsEnded: 1}, "SetTimer reports 5s"}, {Rang{Reports}, "Thaw, Say unsaved timeout"}, {gate, "go"},
		}},
		{name: "a step that nobody could tell ends by itself", flags: "--on-timeout=requeue", before: slices.Concat(start, nearLimit), beats: []beat{
			{Delivered{Steps: true}, "SignalSteps WINCH"}, {Relayed{Warning}, "SetTimer reports 5s"}, {Progressed{StepsEnded: 1}, ""}, {Rang{Reports}, "Thaw, Say unsaved timeout"}, {gate, "go"},
		}},

		{name: "preempted on 22.05", flags: "--on-preempt=checkpoint", before: savedGrace, beats: []beat{{mode(2205, true), "Say requeue preempt, Requeue"}, {Requeued{}, "Exit 85"}}},
		{name: "preempted on 24.11", flags: "--on-preempt=checkpoint", before: savedGrace, beats: []beat{{mode(2411, true), "Say yield preempt, Exit 85"}}},
		{name: "preempted under CANCEL", flags: "--on-preempt=checkpoint --on-timeout=requeue", before: savedGrace, beats: []beat{{mode(2205, false), "Say yield preempt, Exit 85"}}},
		{name: "preempted with no restarts left", flags: "--on-preempt=checkpoint --max-restarts=0", before: savedGrace, beats: []beat{
			{mode(2205, true), "Say note"}, {sigterm, "Ask"}, {Answered{Status: slurm.Status{Restarts: 1, Preempted: at(20)}}, "Say stop preempt, Exit 85"},
		}},
		{name: "scancel in the grace time", flags: "--on-preempt=checkpoint", before: slices.Concat(listening, inGrace), beats: []beat{
			{sigterm, "Ask"}, {Answered{Status: slurm.Status{Preempted: at(0)}}, "Say stop cancel, Teardown 28s"},
		}},
		{name: "OOM in the grace time", flags: "--on-preempt=checkpoint", before: slices.Concat(listening, inGrace), beats: []beat{
			{toldOne, "Say checkpoint preempt"}, {OOMKilled{}, "SetTimer gate 500ms"}, {oneDone, "Thaw stop"}, {gate, "137"},
			{exited(137), "Say oom oom, SignalSteps 63, Teardown 3s"}, {Cleared{}, "Exit 137"},
		}},
		{name: "nobody to tell falls back on stop", flags: "--on-preempt=checkpoint", before: slices.Concat(listening, inGrace), beats: []beat{
			{Delivered{Steps: true}, "SignalSteps WINCH"}, {Relayed{Warning}, "SetTimer reports 5s"}, {Rang{Reports}, "Thaw, Say unsaved preempt, SignalSteps TERM"},
			{ok, "Clear"}, {Cleared{}, "Exit 0"},
		}},
		{name: "stop gives back the TERM that our warning replaced", flags: "--on-timeout=checkpoint", before: start, beats: []beat{
			{warning, "Ask"}, {preempted, "Say preempt preempt, SignalSteps TERM"},
		}},
		{name: "finished in the grace time on 24.11", flags: "--on-preempt=continue", before: start, beats: []beat{
			{ok, "Clear"}, {Cleared{}, "Ask"}, {preempted, "Say preempt preempt, Inspect"}, {mode(2411, true), "Finish, Exit 0"},
		}},
		{name: "a step without a guard may have been cut short", flags: "--on-preempt=continue", before: start, beats: []beat{
			{StepExposed{}, ""}, {ok, "Clear"}, {Cleared{}, "Ask"}, {preempted, "Say preempt preempt, Exit 0"},
		}},
		{name: "so may one that failed", flags: "--on-preempt=continue", before: start, beats: []beat{
			{ok, "Clear"}, {Cleared{}, "Ask"}, {preempted, "Say preempt preempt, Inspect"},
			{Inspected{Preemption: slurm.Preemption{Release: 2411, Requeues: true, StepFailed: true}}, "Exit 0"},
		}},
		{name: "finished under an old mark", flags: "--on-preempt=continue", past: record.Past{Attempt: 2, Marked: true}, beats: []beat{
			{Started{}, "Say start, Launch"}, {exited(1), "Clear"}, {Cleared{}, "Ask"}, {runs, "Inspect"}, {mode(2411, true), "Finish, Exit 1"},
		}},
		{name: "finished work is not run again", past: record.Past{Attempt: 2, Finished: true, Status: 1}, beats: []beat{{Started{}, "Say start, Exit 1"}}},

		{name: "a restart that cannot launch", past: record.Past{Attempt: 2}, beats: []beat{
			{Started{}, "Say start, Launch"}, {StepEnded{Away: true}, "Say launch launch"}, {gate, "85"}, {exited(85), "Clear"}, {Cleared{}, "Ask"}, {runs, "Say requeue launch, Requeue"},
		}},
		{name: "a restart whose second step launches", past: record.Past{Attempt: 2}, beats: []beat{
			{Started{}, "Say start, Launch"}, {StepEnded{}, "Say launch launch"}, {gate, "go"}, {StepEnded{Launched: true}, ""}, {ok, "Clear"}, {Cleared{}, "Exit 0"},
		}},
		{name: "a restart that does without its refused step", past: record.Past{Attempt: 2}, beats: []beat{
			{Started{}, "Say start, Launch"}, {StepEnded{}, "Say launch launch"}, {ok, "Clear"}, {Cleared{}, "Exit 0"},
		}},
		{name: "a refused launch is requeued only once", past: record.Past{Attempt: 3, LastCause: record.Launch}, beats: []beat{
			{Started{}, "Say start launch, Launch"}, {StepEnded{}, ""}, {exited(1), "Clear"}, {Cleared{}, "Exit 1"},
		}},
	} {
		t.Run(c.name, func(t *testing.T) {
			p := planWith(t, c.flags)
			if c.change != nil {
				c.change(&p)
			}
			play(t, NewBatch(p, cmp.Or(c.past, record.Past{Attempt: 1}), Memory{}, p.Gated()), slices.Concat(c.before, c.beats), verdict)
		})
	}
}

func verdict(b Batch) string {
	switch status, hold := b.Verdict(false); {
	case !b.GateRaised() || !hold && status == 0:
		return "go"
	case hold:
		return "hold"
	default:
		return fmt.Sprint(status)
	}
}
