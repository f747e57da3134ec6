package guard

import (
	"errors"
	"fmt"
	"runtime/debug"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"xbatch/internal/bounded"
	"xbatch/internal/job"
	"xbatch/internal/linux"
	"xbatch/internal/node/ask"
	"xbatch/internal/node/gate"
	"xbatch/internal/node/lifecycle"
	"xbatch/internal/node/lifecycle/action"
	"xbatch/internal/node/lifecycle/event"
	"xbatch/internal/node/lifecycle/sweep"
	"xbatch/internal/node/oom"
	"xbatch/internal/node/partial"
	"xbatch/internal/node/pipes"
	"xbatch/internal/node/procfs"
	"xbatch/internal/node/wire"
	"xbatch/internal/plan"
	"xbatch/internal/record/news"
	"xbatch/internal/slurm"
)

// role is what differs between the batch guard and a task's.
type role interface {
	// perform carries out the actions that the loop does not know.
	perform(a action.Action)
	// signalled makes an event of a signal.
	signalled(sig syscall.Signal) event.Signalled
	// heardAtGate is given each question before it is answered.
	heardAtGate(q *gate.Question)
	// poll emits what has changed among the processes that the role follows.
	poll()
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
	machine lifecycle.Machine
	// scriptPath is Slurm's copy of the job's script, for a batch guard.
	scriptPath string

	caught linux.Caught
	posts  chan func()
	queue  []event.Event
	ticker *time.Timer
	exit   *job.Status
	// failed means that the guard has panicked, and now only passes signals and the status on.
	failed bool

	// epoch counts the times that the guard has forgotten a child, to start another.
	epoch int
	following

	counter *procfs.Counter // nil without a memory cgroup
	kills   int
	stdout  *procfs.Offset
	stderr  *procfs.Offset
	meter   meter

	gate        *gate.Gate // nil if no shell has it
	holdAnswers bool
}

// following is all that a guard knows of one child, and of what runs below that.
type following struct {
	child   child
	timers  map[action.Timer]*time.Timer
	courier ask.Courier
	asked   logSample      // at the last checkpoint
	sweeper *sweep.Sweeper // nil unless processes are being ended
	waiting []*gate.Question
	// namesWork lasts from a Clear that asks for that until abandoned has been filled.
	namesWork bool
	abandoned []string

	triage     *oom.Triage // nil until a kill
	takesPulse bool
	pipes      pipes.Holder
	outputs    *partial.Outputs // nil unless the script may run again
}

// forget drops that, and whatever is still to come of it.
func (l *loop) forget() {
	l.pipes.Release()
	for _, q := range l.waiting {
		l.gate.Answer(q, wire.ExitTerminated)
	}
	l.epoch++
	l.following = following{
		child:   child{status: job.Status{Code: 1}}, // if it is never started
		timers:  map[action.Timer]*time.Timer{},
		courier: ask.Courier{Tell: l.tellOfStopFile},
	}
}

func newLoop(p plan.Plan, origin linux.Origin) *loop {
	// Without this, as under qemu-user, only the orphans are lost.
	_ = unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
	l := &loop{
		plan:   p,
		origin: origin,
		job:    job.In(origin.Env),
		client: slurm.NewClient(origin.Env, p.Install.SlurmDir),
		caught: linux.Catch(),
		posts:  make(chan func(), 16),
	}
	l.forget()
	l.stdout, l.stderr = procfs.OpenOffset(1), procfs.OpenOffset(2)
	l.journal.number.Store(int64(l.job.Restarts + 1))
	l.journal.print = printToLog
	counter, err := procfs.OpenCounter()
	if err == nil {
		l.counter, l.kills = counter, counter.Count()
	}
	linux.ReserveThreads(linux.SpareThreads)
	return l
}

func (l *loop) run(r role, m lifecycle.Machine) job.Status {
	l.role, l.machine = r, m
	l.safely(func() { l.emit(event.Started{}) })
	if l.counter != nil {
		seen := l.kills
		l.spawn(procfs.PinCode)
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
		handled++
		if handled%512 == 0 { // Go would let 4 MB of garbage gather first
			debug.FreeOSMemory()
		}
	}
	l.safely(r.conclude)
	l.safely(r.close)
	l.journal.close()
	return *l.exit
}

func (l *loop) removeOwnStopFiles() {
	if l.hasDelivered() {
		bounded.Run(ioTimeout, l.courier.RemoveFiles)
	}
}

