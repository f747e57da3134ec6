package guard

import (
	"fmt"
	"runtime/debug"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"xbatch/internal/job"
	"xbatch/internal/linux"
	"xbatch/internal/node/ask"
	"xbatch/internal/node/gate"
	"xbatch/internal/node/lifecycle"
	"xbatch/internal/node/oom"
	"xbatch/internal/node/partial"
	"xbatch/internal/node/pipes"
	"xbatch/internal/node/procfs"
	"xbatch/internal/node/wire"
	"xbatch/internal/plan"
	"xbatch/internal/record"
	"xbatch/internal/slurm"
)

// role is what differs between the batch guard and a task's.
type role interface {
	// step advances the role's state machine.
	step(e lifecycle.Event) []lifecycle.Action
	// perform carries out the actions that the loop does not know.
	perform(a lifecycle.Action)
	// signalled makes an event of a signal.
	signalled(sig syscall.Signal) lifecycle.Signalled
	// verdict is the state machine's answer to a shell at the gate.
	verdict(asker lifecycle.Asker) lifecycle.Verdict
	// stance says how a script that takes charge of a kill is to be treated.
	stance() oom.Stance
	// look emits what has changed among the processes that the role follows.
	look()
	// conclude says and records what must not be lost if Slurm kills the guard. It may be called twice.
	conclude()
	// close releases what the role holds, after its last event.
	close()
}

// loop feeds a role's state machine and carries out its actions. Everything that changes its state
// runs on the main thread. Whatever may block is spawned, and posts its result.
type loop struct {
	plan    plan.Plan
	origin  linux.Origin
	job     job.Identity
	client  slurm.Client
	journal journal
	role    role

	caught linux.Caught
	posts  chan func()
	queue  []lifecycle.Event
	timers map[lifecycle.Timer]*time.Timer
	ticker *time.Timer
	exit   *job.Status
	// failed means that the guard has panicked, and now only passes signals and the status on.
	failed bool

	child     child
	counter   *procfs.Counter // nil without a memory cgroup
	kills     int
	stdout    *procfs.Offset
	stderr    *procfs.Offset
	saving    *lifecycle.SaveWatch // nil until a checkpoint
	asked     logSample            // at the last checkpoint
	stopFiles ask.Files
	meter     meter
	sweeper   *lifecycle.Sweeper // nil unless processes are being ended

	gate        *gate.Gate // nil if no shell has it
	waiting     []*gate.Question
	holdAnswers bool

	triage     *oom.Triage // nil until a kill
	takesPulse bool
	pipes      pipes.Holder
	outputs    *partial.Outputs // nil unless the script may run again
}

func newLoop(p plan.Plan, origin linux.Origin) *loop {
	// Without this, as under qemu-user, only the orphans are lost.
	_ = unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
	l := &loop{
		plan: p, origin: origin, job: job.In(origin.Env), client: slurm.NewClient(origin.Env, p.Install.SlurmDir),
		caught: linux.Catch(), posts: make(chan func(), 16), timers: map[lifecycle.Timer]*time.Timer{},
		child: child{status: job.Status{Code: 1}}, // if it is never started
	}
	l.stdout, l.stderr = procfs.OpenOffset(1), procfs.OpenOffset(2)
	l.journal.stamp = record.Event{Attempt: l.job.Restarts + 1, Submission: p.Job.Submission}
	l.journal.print = func(line string) { linux.WriteAll(2, []byte(line)) }
	if counter, err := procfs.OpenCounter(); err == nil {
		l.counter, l.kills = counter, counter.Count()
	}
	linux.ReserveThreads(linux.SpareThreads)
	return l
}

func (l *loop) run(r role) job.Status {
	l.role = r
	l.safely(func() { l.emit(lifecycle.Started{}) })
	if seen := l.kills; l.counter != nil {
		l.spawn(func() { l.counter.Watch(seen, func() { l.post(l.checkOOM) }) })
	}
	reap := l.reap
	for handled := 1; l.exit == nil; {
		select {
		case <-l.caught.Exits:
			l.safely(reap)
			continue
		case sig := <-l.caught.Signals:
			l.safely(func() { l.emit(l.role.signalled(sig.(syscall.Signal))) })
		case f := <-l.posts:
			l.safely(f)
		}
		if handled++; handled%512 == 0 { // Go would let 4 MB of garbage gather first
			debug.FreeOSMemory()
		}
	}
	l.safely(l.conclude)
	l.safely(r.close)
	l.journal.close()
	return *l.exit
}

