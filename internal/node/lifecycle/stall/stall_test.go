package stall

import (
	"testing"
	"time"

	"xbatch/internal/job"
	"xbatch/internal/node/lifecycle/action"
	"xbatch/internal/node/lifecycle/event"
	"xbatch/internal/plan"
	"xbatch/internal/settings"
	"xbatch/internal/survey"
)

// watched plays a job to a Watch. The functions say what each place shows at a second.
type watched struct {
	flags            string
	log, here, there func(second int) uint64
	away             func(second int) bool
	supervisor       string
	stepRuns         bool
	// others are the nodes beside the first.
	others survey.Survey
}

// outcome is the second at which a stall was found, or 0, and what it has taken.
type outcome struct{ stalled, visits, lines int }

func every(period, until int) func(int) uint64 {
	return func(second int) uint64 { return uint64(min(second, until) / period) }
}

func read(f func(int) uint64, second int) uint64 {
	if f == nil {
		return 0
	}
	return f(second)
}

func (w watched) visit(second int) event.Visited {
	if w.away != nil && w.away(second) {
		return event.Visited{Purpose: survey.Watch, Err: job.ErrAway}
	}
	e := event.Visited{Purpose: survey.Watch, Survey: append(survey.Survey{{}}, w.others...)}
	e.Survey[len(w.others)].Activity = read(w.there, second)
	return e
}

func (w watched) run(t *testing.T, seconds int) (o outcome) {
	set, err := settings.ParseOptions("--stall-timeout=100s "+w.flags, false)
	if err != nil {
		t.Fatal(err)
	}
	var out action.List
	watch := New(plan.Plan{Settings: settings.Choices{Settings: settings.Default()}.Apply(set...).Settings}, &out)
	began := time.Unix(1_000_000, 0)
	now := began
	watch.Start(now)
	for second := 0; second < seconds; second = int(now.Sub(began) / time.Second) {
		var answer event.Event
		var pause time.Duration
		for _, a := range out.Take() {
			switch a := a.(type) {
			case action.SetTimer:
				pause = a.After
			case action.Sample:
				answer = event.Sampled{
					Output: read(w.log, second), Activity: read(w.here, second),
					Supervisor: w.supervisor, StepRuns: w.stepRuns,
				}
			case action.Visit:
				answer = w.visit(second)
				o.visits++
			case action.Say:
				o.lines++
			}
		}
		if answer != nil && watch.Step(now, answer, false) != nil {
			o.stalled = second
			return o
		}
		if pause > 0 {
			now = now.Add(pause)
			watch.Step(now, event.Rang{}, false)
		}
	}
	return o
}

func ranks(states ...survey.State) survey.Survey {
	node := survey.Node{Name: "n2"}
	for _, state := range states {
		if state == survey.Stopped {
			node.Stopped++
		}
		kind := survey.Kind{Program: "solver", State: state, Ranked: true}
		node.Groups = append(node.Groups, survey.Group{Kind: kind, Count: 1, Members: make([]survey.Member, 1)})
	}
	return survey.Survey{node}
}

func TestWatch(t *testing.T) {
	const week = 7 * 24 * 3600
	two, silent := ranks(), survey.Survey{{Name: "n2", Fault: survey.NoAnswer}}
	for name, c := range map[string]struct {
		watched
		// A stall must be found between these seconds, or not at all if they are 0.
		from, to, mostVisits, lines int
	}{
		"a job that prints":       {watched{others: two, log: every(15, week)}, 0, 0, 0, 0},
		"and then hangs":          {watched{others: two, log: every(10, 500)}, 600, 635, 8, 0},
		"on one node":             {watched{log: every(10, 500)}, 600, 615, 8, 0},
		"a rare writer here":      {watched{here: every(99, week)}, 0, 0, 2500, 0},
		"a rare writer elsewhere": {watched{others: two, there: every(99, week)}, 0, 0, 2000, 0},
		"that then hangs":         {watched{others: two, there: every(50, 500)}, 600, 630, 40, 0},
		"the controller is away":  {watched{away: func(s int) bool { return s < 1000 }}, 1080, 1130, 60, 1},
		"for a moment":            {watched{away: func(s int) bool { return s < 30 }}, 100, 150, 8, 0},
		"a server waits":          {watched{supervisor: "jupyter-lab"}, 0, 0, 0, 0},
		"a paused job":            {watched{others: ranks(survey.Stopped)}, 0, 0, 2000, 0},
		"one stopped rank":        {watched{others: ranks(survey.Stopped, survey.Running)}, 100, 135, 8, 0},
		"a silent node at work":   {watched{others: silent, stepRuns: true}, 0, 0, 2000, 0},
		"or without any":          {watched{others: silent}, 100, 135, 8, 0},
		"a node without a guard":  {watched{others: survey.Survey{{Name: "n2", Fault: survey.NoGuard}}}, 0, 0, 2000, 1},
		"a rhythm not yet learnt": {watched{flags: "--stall-factor=5", log: every(10, 90)}, 0, 0, 2000, 0},
		"a rhythm of 200 s":       {watched{flags: "--stall-factor=5", log: every(200, 2400)}, 3400, 3450, 60, 0},
		"other files are no progress": {
			watched{flags: "--progress-files=out", others: two, there: every(1, week)}, 100, 115, 8, 0,
		},
	} {
		got := c.run(t, week)
		if got.stalled < c.from || got.stalled > c.to || got.visits > c.mostVisits || got.lines != c.lines {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}
