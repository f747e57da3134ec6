package lifecycle_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"xbatch/internal/job"
	. "xbatch/internal/node/lifecycle" //nolint:revive // the world speaks in its events and actions
	"xbatch/internal/node/oom"
	"xbatch/internal/node/wire"
	"xbatch/internal/plan"
	"xbatch/internal/record"
	"xbatch/internal/settings"
)

// world plays Slurm, a script and its programs against a batch guard and the guards of a step. The
// order of everything is left to chance. It is outside the package, so it sees only actions.
//
// The script runs one piece of work, by itself or as a step of two tasks, and then a next command.
type world struct {
	*rand.Rand
	t     *testing.T
	plan  plan.Plan
	now   time.Time
	trace []string
	// soon are things that are under way, and sometime those that take longer than any of them.
	soon, sometime []func()

	info     job.Info
	release  job.Release
	requeues int
	memory   int // the next attempt's, as a multiple of this one's
	// needsAnswer is set from a request to requeue until the guard has asked about the job again.
	needsAnswer bool
	complained  bool

	batch      *guard
	tasks      []*guard
	work       *guard // the batch guard, or nil if the work is a step
	scriptRuns bool
	atGate     bool
	progress   Progressed
	// pipeIsHeld means that the reader of the step's output cannot end, and so neither can the pipeline.
	pipeIsHeld bool
	// eventful means that anything has happened, and killed that a kill must stop the job.
	eventful, killed bool
	// cutShort means that work has ended unfinished, for something that a guard must see to.
	cutShort, wentOn bool
}

// guard is one state machine, and the program below it.
type guard struct {
	name    string
	step    func(Event) []Action
	verdict func() Verdict
	timers  map[Timer]int
	exit    *job.Status

	programRuns, catches bool
	asked, graceTerms    int
	knowsOfEnd, sweeping bool
	// isHit means that Triage will put the end of its program down to a kill.
	isHit bool
}

func TestRandomOrdersKeepThePromises(t *testing.T) {
	for seed := range uint64(30000) {
		w := &world{Rand: rand.New(rand.NewPCG(seed, 0)), t: t, now: time.Unix(1_000_000, 0), scriptRuns: true, memory: 1}
		w.setUp(seed)
		w.run()
		w.judge()
	}
}

func (w *world) chance(n int) bool           { return w.IntN(n) == 0 }
func (w *world) pick(words ...string) string { return words[w.IntN(len(words))] }

func (w *world) promise(kept bool, otherwise string) {
	if !kept {
		w.t.Fatalf("%s:\n%s", otherwise, strings.Join(w.trace, "\n"))
	}
}

func (w *world) setUp(seed uint64) {
	flags := strings.Join([]string{
		w.pick("", "--on-timeout=checkpoint", "--on-timeout=requeue"), w.pick("", "--on-preempt=continue", "--on-preempt=checkpoint"),
		w.pick("", "--on-oom=abort", "--on-oom=warn", "--on-oom=retry --max-mem=1G"), w.pick("", "", "--max-restarts=0"), w.pick("", "--on-failure=abort"),
	}, " ")
	set, err := settings.ParseOptions(flags, false)
	w.promise(err == nil, "bad flags")
	w.plan.Settings = settings.Choices{Settings: settings.Default()}.Apply(set...).Settings
	w.plan.Site.KillWait, w.plan.Job.Socket, w.plan.Job.OurWarning = 30*time.Second, "socket", w.plan.OnTimeout != settings.Stop
	w.trace = []string{fmt.Sprint("seed ", seed, " ", flags)}
	w.info, w.release = job.Info{Running: true, Start: w.now, End: w.now.Add(1000 * time.Second)}, []job.Release{2205, 2411}[w.IntN(2)]

	b, catches := NewBatch(w.plan, record.Past{Attempt: 1}, Memory{}), !w.chance(3)
	w.batch = &guard{name: "batch", step: func(e Event) (out []Action) { b, out = b.Step(w.now, e); return out }, verdict: func() Verdict {
		if !b.GateRaised() {
			return Verdict{}
		}
		return b.Verdict(Asker{IsScript: true})
	}}
	if w.chance(2) {
		w.work = w.batch
	}
	for i := 0; w.work == nil && i < 2; i++ {
		task := NewTask(w.plan, Where{First: true}, Memory{})
		w.tasks = append(w.tasks, &guard{name: fmt.Sprint("task ", i), step: func(e Event) (out []Action) { task, out = task.Step(w.now, e); return out }})
	}
	for _, g := range append(w.tasks, w.batch) {
		g.timers, g.programRuns, g.catches = map[Timer]int{}, g != w.batch || w.work != nil, catches
		w.emit(g, Started{})
	}
}

