package guard

import (
	"maps"
	"slices"

	"xbatch/internal/node/gate"
	"xbatch/internal/node/lifecycle"
	"xbatch/internal/node/lifecycle/event"
	"xbatch/internal/node/partial"
	"xbatch/internal/node/procfs"
	"xbatch/internal/node/wire"
	"xbatch/internal/record/news"
	"xbatch/internal/settings"
)

// openGate gives the guard's shells the gate. Without one, the teardown stops them a moment later.
func (l *loop) openGate() {
	if !l.plan.Gated() {
		return
	}
	options := gate.Options{Launchers: gate.LaunchersIn(l.plan.Launchers)}
	options.Outputs = l.plan.FollowsOutputs()
	if l.counter != nil && l.plan.OnOOM != settings.Warn {
		options.Counter = l.counter.Path
	}
	g, err := gate.Open(options)
	if err != nil {
		return
	}
	l.gate = g
	if options.Outputs {
		l.outputs = partial.New()
	}
	l.spawn(func() { g.Serve(func(q *gate.Question) { l.post(func() { l.reachGate(q) }) }) })
}

// raiseGate keeps the gate up after a kill, since any command that fails from then on may have done so for it.
func (l *loop) raiseGate() { l.gate.Raise(l.machine.GateRaised() || l.triage != nil) }

func (l *loop) reachGate(q *gate.Question) {
	if q.Occasion == gate.OpenedOutput || q.Occasion == gate.RestoredOutput {
		defer l.gate.Answer(q, 0)
		l.noteOutput(q)
		return
	}
	q.IsScript = q.Shell == l.child.PID
	l.waiting = append(l.waiting, q)
	defer l.answerGate()
	// The answer must reflect all that came before the question.
	l.holdAnswers = true
	defer func() { l.holdAnswers = false }()
	l.noteOutput(q)
	l.courier.Reaped(q.Child.PID, q.Child.Status)
	l.takeSignals()
	l.checkOOM()
	l.checkProgress()
	l.role.poll()
	l.role.heardAtGate(q)
	l.emit(event.GateReached{Place: l.firstPlace(q), Reaped: q.Child.Status})
}

// firstPlace says where a shell is, if it is the first with a question after a kill that ends everything.
func (l *loop) firstPlace(q *gate.Question) news.Place {
	if l.kills == 0 || l.sweeper != nil || l.triage != nil || q.IsLauncher {
		return news.Place{}
	}
	// The shell may have reaped the reader of a pipe before the victim that wrote it.
	isVictim := q.Child.InForeground && q.Child.Status.Number() == wire.ExitOOM
	return placeOf(q, isVictim || slices.Contains(slices.Collect(maps.Values(procfs.Victims())), q.PID))
}

func placeOf(q *gate.Question, isVictim bool) news.Place {
	name, text := procfs.Script(q.Shell)
	if name == scriptName {
		name = ""
	}
	return q.Place(name, text, isVictim)
}

// answerGate answers the shells that need wait no longer.
func (l *loop) answerGate() {
	if l.holdAnswers {
		return
	}
	l.holdAnswers = true // a ruling may bring an event
	defer func() { l.holdAnswers = false }()
	for _, q := range slices.Clone(l.waiting) {
		verdict := l.verdictOn(q)
		if !verdict.Hold {
			l.waiting = slices.DeleteFunc(l.waiting, func(other *gate.Question) bool { return other == q })
			l.answer(q, verdict.Status)
		}
	}
}

// verdictOn joins what holds for the whole job with what a kill means for this shell.
func (l *loop) verdictOn(q *gate.Question) lifecycle.Verdict {
	if l.failed {
		return lifecycle.Verdict{}
	}
	ruling := l.ruleOn(q)
	verdict := l.machine.Verdict(lifecycle.Shell{IsScript: q.IsScript, Position: q.Position})
	switch {
	case verdict != lifecycle.Verdict{}:
		return verdict
	case ruling.Stop:
		return lifecycle.Verdict{Status: wire.ExitOOM}
	}
	return lifecycle.Verdict{Hold: ruling.Hold}
}

func (l *loop) answer(q *gate.Question, status int) {
	defer l.gate.Answer(q, status)
	if status == 0 || q.IsLauncher {
		return
	}
	if l.sweeper != nil {
		l.sweeper.Stopping(procfs.StateOf(q.PID).ID)
	}
	if !q.InTrap {
		l.outputs.Cut(q.PID)
	}
}