// emit hands an event to the state machine, and carries out what follows from it.
func (l *loop) emit(e event.Event) {
	if l.failed {
		l.passOn(e)
		return
	}
	// An action may emit, and the actions after it come first.
	l.queue = append(l.queue, e)
	if len(l.queue) > 1 {
		return
	}
	for ; len(l.queue) > 0; l.queue = l.queue[1:] {
		actions := l.machine.Step(time.Now(), l.queue[0])
		l.raiseGate() // before any action can end a command
		for _, a := range actions {
			l.perform(a)
		}
	}
	l.answerGate()
}

func (l *loop) perform(a action.Action) {
	switch a := a.(type) {
	case action.SetTimer:
		l.setTimer(a)
	case action.Forward:
		l.forward(a)
	case action.Deliver:
		l.deliver(a)
	case action.Thaw:
		l.thaw(a)
	case action.Teardown:
		l.tearDown(a)
	case action.Triage:
		l.beginTriage(a)
	case action.HoldPipes:
		l.holdSteps()
	case action.ReleasePipes:
		l.releasePipes()
	case action.Clear:
		l.clear(a)
	case action.Exit:
		l.exit = &a.Status
	default:
		l.role.perform(a)
	}
}

// orderSteps signals the tasks at address. A rank can fail while the guards of others still start,
// and a signal is then lost, so Quit is sent twice while their step may run. A request that is astray has got no reply.
func (l *loop) orderSteps(address string, sig syscall.Signal, mayRun func() bool) (isAstray bool, err error) {
	send := func() error {
		err := l.client.SignalSteps(address, sig)
		isAstray = isAstray || errors.Is(err, job.ErrAway)
		return err
	}
	err = slurm.Retry(send)
	if err != nil || sig != wire.Quit {
		return isAstray, err
	}
	for end := time.Now().Add(time.Second); mayRun() && time.Now().Before(end); {
		time.Sleep(sweepInterval)
	}
	if mayRun() {
		_ = send() // the step may well have ended
	}
	return isAstray, nil
}

// unknownAction is a bug, after which the guard can no longer be trusted with the job.
func unknownAction(a action.Action) string { return fmt.Sprintf("it cannot carry out %T", a) }

func (l *loop) post(f func()) { l.posts <- f }

// poster returns a post for work that begins now, which drops what comes after the guard has forgotten its child.
func (l *loop) poster() func(func()) {
	epoch := l.epoch
	return func(f func()) {
		l.post(func() {
			if l.epoch == epoch {
				f()
			}
		})
	}
}

// spawn runs work off the loop.
func (l *loop) spawn(work func()) { go l.netted(work)() }

// netted makes work safe to run off the loop, which is where a panic in it is dealt with.
func (l *loop) netted(work func()) func() {
	return func() {
		defer func() {
			fault := recover()
			if fault != nil {
				l.post(func() { panic(fault) })
			}
		}()
		work()
	}
}

// await runs work off the loop, and emits its result.
func (l *loop) await(work func() event.Event) {
	post := l.poster()
	l.spawn(func() {
		e := work()
		post(func() { l.emit(e) })
	})
}

func (l *loop) setTimer(a action.SetTimer) {
	if old, ok := l.timers[a.Timer]; ok {
		old.Stop()
	}
	var timer *time.Timer
	timer = time.AfterFunc(a.After, func() {
		l.post(func() {
			if l.timers[a.Timer] == timer {
				l.emit(event.Rang{Timer: a.Timer})
			}
		})
	})
	l.timers[a.Timer] = timer
}

// tickSoon reads the processes again. The kernel tells us only of our own children.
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
		l.role.poll()
		l.sweepOn()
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
		l.journal.write(news.GuardFailed{Fault: fmt.Sprint(fault)})
		l.safely(func() {
			l.thaw(action.Thaw{})
			l.pipes.Release()
			l.gate.Raise(false)
			l.answerGate()
		})
		if l.child.PID == 0 {
			l.safely(func() { l.role.perform(action.Launch{}) })
		}
		if l.child.PID == 0 || l.child.Ended {
			l.exit = &l.child.status
		}
	}()
	f()
}

func (l *loop) passOn(e event.Event) {
	switch e := e.(type) {
	case event.Signalled:
		if !job.IsOwn(e.Signal) {
			l.forward(action.Forward{Signal: e.Signal, Group: e.Everyone})
		}
	case event.Ended:
		l.exit = &e.Status
	}
}
