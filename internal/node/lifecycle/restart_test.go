package lifecycle

import (
	"slices"
	"syscall"
	"testing"
	"time"

	"xbatch/internal/job"
	"xbatch/internal/node/lifecycle/action"
	"xbatch/internal/node/lifecycle/blame"
	. "xbatch/internal/node/lifecycle/event" //nolint:revive // the tables speak in events
	"xbatch/internal/node/lifecycle/restart"
	"xbatch/internal/node/wire"
	"xbatch/internal/record"
	"xbatch/internal/record/news"
	"xbatch/internal/survey"
)

func TestRestartInPlace(t *testing.T) {
	const gate, halts = "gate", "SignalSteps 60, Teardown 28s spare"
	const restarts = "Say restart failure, Renew 2 n1 n2, Say start failure, Prepare"
	var (
		allWell = Looked{Sight: blame.Sight{Nodes: survey.Survey{{Name: "n1"}, {Name: "n2"}}}}
		n2Dead  = Looked{Sight: blame.Sight{Nodes: survey.Survey{{Name: "n1"}, {Name: "n2", Fault: survey.NoAnswer}}}}
		noPulse = PulseChanged{Silent: []string{"n2"}}
		onSpare = record.Event{Kind: record.TaskFailed, Signal: int(syscall.SIGSEGV), Task: &record.Task{Node: "n3"}}
		fails   = []beat{
			{Signalled{Signal: wire.StepFailed}, "FindFailure"},
			{FailureFound{Status: job.Status{Code: 3}}, "Say failure failure, Look, SetTimer glance 2.5s"},
		}
		ends    = []beat{{exited(3), "Teardown 28s daemons"}, {quitRelayed, ""}, {Cleared{}, "Query"}}
		stopped = slices.Concat(fails, []beat{{allWell, halts}}, ends)
		died    = []beat{
			{noPulse, "Look"}, {n2Dead, "Say node node, " + halts + ", Abandon n2"}, {gate, "85"}, {quitRelayed, ""},
			{exited(85), "Teardown 28s daemons, Abandon n2 daemons"}, {Cleared{}, "Query"},
		}
	)
	for _, c := range []struct {
		name, flags   string
		before, beats []beat
	}{
		{"the same nodes serve again", "", stopped, []beat{{runs, restarts}, {Prepared{}, "Launch"}, {gate, "go"}}},
		{"not after scancel", "", stopped, []beat{{cancelled, "Say stop cancel, Exit 3"}}},
		{"nor between the attempts", "", stopped, []beat{
			{runs, restarts}, {sigterm, "Query"}, {Prepared{}, ""}, {cancelled, "Say stop cancel, Exit 143"},
		}},
		{"nor after the owner's signal", "", fails, slices.Concat(
			[]beat{{allWell, halts}, {Signalled{Signal: syscall.SIGINT}, "Forward INT"}}, ends,
			[]beat{{runs, "Say give-up failure, Exit 3"}},
		)},
		{"Slurm's count does not know of it", "", stopped, []beat{
			{runs, restarts}, {Prepared{}, "Launch"}, {sigterm, "Query"},
			{requeued, "Say stop requeue, Teardown 28s slurm"},
		}},
		{"the order to quit must be over", "", fails, []beat{
			{allWell, halts}, {exited(3), "Teardown 28s daemons"}, {Cleared{}, ""}, {quitRelayed, "Query"},
		}},
		{"and not astray", "", fails, []beat{
			{allWell, halts}, {Relayed{Signal: wire.Quit, IsAstray: true}, ""}, {exited(3), "Teardown 28s daemons"},
			{Cleared{}, "Query"}, {runs, "Say note, Say requeue failure, Requeue"},
		}},
		{"a slow look does not hold up the stop", "", fails, []beat{
			{Rang{Timer: action.Glance}, halts}, {gate, "3"}, {quitRelayed, ""}, {n2Dead, "Abandon n2"},
		}},
		{"the time limit is seen to afresh", "--on-timeout=requeue", stopped, []beat{
			{runs, restarts}, {Prepared{TookTime: true}, "Launch, Query"}, {runs, "SetTimer limit 14m40s"},
		}},
		{"unless it is near", "--on-timeout=requeue", stopped, []beat{
			{900 * time.Second, ""}, {runs, "Say note, Say requeue failure, Requeue"},
		}},
		{"a preempted job is not kept", "", stopped, []beat{
			{preempted, "Say preempt preempt, Say note, Say requeue failure, Requeue"},
		}},
		{"a spare takes over from a dead node", "", died, []beat{
			{runs, "Say suspect, Say restart node, Renew 2 n1 n3 crowded, Say start node, Prepare"},
		}},
		{"but not one without a pulse", "", died, []beat{
			{PulseChanged{Silent: []string{"n2", "n3"}}, ""}, {runs, "Inspect"},
		}},
		{"unless the guard's own node has none either", "", died, []beat{
			{PulseChanged{Silent: []string{"n1", "n2", "n3"}}, ""},
			{runs, "Say suspect, Say restart node, Renew 2 n1 n3 crowded, Say start node, Prepare"},
		}},
		{"no spare takes over where steps take turns", "", []beat{{StepsShare{}, ""}}, slices.Concat(
			died, []beat{{runs, "Inspect"}},
		)},
		{"even if they begin to only afterwards", "", died, []beat{
			{runs, "Say suspect, Say restart node, Renew 2 n1 n3 crowded, Say start node, Prepare"},
			{Prepared{}, "Launch"}, {StepsShare{}, "Say node node, " + halts},
		}},
		{"a spare that a step has strayed to adds no node", "", fails, slices.Concat(
			[]beat{{Looked{Sight: blame.Sight{Nodes: allWell.Sight.Nodes, Failures: []record.Event{onSpare}}}, halts}},
			ends, []beat{{runs, "Say suspect, " + restarts}},
		)},
		{"a request to save must not reach the next attempt", "--on-timeout=checkpoint", nil, slices.Concat(
			[]beat{{Relayed{Signal: wire.Warning, IsAstray: true}, ""}}, stopped,
			[]beat{{runs, "Say note, Say requeue failure, Requeue"}},
		)},
		{"a preemption may be why mpirun fails", "--on-preempt=continue", nil, []beat{
			{StepFailed{Launcher: "mpirun", Status: job.Status{Code: 1}}, "Query"}, {gate, "hold"},
			{runs, fails[1].want},
		}},
		{"a missing pulse is no proof", "", nil, []beat{
			{noPulse, "Look"}, {gate, "go"}, {allWell, "SetTimer recheck 10s"},
			{Rang{Timer: action.Recheck}, "Look"}, {allWell, "SetTimer recheck 20s"},
		}},
		{"nor is a silent slurmd", "", nil, []beat{{noPulse, "Look"}, {PulseChanged{}, ""}, {n2Dead, ""}}},
		{"a dead spare stops nothing", "", nil, []beat{{PulseChanged{Silent: []string{"n3"}}, ""}}},
		{"a killed step waits for a look", "", nil, []beat{
			{StepInterrupted{Signal: syscall.SIGKILL}, "Look"}, {gate, "hold"}, {allWell, ""}, {gate, "go"},
		}},
		{"which may find a dead node", "", nil, []beat{
			{StepInterrupted{}, "Look"}, {ok, ""},
			{n2Dead, "Say node node, SignalSteps 60, Abandon n2, Teardown 28s daemons, Abandon n2 daemons"},
		}},
		{"mpirun fails for its ranks", "", nil, []beat{
			{StepFailed{Launcher: "mpirun", Status: job.Status{Code: 139}}, fails[1].want},
		}},
		{"unless the owner has ended its step", "", nil, []beat{
			{StepInterrupted{Signal: syscall.SIGTERM}, ""}, {StepFailed{Status: job.Status{Code: 1}}, ""},
		}},
		{"a node that keeps a process is replaced", "", stopped, []beat{
			{runs, restarts},
			{Prepared{Objection: &Objection{
				Cause: record.DeadNode, Blame: news.Blame{Nodes: []string{"n2"}, Ground: record.HoldsLeftovers},
			}}, "Query"},
			{runs, "Say note, Renew 2 n1 n3, Prepare"},
		}},
	} {
		t.Run(c.name, func(t *testing.T) {
			p := planWith(t, "--on-failure=restart --spare-nodes=1 "+c.flags)
			p.Job.Node = "n1"
			roster := restart.NewRoster([]string{"n1", "n2", "n3"}, "n1", 2)
			m := ForBatch(p, record.Past{Attempt: 1}, news.Memory{}, roster)
			play(t, m, p, slices.Concat([]beat{{Started{}, "Launch"}}, c.before, c.beats))
		})
	}
}
