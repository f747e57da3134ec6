package world

import (
	"fmt"
	"syscall"
	"time"

	"xbatch/internal/job"
	"xbatch/internal/node/lifecycle"
	"xbatch/internal/node/lifecycle/action"
	"xbatch/internal/node/lifecycle/event"
	"xbatch/internal/node/lifecycle/sweep"
	"xbatch/internal/node/oom"
	"xbatch/internal/plan"
	"xbatch/internal/record"
	"xbatch/internal/record/news"
)

// role is what differs between the batch guard and a task's.
type role interface {
	// perform carries out the actions that the loop does not know.
	perform(a action.Action)
	// poll emits what has changed among the processes that the role follows.
	poll()
}

// guard is the loop of package guard. It must bring events in the same order as that does.
type guard struct {
	*process
	view
	name    string
	plan    plan.Plan
	role    role
	machine lifecycle.Machine

	queue   []event.Event
	signals []syscall.Signal
	// groupHad is the signals that were sent to all of the guard's group.
	groupHad job.SignalSet
	ticks    int
	// epoch counts the restarts in place.
	epoch int
	following

	// knowsOfEnd means that the controller has said that the job is ending.
	knowsOfEnd bool
}

// following is what a guard forgets at a restart in place.
type following struct {
	timers map[action.Timer]int
	child  sweep.Child
	script *bash // the child, if it is the job's script
	// isHalted means that the script was stopped through its gate, in place of Slurm's TERM.
	isHalted bool
	courier  courier
	sweeper  *sweep.Sweeper
	triage   *oom.Triage
	// kills counts those in the guard's cgroup, and killsSeen those that it has noticed.
	kills, killsSeen int

	waiting      []*question
	holdsAnswers bool
	holdsPipes   bool
	heldPipes    []func()
}

func (g *guard) forget() {
	g.releasePipes()
	for _, q := range g.waiting {
		q.answer(exitTerminated)
	}
	g.epoch++
	g.following = following{timers: map[action.Timer]int{}}
}

// emitter returns an emit that does nothing after a restart in place.
func (g *guard) emitter() func(event.Event) {
	epoch := g.epoch
	return func(e event.Event) {
		g.run(func() {
			if g.epoch == epoch {
				g.emit(e)
			}
		})
	}
}

func (w *world) newGuard(parent *process, name string, p plan.Plan, r role) *guard {
	g := &guard{process: w.spawn(parent, "xguard"), name: name, plan: p, role: r}
	g.forget()
	g.view, g.guard, g.Caught = view{w, g.process}, g, ^job.SignalSet(0)
	g.onChildEnd = g.reaped
	g.onSignal = func(sig syscall.Signal) {
		g.signals = append(g.signals, sig)
		g.post(w.upTo(3*time.Millisecond), g.takeSignals)
	}
	return g
}

func (g *guard) post(delay time.Duration, do func()) { g.w.act(g.process, delay, do) }

// emitLater is the result of something that was done beside the loop.
func (g *guard) emitLater(most time.Duration, e event.Event) {
	emit := g.emitter()
	g.post(g.w.upTo(most), func() { emit(e) })
}

func (g *guard) emit(e event.Event) {
	if g.hasEnded || g.isStopped {
		g.run(func() { g.emit(e) })
		return
	}
	g.queue = append(g.queue, e)
	if len(g.queue) > 1 { // an action has emitted it, and the actions after that come first
		return
	}
	for ; len(g.queue) > 0; g.queue = g.queue[1:] {
		g.step(g.queue[0])
	}
	g.answerGate()
}

func (g *guard) step(e event.Event) {
	w := g.w
	w.noteEvent(g, e)
	w.tellOfEvent(g, e)
	actions := g.machine.Step(w.now, e)
	w.tellOfActions(e, actions)
	for _, a := range actions {
		w.checkAction(g, a)
		w.noteAction(g, a)
		w.provoke(a)
		g.perform(a)
	}
}

