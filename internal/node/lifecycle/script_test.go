package lifecycle

import (
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"xbatch/internal/job"
	"xbatch/internal/node/wire"
	"xbatch/internal/plan"
	"xbatch/internal/settings"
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
	warning   = Signalled{Signal: wire.Warning}
	ok        = Ended{}
	gatedKill = OOMKilled{Gated: true}
	toldOne   = Delivered{Told: []string{"prog"}}
	oneDone   = Progressed{Ended: 1}
)

func exited(code int) Ended { return Ended{Status: job.Status{Code: code}} }

func planWith(t testing.TB, flags string) plan.Plan {
	set, err := settings.ParseOptions(flags, true)
	if err != nil {
		t.Fatal(err)
	}
	p := plan.Plan{Settings: settings.Choices{Settings: settings.Default()}.Apply(set...).Settings}
	p.Site.KillWait, p.Job.Socket, p.Job.OurWarning = 30*time.Second, "socket", p.Acts() && p.OnTimeout != settings.Stop
	return p
}

func play[M interface {
	Step(time.Time, Event) (M, []Action)
}](t *testing.T, m M, beats []beat, look func(M) string) {
	now := epoch
	for i, b := range beats {
		var got string
		switch e := b.event.(type) {
		case time.Duration:
			now = now.Add(e)
		case Event:
			var actions []Action
			m, actions = m.Step(now, e)
			got = Spell(actions)
		default:
			got = look(m)
		}
		if got != b.want {
			t.Fatalf("beat %d, %T%+[2]v:\n got %s\nwant %s", i, b.event, got, b.want)
		}
	}
}

// Spell puts actions into a few words.
func Spell(actions []Action) string {
	var words []string
	for _, action := range actions {
		if action == (HoldPipes{}) || action == (ReleasePipes{}) { // one goes with each TERM and its answer
			continue
		}
		word := strings.TrimPrefix(fmt.Sprintf("%T", action), "lifecycle.")
		var details []string
		add := func(when bool, text string) {
			if when {
				details = append(details, text)
			}
		}
		switch a := action.(type) {
		case Say:
			details = slices.DeleteFunc([]string{string(a.Event.Kind), string(a.Event.Cause)}, func(s string) bool { return s == "" })
		case Launch:
			add(a.Listen, "listen")
		case Update:
			details = spellUpdates(a.Updates)
		case SetTimer:
			details = []string{string(a.Timer), a.After.String()}
		case Forward:
			details = []string{settings.SignalName(a.Signal)}
			add(a.Group, "group")
		case SignalSteps:
			details = []string{settings.SignalName(a.Signal)}
		case Report:
			details = []string{settings.SignalName(a.Signal)}
			add(a.EndsStep, "and abort")
		case Triage:
			add(a.StepLost, "step")
		case Thaw:
			add(a.Stop, "stop")
		case Teardown:
			details = []string{a.Timeout.String()}
			add(a.BySlurm, "slurm")
			add(a.SpareShells, "spare")
			add(a.DismissDaemons, "daemons")
			add(a.Reach == TopOnly, "top")
			add(a.Reach == Everybody, "all")
		case Exit:
			details = []string{fmt.Sprint(a.Status.Number())}
		case Release:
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
