package lifecycle

import (
	"errors"
	"testing"
	"time"

	"xbatch/internal/job"
	. "xbatch/internal/node/lifecycle/event" //nolint:revive // the tables speak in events
	"xbatch/internal/node/oom"
	"xbatch/internal/node/wire"
	"xbatch/internal/plan"
	"xbatch/internal/record/news"
)

func TestTask(t *testing.T) {
	var (
		start      = beat{Started{}, "Launch"}
		lost       = Ended{Status: job.Status{Code: 1}, Killed: true}
		detached   = Ended{Leftovers: true}
		delivery   = beat{askedOne, "Report 62, SetTimer expiry 2m15s, Say checkpoint"}
		lostReport = beat{Reported{Signal: wire.StepAsked, Lost: true}, "Say note, SetTimer resend 5s"}
		alone      = func(p *plan.Plan) { p.Job = plan.Job{} }
		daemon     = func(p *plan.Plan) { p.Step.Token = "token" }
	)
	for _, c := range []struct {
		name, flags string
		change      func(*plan.Plan)
		beats       []beat
	}{
		{"a healthy task leaves its children to Slurm", "", nil, []beat{
			start, {usr1, "Forward USR1"}, {warning, "Forward WINCH"}, {detached, "Exit 0"},
		}},
		{"an order to save is never passed on", "--guard=observe", nil, []beat{
			start, {Signalled{Signal: wire.Save}, ""},
		}},
		{"a failure is only recorded", "", nil, []beat{start, {exited(3), "Note, Exit 3"}}},
		{"or reported", "--on-failure=abort", nil, []beat{
			start, {exited(3), "Note, Report 63, Teardown 28s"}, {Cleared{}, ""}, {Reported{}, "SetTimer reports 5s"},
			{Signalled{Signal: wire.Quit}, "Exit 3"},
		}},
		{"a signal from outside is no failure", "--on-failure=abort", nil, []beat{
			start, {usr1, "Forward USR1"}, {exited(138), "Exit 138"},
		}},
		{"nor is a TERM that has reached the task first", "--on-failure=abort",
			func(p *plan.Plan) { p.Site.SignalsAll = true }, []beat{
				start, {exited(143), "SetTimer survive 200ms, Exit 143"},
			}},
		{"or an order that has", "--on-failure=abort", func(p *plan.Plan) { alone(p); p.Site.SignalsAll = true },
			[]beat{
				start, {Ended{Status: job.Status{Signal: wire.Quit}}, "Teardown 28s"}, {Cleared{}, "Exit 0"},
			}},
		{"nor what a task makes of a signal", "--on-failure=abort", nil, []beat{
			start, {usr1, "Forward USR1"}, {exited(1), "Exit 1"},
		}},
		{"which must not bring the job back", "--on-failure=requeue", nil, []beat{
			start, {usr1, "Forward USR1"}, {exited(1), "Excuse, Exit 1"},
		}},
		{"unless that was long ago", "--on-failure=abort", nil, []beat{
			start, {usr1, "Forward USR1"}, {time.Hour, ""}, {exited(1), "Note, Report 63, Teardown 28s"},
		}},
		{"a task that has outlived a request to save can fail", "--on-failure=abort --on-timeout=requeue", nil, []beat{
			start, {warning, "Deliver"}, delivery, {Reported{}, ""}, {rangExpiry, ""},
			{Progressed{Ended: 1, Worst: job.Status{Code: 3}}, "Thaw stop"},
			{exited(143), "Note, Report 63, Teardown 28s"},
		}},
		{"an observer only says what would follow", "--guard=observe --on-failure=abort", nil, []beat{
			start, {warning, "Forward WINCH"}, {exited(3), "Say task-failure, Exit 3"},
		}},
		{"but obeys a batch guard that acts", "--guard=observe", nil, []beat{
			start, {OOMKilled{}, "Say oom"}, {Signalled{Signal: wire.Abort}, "Teardown 3s"}, {ok, ""},
			{Cleared{}, "Exit 137"},
		}},
		{"nor is a kill", "--on-failure=abort --on-oom=warn", nil, []beat{
			start, {OOMKilled{}, "Say oom"}, {exited(137), "Exit 137"},
		}},
		{"one that dies of TERM costs no request", "", nil, []beat{
			start, {sigterm, "Forward TERM, SetTimer survive 200ms"}, {exited(143), "Exit 143"},
		}},
		{"the final TERM", "", nil, []beat{
			start, {sigterm, "Forward TERM, SetTimer survive 200ms"}, {sigterm, ""}, {rangSurvive, "Query"},
			{cancelled, "Teardown 28s slurm top"},
			{sigterm, ""}, {exited(137), ""}, {Cleared{Killed: []string{"x"}}, "Say note, Exit 137"},
		}},
		{"a shell dies of it before its program", "", nil, []beat{
			start, {sigterm, "Forward TERM, SetTimer survive 200ms"}, {detached, "Query"},
			{cancelled, "Teardown 28s slurm top"},
		}},
		{"a grace TERM starts no clock", "", nil, []beat{
			start, {sigterm, "Forward TERM, SetTimer survive 200ms"}, {rangSurvive, "Query"}, {preempted, ""},
			{sigterm, "Forward TERM, SetTimer survive 200ms"},
		}},
		{"a second TERM during the question is not lost", "", nil, []beat{
			start, {sigterm, "Forward TERM, SetTimer survive 200ms"}, {rangSurvive, "Query"}, {sigterm, ""},
			{runs, "Forward TERM, SetTimer survive 200ms"},
		}},
		{"where Slurm signals everyone", "--on-preempt=continue", func(p *plan.Plan) { p.Site.SignalsAll = true },
			[]beat{
				start, {usr1, ""}, {sigterm, "SetTimer survive 200ms"}, {rangSurvive, "Query"},
				{requeued, "Teardown 28s slurm all"},
			}},
		{"continue holds only Slurm's TERM", "--on-preempt=continue", nil, []beat{
			start, {sigterm, "Query"}, {runs, "Forward TERM"}, {sigterm, "Query"}, {preempted, "Say preempt"},
			{sigterm, "Query"}, {preempted, "Forward TERM"}, {sigterm, "Query"}, {requeued, "Teardown 28s slurm"},
		}},
		{"also after a warning that reached nobody", "--on-preempt=continue --on-timeout=requeue", nil, []beat{
			start, {warning, "Deliver"}, {Delivered{}, ""}, {sigterm, "Query"}, {preempted, "Say preempt"},
		}},
		{"a step that began in the grace time has had no TERM of Slurm's", "--on-preempt=continue", nil, []beat{
			{10 * time.Second, ""}, start, {sigterm, "Query"}, {preempted, "Forward TERM"},
		}},
		{"a late answer still holds TERM back", "--on-preempt=continue", nil, []beat{
			start, {sigterm, "Query"}, {away, "SetTimer retry 1s"}, {rangRetry, "Query"}, {preempted, "Say preempt"},
		}},
		{"without an answer TERM is passed on", "--on-preempt=continue", nil, []beat{
			start, {sigterm, "Query"}, {11 * time.Second, ""}, {away, "Forward TERM"},
		}},
		{"checkpoint, below a shell", "--on-preempt=checkpoint", nil, []beat{
			start, {sigterm, "Query"}, {preempted, "SetTimer order 5s"}, {warning, "Deliver"}, delivery, {warning, ""},
			{usr1, ""}, {rangOrder, ""},
			{sigterm, "Query"}, {preempted, "SetTimer order 5s"}, {oneDone, "Thaw stop"}, {exited(143), ""},
			{Reported{}, "Exit 0"},
		}},
		{"the batch guard falls back on stop", "--on-preempt=checkpoint", nil, []beat{
			start, {warning, "Deliver"}, {Delivered{}, ""}, {sigterm, "Query"}, {preempted, "Forward TERM"},
		}},
		{"that TERM is passed on once", "--on-preempt=checkpoint", nil, []beat{
			start, {warning, "Deliver"}, {Delivered{}, ""}, {sigterm, "Query"}, {preempted, "Forward TERM"},
			{sigterm, "Query"}, {preempted, ""}, {sigterm, "Query"}, {requeued, "Teardown 28s slurm"},
		}},
		{"under stop no TERM waits for an answer", "--on-timeout=checkpoint", nil, []beat{
			start, {sigterm, "Forward TERM, SetTimer survive 200ms"}, {rangSurvive, "Query"}, {preempted, ""},
			{sigterm, "Forward TERM, SetTimer survive 200ms"},
		}},
		{"a save is reported until it is heard", "--on-timeout=requeue", nil, []beat{
			start, {warning, "Deliver"}, delivery, {oneDone, "Thaw stop"}, {ok, ""}, lostReport,
			{rangResend, "Report 62"}, {Reported{Signal: wire.StepAsked, Lost: true}, "SetTimer resend 5s"},
			{rangResend, "Report 62"}, {Reported{Signal: wire.StepAsked}, "Exit 0"},
		}},
		{"or until the job ends", "--on-timeout=requeue", nil, []beat{
			start, {warning, "Deliver"}, delivery, lostReport, {Signalled{Signal: wire.Abort}, "Teardown 3s"}, {ok, ""},
			{Cleared{}, "Exit 137"},
		}},
		{"a task whose trap saved has not gone on", "--on-timeout=requeue", nil, []beat{
			start, {warning, "Deliver"}, {Delivered{Trap: true}, delivery.want}, {ok, ""}, lostReport, {rangExpiry, ""},
			{rangResend, "Report 62"},
		}},
		{"the listening step has failed", "--on-preempt=checkpoint", nil, []beat{
			start, {sigterm, "Query"}, {preempted, "SetTimer order 5s"}, {rangOrder, "Report 60"},
		}},
		{"the script's trap was first", "--on-timeout=requeue", nil, []beat{
			start, {usr1, "Forward USR1"}, {warning, "Report 62, SetTimer expiry 2m15s"},
		}},
		{"a warning expires", "--on-timeout=requeue", nil, []beat{
			start, {warning, "Deliver"}, delivery, {Reported{}, ""}, {rangExpiry, ""}, {warning, "Deliver"},
		}},
		{"but a slow save is still seen", "--on-timeout=requeue", nil, []beat{
			start, {warning, "Deliver"}, delivery, {Reported{}, ""}, {rangExpiry, ""}, {oneDone, "Thaw stop"},
		}},
		{"Slurm's TERM is held after an earlier warning", "--on-preempt=checkpoint", nil, []beat{
			start, {warning, "Deliver"}, {Delivered{}, ""}, {time.Minute, ""}, {sigterm, "Query"},
			{Answered{Info: job.Info{Running: true, Preempted: at(60)}}, "SetTimer order 5s"},
		}},
		{"alone, saved work does not exit 0", "--on-preempt=checkpoint", alone, []beat{
			start, {sigterm, "Query"}, {preempted, "Deliver"}, {askedOne, "SetTimer expiry 2m15s, Say checkpoint"},
			{oneDone, "Thaw stop"}, {ok, "Exit 85"},
		}},
		{"a task that outlives a kill", "", nil, []beat{
			start, {OOMKilled{}, "Triage"}, {Triaged{Fate: oom.Undecided}, "Say oom"}, {ok, "Exit 0"},
		}},
		{"says so only under retry, and once", "--on-oom=retry --max-mem=1G", nil, []beat{
			start, {OOMKilled{}, "Report 58, Triage"}, {OOMKilled{}, "Triage"},
		}},
		{"one that fails for it ends its step", "", nil, []beat{
			start, {OOMKilled{}, "Triage"}, {lost, "Say oom, Report 59 and abort, Teardown 3s"}, {Cleared{}, ""},
			{Reported{}, "SetTimer reports 5s"}, {Signalled{Signal: wire.Abort}, "Exit 137"},
		}},
		{"unless results wait in scratch", "", func(p *plan.Plan) { p.Script.CopiesFromScratch = true }, []beat{
			start, {OOMKilled{}, "Triage"}, {lost, "Say oom, Report 59"}, {Reported{}, "Exit 1"},
		}},
		{"a daemon outlives the order to end", "", daemon, []beat{
			start, {detached, "Release 0"}, {Signalled{Signal: wire.Abort}, ""}, {Dismissed{}, "Teardown 28s"},
		}},
		{"OOM waits for its receipt", "--on-oom=abort", nil, []beat{
			start, {OOMKilled{}, "Say oom oom, Report 61, Teardown 3s"}, {ok, ""}, {Cleared{}, ""},
			{Reported{}, "SetTimer reports 5s"}, {Signalled{Signal: wire.Abort}, "Exit 137"},
		}},
		{"OOM elsewhere", "", nil, []beat{
			start, {Signalled{Signal: wire.Abort}, "Teardown 3s"}, {OOMKilled{}, ""}, {ok, ""}, {Cleared{}, "Exit 137"},
		}},
		{"a step that began after the kill is spared", "", func(p *plan.Plan) { p.Step.AfterKill = true }, []beat{
			start, {Signalled{Signal: wire.Abort}, ""}, {ok, "Exit 0"},
		}},
		{"a daemon", "", daemon, []beat{
			start, {detached, "Release 0"}, {Died{}, ""}, {Died{Status: job.Status{Code: 1}}, "Say note"},
			{Dismissed{}, "Teardown 28s"}, {Died{Last: true}, ""}, {Cleared{}, "Exit 0"},
		}},
		{"the last daemon dies", "", daemon, []beat{
			start, {detached, "Release 0"}, {Died{Last: true}, "Say note, Exit 0"},
		}},
		{"a launcher fails", "", daemon, []beat{
			start, {Ended{Status: job.Status{Code: 3}, Leftovers: true}, "Release 3, Teardown 3s"},
			{Cleared{}, "Exit 3"},
		}},
		{"a daemon becomes ready", "--ready-command=x", daemon, []beat{
			{Started{}, "Launch, Probe"}, {detached, ""}, {Probed{}, "Release 0"},
		}},
		{"a daemon never does", "--ready-command=x", daemon, []beat{
			{Started{}, "Launch, Probe"}, {Probed{Err: errors.New("no")}, "Say note, Release 124, Teardown 3s"},
			{exited(143), ""}, {Cleared{}, "Exit 124"},
		}},
	} {
		t.Run(c.name, func(t *testing.T) {
			p := planWith(t, c.flags)
			if c.change != nil {
				c.change(&p)
			}
			play(t, ForTask(p, Where{Node: "n1", First: true}, news.Memory{}), p, c.beats)
		})
	}
}
