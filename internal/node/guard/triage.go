package guard

import (
	"slices"
	"time"

	"xbatch/internal/node/gate"
	"xbatch/internal/node/lifecycle/action"
	"xbatch/internal/node/lifecycle/event"
	"xbatch/internal/node/oom"
	"xbatch/internal/node/procfs"
	"xbatch/internal/node/proctree"
)

func (ps processes) Trees() []*proctree.Process { return ps.Read(procfs.Own()) }
func (processes) Victims() map[int]int          { return procfs.Victims() }
func (processes) Script(pid int) string {
	_, text := procfs.Script(pid)
	return text
}

func (processes) Written() uint64 { return procfs.Written(procfs.Own()) }

// beginTriage hands kills to the Triage, which the first of them makes. From then on the gate stays raised.
func (l *loop) beginTriage(a action.Triage) {
	if l.triage == nil {
		l.triage = oom.New(l.plan.Settings, l.plan.Script, l.child.PID, processes{l.gate})
		l.gate.Raise(true)
	}
	if !l.takesPulse {
		l.takesPulse = true
		l.takePulseLater()
	}
	if a.StepLost {
		l.triage.StepLost()
		return
	}
	noticed := time.Now()
	l.triage.Killed(noticed, a.Kills, a.Supervised)
	post := l.poster()
	time.AfterFunc(oom.ClaimTime, func() { post(func() { l.settle(noticed) }) })
}

func (l *loop) settle(noticed time.Time) {
	var waiting []*oom.Case
	for _, q := range l.waiting {
		waiting = append(waiting, &q.Case)
	}
	l.emitFindings(l.triage.Settle(noticed, waiting))
	l.answerGate()
}

func (l *loop) emitFindings(findings []oom.Finding) {
	for _, finding := range findings {
		l.emit(event.Triaged{Fate: finding.Fate})
	}
}

// ruleOn has the Triage rule on a question, and does all that follows but to answer it.
func (l *loop) ruleOn(q *gate.Question) oom.Ruling {
	if l.triage == nil {
		return oom.Ruling{}
	}
	ruling := l.triage.Judge(&q.Case, l.machine.Stance())
	if ruling.IsCut {
		l.outputs.Killed(q.Child.PID, q.PID)
	}
	l.terminate(ruling.Readers)
	finding := ruling.Finding
	if finding.Fate != 0 {
		e := event.Triaged{Fate: finding.Fate}
		if finding.AtCommand {
			e.Place = placeOf(q, finding.IsVictim)
		}
		l.emit(e)
	}
	if ruling.Hold {
		l.tickSoon(2 * watchInterval)
	}
	return ruling
}

// childWasKilled closes the Triage's account of the guard's own child.
func (l *loop) childWasKilled() bool {
	if l.triage == nil {
		return false
	}
	killed, findings := l.triage.Ended(time.Now(), l.child.status)
	l.emitFindings(findings)
	return killed
}

func (l *loop) isAfterKill() bool { return l.triage != nil && l.triage.IsOpen() }

// takePulseLater watches for a hang for as long as anything may be waiting for a victim.
func (l *loop) takePulseLater() {
	interval, post := l.triage.PulseInterval(), l.poster()
	l.spawn(func() {
		time.Sleep(interval)
		pulse := oom.Pulse{Activity: procfs.Activity(procfs.Own()), CPU: procfs.CPUTime(procfs.Own())}
		post(func() {
			l.takesPulse = l.isAfterKill()
			switch {
			case !l.takesPulse:
			case l.triage.IsHung(time.Now(), pulse):
				l.emit(event.Triaged{Fate: oom.Hung})
			default:
				l.takePulseLater()
			}
		})
	})
}

func (l *loop) checkOOM() {
	if l.counter == nil {
		return
	}
	count := l.counter.Count()
	if count <= l.kills {
		return
	}
	e := event.OOMKilled{Count: count - l.kills}
	l.kills = count
	trees := l.trees()
	p := proctree.Supervisor(trees, l.plan.Settings)
	if p != nil {
		e.Supervisor = p.Name
	}
	e.Gated = slices.ContainsFunc(proctree.All(trees...), func(p *proctree.Process) bool { return p.Gated })
	e.LacksGate = slices.ContainsFunc(trees, func(p *proctree.Process) bool {
		return p.PID == l.child.PID && p.IsShell() && !p.Gated
	})
	e.IsUnattended = e.LacksGate && !slices.ContainsFunc(proctree.All(trees...), l.mayAttend)
	l.emit(e)
}

// mayAttend reports whether p may have outlived the victim of a kill, or be at work beside it.
func (l *loop) mayAttend(p *proctree.Process) bool {
	const noticeTime = 2 * time.Second
	if p.IsShell() || p.IsFilter(l.plan.Settings) {
		return false
	}
	return p.InBackground() || len(p.Children) > 0 || p.IsLauncher(l.plan.Settings) || procfs.Age(p.ID) > noticeTime
}
