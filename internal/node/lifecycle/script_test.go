package lifecycle

import (
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"xbatch/internal/job"
	"xbatch/internal/node/lifecycle/action"
	"xbatch/internal/node/lifecycle/blame"
	. "xbatch/internal/node/lifecycle/event" //nolint:revive // the tables speak in events
	"xbatch/internal/node/wire"
	"xbatch/internal/plan"
	"xbatch/internal/record"
	"xbatch/internal/record/news"
	"xbatch/internal/settings"
	"xbatch/internal/survey"
)

var epoch = time.Unix(1_000_000, 0)

func at(seconds int) time.Time { return epoch.Add(time.Duration(seconds) * time.Second) }

// beat is an event and the actions that it must give. A time.Duration moves the clock instead.
type beat struct {
	event any
	want  string
}

// The job of these tests starts at 0 and has a limit of 1000 s.
var (
	runs      = Answered{Info: job.Info{Running: true, Start: at(0), End: at(1000)}}
	postponed = Answered{Info: job.Info{Running: true, Start: at(0), End: at(5000)}}
	preempted = Answered{Info: job.Info{Running: true, Start: at(0), End: at(20), Preempted: at(0)}}
	cancelled = Answered{Info: job.Info{}}
	timedOut  = Answered{Info: job.Info{TimedOut: true}}
	requeued  = Answered{Info: job.Info{Restarts: 1}}
	away      = Answered{Err: job.ErrAway}

	sigterm   = Signalled{Signal: syscall.SIGTERM}
	usr1      = Signalled{Signal: syscall.SIGUSR1}
	warning   = Signalled{Signal: wire.Warning}
	ok        = Ended{}
	gatedKill = OOMKilled{Gated: true}
	askedOne  = Delivered{Asked: []news.Request{{Name: "prog", Signal: syscall.SIGUSR1}}}
	oneDone   = Progressed{Ended: 1}

	// alone is what a look finds of a job of one node, and crashed of one whose task has died on n2.
	alone   = Looked{Sight: blame.Sight{Nodes: survey.Survey{{Name: "n1"}}}}
	crashed = Looked{Sight: blame.Sight{
		Nodes:    survey.Survey{{Name: "n1"}, {Name: "n2"}},
		Failures: []record.Event{{Kind: record.TaskFailed, Signal: 11, Task: &record.Task{Node: "n2", Rank: 1}}},
	}}
	quitRelayed = Relayed{Signal: wire.Quit}
	failsCheck  = news.Blame{Nodes: []string{"n2"}, Ground: record.FailsCheck}

	rangLimit   = Rang{Timer: action.Limit}
	rangRetry   = Rang{Timer: action.Retry}
	rangReports = Rang{Timer: action.Reports}
	rangLocate  = Rang{Timer: action.Locate}
	rangSurvive = Rang{Timer: action.Survive}
	rangResend  = Rang{Timer: action.Resend}
	rangOrder   = Rang{Timer: action.Order}
	rangCommand = Rang{Timer: action.Command}
	rangExpiry  = Rang{Timer: action.Expiry}
)

func exited(code int) Ended { return Ended{Status: job.Status{Code: code}} }

func planWith(t testing.TB, flags string) plan.Plan {
	set, err := settings.ParseOptions(flags, true)
	if err != nil {
		t.Fatal(err)
	}
	p := plan.Plan{Settings: settings.Choices{Settings: settings.Default()}.Apply(set...).Settings}
	p.Site.KillWait, p.Job.Socket = 30*time.Second, "socket"
	p.Job.ComesBack = p.Acts() && p.Returns()
	p.Job.OurWarning = p.Acts() && p.OnTimeout != settings.Stop
	return p
}

// play answers for hooks that the plan does not have, as the guard does at once.
func play(t *testing.T, m Machine, p plan.Plan, beats []beat) {
	now := epoch
	step := func(e Event) []action.Action {
		actions := m.Step(now, e)
		switch {
		case slices.ContainsFunc(actions, isFirstPrepare) && p.HealthCommand == "":
			return append(slices.DeleteFunc(actions, isA[action.Prepare]), m.Step(now, Prepared{})...)
		case slices.ContainsFunc(actions, isA[action.Review]) && p.DoneCommand == "":
			return append(slices.DeleteFunc(actions, isA[action.Review]), m.Step(now, Reviewed{})...)
		}
		return actions
	}
	for i, b := range beats {
		var got string
		switch e := b.event.(type) {
		case time.Duration:
			now = now.Add(e)
		case Event:
			got = Spell(step(e))
		default:
			got = verdict(m)
		}
		if got != b.want {
			t.Fatalf("beat %d, %T%+[2]v:\n got %s\nwant %s", i, b.event, got, b.want)
		}
	}
}

func isA[A action.Action](a action.Action) bool {
	_, is := a.(A)
	return is
}

func verdict(m Machine) string {
	v := m.Verdict(Shell{IsScript: true})
	switch {
	case !m.GateRaised() || v == Verdict{}:
		return "go"
	case v.Hold:
		return "hold"
	default:
		return fmt.Sprint(v.Status)
	}
}

// Spell puts actions into a few words.
func Spell(actions []action.Action) string {
	var words []string
	for _, a := range actions {
		if isA[action.HoldPipes](a) || isA[action.ReleasePipes](a) { // one goes with each TERM and its answer
			continue
		}
		word := strings.TrimPrefix(fmt.Sprintf("%T", a), "action.")
		var details []string
		add := func(when bool, text string) {
			if when {
				details = append(details, text)
			}
		}
		switch a := a.(type) {
		case action.Say:
			e := a.News.Event()
			details = []string{string(e.Kind)}
			add(e.Cause != "", string(e.Cause))
		case action.Launch:
			add(a.Listen, "listen")
		case action.Update:
			details = spellUpdates(a.Updates)
		case action.SetTimer:
			details = []string{string(a.Timer), a.After.String()}
		case action.Forward:
			details = []string{settings.SignalName(a.Signal)}
			add(a.Group, "group")
		case action.SignalSteps:
			details = []string{settings.SignalName(a.Signal)}
		case action.Report:
			details = []string{settings.SignalName(a.Signal)}
			add(a.EndsStep, "and abort")
		case action.Renew:
			details = append([]string{fmt.Sprint(a.Past.Attempt)}, a.Working...)
			add(a.IsCrowded, "crowded")
		case action.Abandon:
			details = slices.Clone(a.Silent)
			add(a.Daemons, "daemons")
		case action.Triage:
			add(a.StepLost, "step")
		case action.Thaw:
			add(a.Stop, "stop")
		case action.Teardown:
			details = []string{a.Timeout.String()}
			add(a.BySlurm, "slurm")
			add(a.SpareShells, "spare")
			add(a.DismissDaemons, "daemons")
			add(a.Reach == action.TopOnly, "top")
			add(a.Reach == action.Everybody, "all")
		case action.Exit:
			details = []string{fmt.Sprint(a.Status.Number())}
		case action.Release:
			details = []string{fmt.Sprint(a.Status.Number())}
		}
		words = append(words, strings.Join(append([]string{word}, details...), " "))
	}
	return strings.Join(words, ", ")
}

func spellUpdates(updates []job.Update) (words []string) {
	for _, update := range updates {
		words = append(words, string(update.Field)+"="+update.Value)
	}
	return words
}

func isFirstPrepare(a action.Action) bool {
	prepare, is := a.(action.Prepare)
	return is && !prepare.Clears
}