func (w *world) workers() []*guard {
	if w.work != nil {
		return []*guard{w.work}
	}
	return w.tasks
}

func (w *world) run() {
	var incidents []func()
	for _, incident := range []func(){w.cancel, w.preempt, w.warn, w.extend, w.runOutOfMemory, w.userTERM} {
		if w.chance(3) {
			w.eventful, incidents = true, append(incidents, incident)
		}
	}
	w.sometime = append(w.sometime, func() {
		for _, g := range w.workers() {
			if g.asked == 0 {
				w.endProgram(g, 0)
			}
		}
	})
	for turn := 0; w.batch.exit == nil; turn++ {
		w.promise(turn < 2000, "the guard never ends")
		switch {
		case len(incidents) > 0 && w.chance(4):
			w.takeOne(&incidents)
		case len(w.soon) > 0:
			w.takeOne(&w.soon)
		case len(w.sometime) > 0:
			w.takeOne(&w.sometime)
		default: // only the end of a grace time is worth waiting for
			w.promise(w.info.Running && !w.info.Preempted.IsZero(), "the guard waits for nothing")
			w.promise(!w.pipeIsHeld, "a pipe stays held in a job that runs on")
			w.cancel()
		}
		w.tryGate()
	}
}

func (w *world) takeOne(from *[]func()) {
	i := w.IntN(len(*from))
	next := (*from)[i]
	*from = slices.Delete(*from, i, i+1)
	next()
}

func (w *world) judge() {
	status := *w.batch.exit
	w.promise(!w.scriptRuns, "the guard leaves before the script")
	w.promise(!w.cutShort || !w.wentOn, "the script goes on after unfinished work")
	w.promise(!w.cutShort || !status.OK(), "unfinished work exits 0")
	w.promise(w.eventful || status.OK() && w.requeues == 0, "a healthy job fails")
	w.promise(w.requeues == 0 || !w.killed || status.Code != wire.ExitOOM || w.plan.OnOOM != settings.Retry || w.plan.OnTimeout == settings.Requeue || w.complained || w.memory == 2,
		"a retry does not get twice the memory")
}

// What can happen to a job.

func (w *world) cancel() {
	if w.info.Running {
		w.info.Running = false
		w.signal(syscall.SIGTERM, append(w.tasks, w.batch)...)
	}
}

func (w *world) userTERM() { w.emit(w.batch, Signalled{Signal: syscall.SIGTERM}) }
func (w *world) extend()   { w.info.End = w.info.End.Add(time.Hour) }

func (w *world) preempt() {
	if !w.info.Running {
		return
	}
	w.now = w.now.Add(time.Second)
	w.info.Preempted = w.now
	for _, g := range w.tasks { // ahead of anything that the batch guard sends in answer
		w.emit(g, Signalled{Signal: syscall.SIGTERM})
	}
	if w.plan.OnPreempt == settings.Checkpoint {
		w.later(w.batch, Heard{})
	}
}

func (w *world) warn() {
	if w.plan.Job.OurWarning {
		w.now = w.now.Add(880 * time.Second)
		w.emit(w.batch, Signalled{Signal: wire.Warning})
	}
}

func (w *world) runOutOfMemory() {
	if g := w.workers()[0]; g.programRuns && !g.sweeping {
		w.killed = w.plan.OnOOM != settings.Warn
		w.cutShort = w.cutShort || w.killed && w.info.Running
		g.isHit = w.killed && w.plan.Triages()
		w.emit(g, OOMKilled{Count: 1, Gated: w.chance(2)})
		w.endProgram(g, wire.ExitOOM)
	}
}