func (l *loop) conclude() {
	if l.saving != nil {
		briefly(l.stopFiles.Remove)
	}
	l.role.conclude()
}

// emit hands an event to the state machine, and carries out what follows from it.
func (l *loop) emit(e lifecycle.Event) {
	if l.failed {
		l.passOn(e)
		return
	}
	// An action may emit, and the actions after it come first.
	if l.queue = append(l.queue, e); len(l.queue) > 1 {
		return
	}
	for ; len(l.queue) > 0; l.queue = l.queue[1:] {
		for _, action := range l.role.step(l.queue[0]) {
			l.perform(action)
		}
	}
	l.answerGate()
}

func (l *loop) perform(action lifecycle.Action) {
	switch a := action.(type) {
	case lifecycle.SetTimer:
		l.setTimer(a)
	case lifecycle.Forward:
		l.forward(a)
	case lifecycle.Deliver:
		l.deliver(a)
	case lifecycle.Thaw:
		l.thaw(a)
	case lifecycle.Teardown:
		l.tearDown(a)
	case lifecycle.Triage:
		l.beginTriage(a)
	case lifecycle.HoldPipes:
		l.holdSteps()
	case lifecycle.ReleasePipes:
		l.releasePipes()
	case lifecycle.Clear:
		l.clear(a)
	case lifecycle.Exit:
		l.exit = &a.Status
	default:
		l.role.perform(action)
	}
}

// orderSteps signals the tasks at address. A rank can fail while the guards of others still start,
// and a signal is then lost, so Halt is sent twice.
func (l *loop) orderSteps(address string, sig syscall.Signal) error {
	err := slurm.Retry(func() error { return l.client.SignalSteps(address, sig) })
	if err == nil && sig == wire.Quit {
		time.Sleep(time.Second)
		_ = l.client.SignalSteps(address, sig) // the step may well have ended
	}
	return err
}

// unknownAction is a bug, after which the guard can no longer be trusted with the job.
func unknownAction(a lifecycle.Action) string { return fmt.Sprintf("it cannot carry out %T", a) }

func (l *loop) post(f func()) { l.posts <- f }

// spawn runs work off the loop.
func (l *loop) spawn(work func()) {
	go func() {
		defer func() {
			if fault := recover(); fault != nil {
				l.post(func() { panic(fault) })
			}
		}()
		work()
	}()
}

// await runs work off the loop, and emits its result.
func (l *loop) await(work func() lifecycle.Event) {
	l.spawn(func() {
		e := work()
		l.post(func() { l.emit(e) })
	})
}

func (l *loop) setTimer(a lifecycle.SetTimer) {
	if old := l.timers[a.Timer]; old != nil {
		old.Stop()
	}
	var timer *time.Timer
	timer = time.AfterFunc(a.After, func() {
		l.post(func() {
			if l.timers[a.Timer] == timer {
				l.emit(lifecycle.Rang{Timer: a.Timer})
			}
		})
	})
	l.timers[a.Timer] = timer
}

// tickSoon looks at the processes again. The kernel tells us only of our own children.
func (l *loop) tickSoon(after time.Duration) {
	if l.ticker != nil {
		l.ticker.Reset(after)
		return
	}
	l.ticker = time.AfterFunc(after, func() { l.post(l.tick) })
}

func (l *loop) tick() {
	if !l.failed {
		l.checkProgress()
		l.role.look()
		l.sweep()
		l.answerGate()
	}
}

// safely keeps a fault of ours from ending the job.
func (l *loop) safely(f func()) {
	defer func() {
		fault := recover()
		if fault == nil || l.failed {
			return
		}
		l.failed, l.queue, l.sweeper, l.holdAnswers = true, nil, nil, false
		l.journal.say(fmt.Sprintf("the guard has failed, and the job goes on without it: %v", fault))
		l.safely(func() {
			l.thaw(lifecycle.Thaw{})
			l.pipes.Release()
			l.gate.Raise(false)
			l.answerGate()
		})
		if l.child.PID == 0 {
			l.safely(func() { l.role.perform(lifecycle.Launch{}) })
		}
		if l.child.PID == 0 || l.child.Ended {
			l.exit = &l.child.status
		}
	}()
	f()
}

func (l *loop) passOn(e lifecycle.Event) {
	switch e := e.(type) {
	case lifecycle.Signalled:
		if !job.IsOwn(e.Signal) {
			l.forward(lifecycle.Forward{Signal: e.Signal, Group: e.Everyone})
		}
	case lifecycle.Ended:
		l.exit = &e.Status
	}
}
