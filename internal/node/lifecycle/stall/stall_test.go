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
	// printed, if it is set, is the part of the log that no monitor has written. written is the first write.
	printed func(second int) uint64
	written int
	// lines counts those that match, and isLost says when some could not be tried.
	lines    func(second int) uint64
	isLost   func(second int) bool
	stepRuns bool
	// beats and effort are the toil of a daemon on the last node.
	beats, effort func(second int) uint64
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

func (w watched) toil(second int) survey.Toil {
	return survey.Toil{Activity: read(w.beats, second), Effort: read(w.effort, second)}
}

func (w watched) visit(second int) event.Visited {
	if w.away != nil && w.away(second) {
		return event.Visited{Purpose: survey.Watch, Err: job.ErrAway}
	}
	e := event.Visited{Purpose: survey.Watch, Survey: append(survey.Survey{{}}, w.others...)}
	e.Survey[len(w.others)].Activity = read(w.there, second)
	e.Survey[len(w.others)].Toil = w.toil(second)
	return e
}

func (w watched) sample(a action.Sample, second int) event.Sampled {
	e := event.Sampled{IsBaseline: a.IsBaseline, Output: 1 + read(w.log, second), Activity: read(w.here, second)}
	e.Supervisor, e.StepRuns = w.supervisor, w.stepRuns
	if len(w.others) == 0 {
		e.Toil = w.toil(second)
	}
	e.SharesLog, e.Printed = w.printed != nil, read(w.printed, second)
	e.HasWritten = w.written > 0 && second >= w.written
	e.Lines.From, e.Lines.To.Offsets = a.From, [2]int64{int64(read(w.lines, second)), int64(second)}
	e.Lines.Matched = e.Lines.To.Offsets[0] != a.From.Offsets[0]
	if w.isLost != nil && w.isLost(second) {
		e.Lines.Err = errTooFast
	}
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
				answer = w.sample(a, second)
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
		if answer == nil && pause == 0 { // the watch has ended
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
	const (
		pattern = "--progress-pattern=step"
		long    = "--startup-timeout=1000s"
		short   = "--startup-timeout=20s"
		alone   = "--startup-timeout=20s --stall-timeout=off"
	)
	always, once := every(1, week), every(8, 8)
	until := func(end int) func(int) bool { return func(second int) bool { return second < end } }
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
		"a daemon's heartbeat":    {watched{others: two, beats: always}, 100, 135, 8, 0},
		"a daemon that spins":     {watched{others: two, effort: always}, 100, 135, 8, 0},
		"a daemon at work":        {watched{others: two, beats: every(90, week), effort: always}, 0, 0, 2500, 0},
		"or on this node":         {watched{beats: always, effort: every(90, week)}, 0, 0, 2500, 0},
		"a paused job":            {watched{others: ranks(survey.Stopped)}, 0, 0, 2000, 0},
		"one stopped rank":        {watched{others: ranks(survey.Stopped, survey.Running)}, 100, 135, 8, 0},
		"a silent node at work":   {watched{others: silent, stepRuns: true}, 0, 0, 2000, 0},
		"or without any":          {watched{others: silent}, 100, 135, 8, 0},
		"a node without a guard":  {watched{others: survey.Survey{{Name: "n2", Fault: survey.NoGuard}}}, 0, 0, 2000, 1},
		"a rhythm not yet learnt": {watched{flags: "--stall-factor=5", log: every(10, 90)}, 0, 0, 2000, 0},
		"a rhythm of 200 s":       {watched{flags: "--stall-factor=5", log: every(200, 2400)}, 3400, 3450, 60, 0},
		"only a monitor prints":   {watched{log: always, printed: every(10, 500)}, 600, 615, 8, 0},
		"and so does the work":    {watched{log: always, printed: every(15, week)}, 0, 0, 0, 0},
		"writes that go nowhere":  {watched{printed: always}, 100, 115, 8, 0},
		"lines that match":        {watched{flags: pattern, lines: every(15, week)}, 0, 0, 0, 0},
		"and then no more":        {watched{flags: pattern, lines: every(10, 500), there: always}, 600, 615, 8, 0},
		"or files instead":        {watched{flags: pattern + " --progress-files=out", log: always}, 0, 0, 0, 0},
		"lines that are lost":     {watched{flags: pattern, isLost: until(1000)}, 1100, 1115, 8, 1},
		"a long start":            {watched{flags: long}, 1000, 1100, 8, 0},
		"that prints":             {watched{flags: long, log: every(500, 500)}, 600, 625, 12, 0},
		"that only reads":         {watched{flags: long, here: every(600, 600)}, 1600, 1670, 12, 0},
		"that writes":             {watched{flags: long, written: 500}, 600, 650, 12, 0},
		"a short start":           {watched{flags: short}, 20, 25, 8, 0},
		"whatever the rhythm":     {watched{flags: short + " --stall-factor=5"}, 20, 25, 8, 0},
		"that is over":            {watched{flags: short, log: once}, 108, 125, 12, 0},
		"or has only loaded":      {watched{flags: short, here: once}, 28, 33, 12, 0},
		"or has read":             {watched{flags: short, here: every(15, 15)}, 115, 130, 12, 0},
		"or may be over":          {watched{flags: short + " " + pattern, isLost: until(2)}, 100, 115, 8, 0},
		"a start alone":           {watched{flags: alone}, 20, 25, 8, 0},
		"and then nothing":        {watched{flags: alone, log: once}, 0, 0, 2, 0},
		"a write before a sample": {watched{flags: alone, written: 1}, 0, 0, 0, 0},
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