// The script and its programs.

func (w *world) endProgram(g *guard, code int) {
	if !g.programRuns {
		return
	}
	g.programRuns = false
	if g == w.batch {
		if w.atGate = true; g.asked > 0 {
			w.emit(g, Progressed{Ended: 1})
		}
		return
	}
	if g.asked > 0 {
		w.emit(g, Progressed{Ended: 1})
	}
	w.emit(g, Ended{Status: job.Status{Code: code}, Killed: g.isHit})
}

func (w *world) stepRuns() bool {
	return slices.ContainsFunc(w.tasks, func(g *guard) bool { return g.exit == nil })
}

func (w *world) tryGate() {
	if !w.atGate || !w.scriptRuns || w.pipeIsHeld {
		return
	}
	w.emit(w.batch, GateReached{})
	verdict := w.batch.verdict()
	if verdict == (Verdict{}) && w.batch.isHit {
		w.emit(w.batch, Triaged{Fate: oom.ScriptStops})
		verdict.Status = wire.ExitOOM
	}
	if !verdict.Hold {
		w.wentOn = verdict.Status == 0
		w.endScript(verdict.Status)
	}
}

func (w *world) endScript(code int) {
	if w.scriptRuns {
		w.scriptRuns = false
		w.emit(w.batch, Ended{Status: job.Status{Code: code}})
	}
}

// The guards' actions.

func (w *world) later(g *guard, e Event) { w.soon = append(w.soon, func() { w.emit(g, e) }) }

func (w *world) signal(sig syscall.Signal, guards ...*guard) {
	for _, g := range guards {
		w.later(g, Signalled{Signal: sig})
	}
}

func (w *world) emit(g *guard, e Event) {
	if g.exit != nil {
		return
	}
	if answer, ok := e.(Answered); ok && answer.Err == nil {
		g.knowsOfEnd = g.knowsOfEnd || !answer.Info.Running
		w.needsAnswer = w.needsAnswer && g != w.batch
	}
	actions := g.step(e)
	w.trace = append(w.trace, fmt.Sprintf("%s: %s -> %s", g.name, strings.TrimPrefix(fmt.Sprintf("%T", e), "lifecycle."), Spell(actions)))
	for _, action := range actions {
		w.perform(g, action)
	}
}

func (w *world) perform(g *guard, action Action) {
	switch a := action.(type) {
	case Say:
		w.promise(w.eventful, "a healthy job's log has a line of ours")
		w.complained = w.complained || a.Event.Kind == record.GaveUp
	case Ask:
		w.promise(w.eventful || w.plan.OnPreempt == settings.Continue, "a healthy job makes a request")
		if w.chance(5) && g == w.batch {
			w.later(g, Answered{Err: job.ErrAway})
		} else {
			w.later(g, Answered{Info: w.info})
		}
	case SetTimer:
		w.setTimer(g, a)
	case Forward:
		w.forward(g, a.Signal)
	case Deliver:
		w.deliver(g)
	case Report:
		w.soon = append(w.soon, func() {
			w.emit(w.batch, Signalled{Signal: a.Signal})
			if a.EndsStep {
				w.signal(wire.Abort, w.tasks...)
			}
			w.later(g, Reported{Signal: a.Signal})
		})
	case HoldPipes:
		w.pipeIsHeld = w.pipeIsHeld || w.work == nil && !w.atGate
	case ReleasePipes:
		w.pipeIsHeld = false
	case Triage:
		g.isHit = g.isHit || a.StepLost
	case Measure:
		w.later(g, Measured{Memory: job.Memory{Size: 1, Units: 1, Ceiling: 9}})
	case SignalSteps:
		w.promise(a.Signal != syscall.SIGTERM || !w.info.Preempted.IsZero(), "steps get a TERM that Slurm would not have sent")
		w.signal(a.Signal, w.tasks...)
		w.later(g, Relayed(a))
	case Teardown:
		w.promise(g.knowsOfEnd || w.killed || g == w.batch && !w.scriptRuns, "a job that is not being stopped is torn down")
		w.sweep(g, a.SpareShells)
	case Clear:
		w.sweep(g, false)
	case Exit:
		w.exited(g, a.Status)
	default:
		w.performRequeue(action)
	}
}

