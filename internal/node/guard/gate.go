package guard

import (
	"maps"
	"slices"

	"xbatch/internal/node/gate"
	"xbatch/internal/node/lifecycle"
	"xbatch/internal/node/partial"
	"xbatch/internal/node/procfs"
	"xbatch/internal/node/wire"
	"xbatch/internal/settings"
)

// openGate gives the guard's shells the gate. Without one, the teardown stops them a moment later.
func (l *loop) openGate() {
	if !l.plan.Gated() {
		return
	}
	options := gate.Options{Launchers: gate.LaunchersIn(l.plan.Launchers), Outputs: l.plan.Returns() && !l.plan.Job.NoRequeue}
	if l.counter != nil && l.plan.OnOOM != settings.Warn {
		options.Counter = l.counter.Path
	}
	g, err := gate.Open(options)
	if err != nil {
		return
	}
	if l.gate = g; options.Outputs {
		l.outputs = partial.New()
	}
	l.spawn(func() { g.Serve(func(q *gate.Question) { l.post(func() { l.reachGate(q) }) }) })
}

// raiseGate keeps the gate up after a kill, since any command that fails from then on may have done so for it.
func (l *loop) raiseGate(wanted bool) { l.gate.Raise(wanted || l.triage != nil) }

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
	l.saving.Reaped(q.Child.PID, q.Child.Status)
	l.takeSignals()
	l.checkOOM()
	l.checkProgress()
	l.role.look()
	l.emit(lifecycle.GateReached{Place: l.firstPlace(q), Reaped: q.Child.Status})
}

// firstPlace says where a shell is, if it is the first to ask after a kill that ends everything.
func (l *loop) firstPlace(q *gate.Question) lifecycle.Place {
	if l.kills == 0 || l.sweeper != nil || l.triage != nil || q.IsLauncher {
		return lifecycle.Place{}
	}
	// The shell may have reaped the reader of a pipe before the victim that wrote it.
	isVictim := q.Child.InForeground && q.Child.Status.Number() == wire.ExitOOM
	return placeOf(q, isVictim || slices.Contains(slices.Collect(maps.Values(procfs.Victims())), q.PID))
}

func placeOf(q *gate.Question, isVictim bool) lifecycle.Place {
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
		if verdict := l.verdictOn(q); !verdict.Hold {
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
	ruling := l.judge(q)
	switch verdict := l.role.verdict(lifecycle.Asker{IsScript: q.IsScript, Position: q.Position}); {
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