func (g *guard) perform(a action.Action) {
	switch a := a.(type) {
	case action.SetTimer:
		g.setTimer(a)
	case action.Forward:
		g.forward(a)
	case action.Deliver:
		g.deliver(a)
	case action.Thaw:
		g.courier.thaw(g.w, a)
	case action.Teardown:
		g.tearDown(a)
	case action.Clear:
		g.clear(a)
	case action.Triage:
		g.beginTriage(a)
	case action.HoldPipes:
		g.holdsPipes = g.script != nil && !g.script.MayTrapTerm()
	case action.ReleasePipes:
		g.releasePipes()
	case action.Exit:
		g.w.end(g.process, a.Status)
	default:
		g.role.perform(a)
	}
}

func (g *guard) setTimer(a action.SetTimer) {
	g.timers[a.Timer]++
	number, emit := g.timers[a.Timer], g.emitter()
	g.post(a.After, func() {
		if g.timers[a.Timer] == number {
			emit(event.Rang{Timer: a.Timer})
		}
	})
}

func (g *guard) takeSignals() {
	for len(g.signals) > 0 {
		sig := g.signals[0]
		e := event.Signalled{Signal: sig, Everyone: g.groupHad.Has(sig)}
		g.signals, g.groupHad = g.signals[1:], g.groupHad&^job.SetOf(sig)
		g.emit(e)
	}
}

func (g *guard) forward(a action.Forward) {
	if a.OnceCaught && !g.w.processes[g.child.PID].Caught.Has(a.Signal) {
		return
	}
	if g.triage != nil && a.Signal != syscall.SIGCONT {
		g.triage.Hurry()
	}
	var targets []int
	switch {
	case !g.child.Ended && g.child.PID != 0:
		targets = []int{g.child.PID}
	case g.child.Daemon && a.Signal == syscall.SIGTERM:
		targets = g.Own()
	}
	if a.Signal == syscall.SIGTERM {
		g.child.Termed = targets
	}
	for _, pid := range targets {
		if !a.Group { // otherwise it has had the signal
			g.w.signal(g.w.processes[pid], a.Signal)
		}
	}
}

func (g *guard) releasePipes() {
	g.holdsPipes = false
	for _, drain := range g.heldPipes {
		drain()
	}
	g.heldPipes = nil
}

// reaped makes all that explains the end of the child known before that.
func (g *guard) reaped(p *process) {
	p.reap()
	if g.sweeper != nil {
		g.sweeper.Reaped(p.PID)
		g.tickSoon(0)
	}
	if g.child.Daemon || p.status.Signal == syscall.SIGKILL {
		g.checkKills()
	}
	if g.triage != nil && p.PID != g.child.PID {
		g.triage.OrphanEnded(p.PID, p.status)
	}
	if g.child.Daemon {
		g.emit(event.Died{Name: p.Name, Status: p.status, Last: len(g.children) == 0})
	}
	if p.PID != g.child.PID || g.child.Ended {
		return
	}
	e := event.Ended{Status: p.status, Leftovers: len(g.children) > 0}
	if g.isHalted && e.Status.Code == exitTerminated {
		e.Status = job.Status{Signal: syscall.SIGTERM}
	}
	g.child.Ended = true
	g.courier.Reaped(p.PID, e.Status)
	g.checkKills()
	g.checkProgress()
	g.role.poll()
	g.takeSignals()
	if g.triage != nil {
		var findings []oom.Finding
		e.Killed, findings = g.triage.Ended(g.w.now, e.Status)
		g.emitFindings(findings)
	}
	g.emit(e)
}

// noticeChange stands for the real guard's polls, of which only those after a change can find anything.
func (g *guard) noticeChange() { g.post(g.w.upTo(100*time.Millisecond), g.tick) }

func (g *guard) tickSoon(delay time.Duration) {
	g.ticks++
	number := g.ticks
	g.post(delay, func() {
		if g.ticks == number {
			g.tick()
		}
	})
}

func (g *guard) tick() {
	g.checkProgress()
	g.role.poll()
	g.sweepOn()
	g.answerGate()
}

func (g *guard) write(n news.News, task *record.Task) {
	e := n.Event()
	e.Attempt, e.Task = g.w.batch.number, task
	g.w.checkLine(e)
	if b, blames := n.(news.Blame); blames {
		g.w.checkBlame(b)
	}
	g.w.noteLine(e)
	if !g.w.job.HasNoRecord {
		g.w.record = append(g.w.record, e)
	}
}

func cannotPerform(a action.Action) string { return fmt.Sprintf("the guard cannot carry out %T", a) }