func (w *world) setTimer(g *guard, a SetTimer) {
	g.timers[a.Timer]++
	number, when := g.timers[a.Timer], w.now.Add(a.After)
	w.sometime = append(w.sometime, func() {
		if g.timers[a.Timer] == number {
			if when.After(w.now) {
				w.now = when
			}
			w.emit(g, Rang{Timer: a.Timer})
		}
	})
}

// forward lets a task die of TERM. The script has a trap for it.
func (w *world) forward(g *guard, sig syscall.Signal) {
	if g == w.batch || sig != syscall.SIGTERM || !g.programRuns {
		return
	}
	if w.info.Running {
		g.graceTerms++
		w.promise(w.plan.OnPreempt != settings.Continue, "TERM is not held back in a grace time")
		w.promise(w.plan.OnPreempt == settings.Stop || g.graceTerms == 1 && g.asked == 0, "TERM cuts a save short")
	}
	w.soon = append(w.soon, func() {
		w.cutShort = w.cutShort || g.programRuns && w.info.Running && w.plan.OnPreempt != settings.Stop
		w.endProgram(g, wire.ExitTerminated)
	})
}

func (w *world) deliver(g *guard) {
	w.promise(w.plan.Checkpoints(), "a program is signalled, and no setting asks for that")
	var e Delivered
	if g == w.batch && w.stepRuns() {
		e.Steps, w.progress.StepsLeft = 1, 1
	}
	if g.programRuns && g.catches {
		g.asked++
		e.Told = []string{"program"}
		w.sometime = append(w.sometime, func() {
			w.cutShort = w.cutShort || g.programRuns && w.info.Running
			w.endProgram(g, 0)
		})
	}
	w.emit(g, e)
}

func (w *world) sweep(g *guard, spareShells bool) {
	w.pipeIsHeld = w.pipeIsHeld && g != w.batch
	if spareShells {
		w.soon = append(w.soon, func() { w.endProgram(g, wire.ExitTerminated) })
		return
	}
	if g.sweeping {
		return
	}
	g.sweeping = true
	w.soon = append(w.soon, func() {
		if g == w.batch {
			w.endScript(wire.ExitTerminated)
		}
		w.endProgram(g, wire.ExitTerminated)
		w.emit(g, Cleared{})
	})
}

func (w *world) exited(g *guard, status job.Status) {
	if g.exit = &status; g == w.batch || w.stepRuns() {
		return
	}
	if status.Code == wire.ExitTerminated {
		w.emit(w.batch, StepTerminated{})
	}
	if w.atGate = true; w.progress.StepsLeft > 0 {
		w.progress = Progressed{StepsEnded: 1}
		w.emit(w.batch, w.progress)
	}
}

func (w *world) performRequeue(action Action) {
	switch a := action.(type) {
	case Inspect:
		w.later(w.batch, Inspected{Preemption: job.Preemption{Release: w.release, Requeues: w.chance(2)}, Memory: job.Memory{Size: 1, Units: 1, Ceiling: 9}})
	case Requeue:
		w.promise(!w.batch.knowsOfEnd, "a job that has ended is requeued")
		w.promise(!w.needsAnswer, "a requeue is repeated without asking, and may be made twice")
		w.promise(w.plan.MaxRestarts > 0 && (w.plan.Requeues() || !w.info.Preempted.IsZero()), "a requeue that no setting allows")
		var err error
		if w.needsAnswer = true; w.chance(4) {
			err = job.ErrAway
		}
		if w.info.Running && (err == nil || w.chance(2)) {
			w.requeues++
			w.info.Restarts++
			w.cancel()
		}
		w.later(w.batch, Requeued{Err: err})
	case Update:
		var err error
		if w.requeues == 0 {
			err = errors.New("the job is not pending")
		} else {
			w.memory, _ = strconv.Atoi(a.Updates[0].Value)
		}
		w.later(w.batch, Updated{Err: err})
	}
}
