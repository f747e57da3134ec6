package world

import (
	"slices"
	"time"

	"xbatch/internal/node/lifecycle"
	"xbatch/internal/node/lifecycle/event"
	"xbatch/internal/node/oom"
	"xbatch/internal/node/proctree"
	"xbatch/internal/record/news"
	"xbatch/internal/settings"
)

// question is a shell at the gate.
type question struct {
	oom.Case
	answer func(status int)
}

func (g *guard) gateIsRaised() bool {
	return !g.hasEnded && (g.machine.GateRaised() || g.triage != nil || g.kills > 0 && g.plan.OnOOM != settings.Warn)
}

// ask takes a shell's question, whose answer must reflect all that came before it.
func (g *guard) ask(report oom.Report, answer func(status int)) {
	report.IsScript = report.Shell == g.child.PID
	g.post(g.w.upTo(time.Millisecond), func() {
		g.waiting = append(g.waiting, &question{oom.Case{Report: report}, answer})
		g.holdsAnswers = true
		g.courier.Reaped(report.Child.PID, report.Child.Status)
		g.takeSignals()
		g.checkKills()
		g.checkProgress()
		g.role.poll()
		e := event.GateReached{Reaped: report.Child.Status}
		if g.kills > 0 && g.sweeper == nil && g.triage == nil {
			e.Place = g.placeOf(report, report.Child.Status.Number() == exitKilled)
		}
		g.emit(e)
		g.holdsAnswers = false
		g.answerGate()
	})
}

func (g *guard) placeOf(report oom.Report, isVictim bool) news.Place {
	place := news.Place{Line: pick(g.w, 0, 7), Text: report.Command, Killed: isVictim}
	if !report.IsScript {
		place.File = "inner"
	}
	return place
}

func (g *guard) answerGate() {
	if g.holdsAnswers {
		return
	}
	g.holdsAnswers = true // a ruling may bring an event
	g.waiting = slices.DeleteFunc(g.waiting, func(q *question) bool {
		verdict := g.verdictOn(q)
		if verdict.Hold {
			return false
		}
		if verdict.Status != 0 && g.sweeper != nil {
			g.sweeper.Stopping(proctree.ID{PID: q.PID})
		}
		q.answer(verdict.Status)
		return true
	})
	g.holdsAnswers = false
}

func (g *guard) verdictOn(q *question) lifecycle.Verdict {
	ruling := g.rule(q)
	asker := lifecycle.Shell{IsScript: q.IsScript}
	if q.InTrap {
		asker.Position = lifecycle.InTrap
	}
	verdict := g.machine.Verdict(asker)
	switch {
	case verdict != lifecycle.Verdict{}:
		return verdict
	case ruling.Stop:
		return lifecycle.Verdict{Status: exitKilled}
	}
	return lifecycle.Verdict{Hold: ruling.Hold}
}
