package world

import (
	"xbatch/internal/node/lifecycle/action"
	"xbatch/internal/node/lifecycle/event"
	"xbatch/internal/node/oom"
	"xbatch/internal/node/proctree"
)

func (g *guard) checkKills() {
	if g.kills == g.killsSeen {
		return
	}
	e := event.OOMKilled{Count: g.kills - g.killsSeen}
	g.killsSeen = g.kills
	trees := g.Trees()
	supervisor := proctree.Supervisor(trees, g.plan.Settings)
	if supervisor != nil {
		e.Supervisor = supervisor.Name
	}
	for _, p := range proctree.All(trees...) {
		e.Gated = e.Gated || p.Gated
		e.LacksGate = e.LacksGate || p.PID == g.child.PID && p.IsShell() && !p.Gated
	}
	e.IsUnattended = e.LacksGate && len(g.family()) <= 2
	g.emit(e)
}

func (g *guard) beginTriage(a action.Triage) {
	if g.triage == nil {
		g.triage = oom.New(g.plan.Settings, g.plan.Script, g.child.PID, g.view)
		g.takePulse()
	}
	if a.StepLost {
		g.triage.StepLost()
		return
	}
	noticed := g.w.now
	g.triage.Killed(noticed, a.Kills, a.Supervised)
	triage := g.triage
	g.post(oom.ClaimTime, func() {
		if g.triage != triage {
			return
		}
		var cases []*oom.Case
		for _, q := range g.waiting {
			cases = append(cases, &q.Case)
		}
		g.emitFindings(g.triage.Settle(noticed, cases))
		g.answerGate()
	})
}

func (g *guard) takePulse() {
	triage := g.triage
	g.post(triage.PulseInterval(), func() {
		if g.triage != triage {
			return
		}
		if g.triage.IsOpen() && g.triage.IsHung(g.w.now, oom.Pulse{Activity: g.w.activity(g.node)}) {
			g.emit(event.Triaged{Fate: oom.Hung})
			return
		}
		g.takePulse()
	})
}

func (g *guard) emitFindings(findings []oom.Finding) {
	for _, finding := range findings {
		g.emit(event.Triaged{Fate: finding.Fate})
	}
}

func (g *guard) rule(q *question) oom.Ruling {
	if g.triage == nil {
		return oom.Ruling{}
	}
	ruling := g.triage.Judge(&q.Case, g.machine.Stance())
	if ruling.Finding.Fate != 0 {
		e := event.Triaged{Fate: ruling.Finding.Fate}
		if ruling.Finding.AtCommand {
			e.Place = g.placeOf(q.Report, ruling.Finding.IsVictim)
		}
		g.emit(e)
	}
	if ruling.Hold {
		g.tickSoon(sweepInterval)
	}
	return ruling
}
