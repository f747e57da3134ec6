package guard

import (
	"fmt"
	"runtime/debug"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"xbatch/internal/cgroup"
	"xbatch/internal/lifecycle"
	"xbatch/internal/plan"
	"xbatch/internal/proc"
	"xbatch/internal/record"
	"xbatch/internal/slurm"
)

// role is what differs between the batch guard and a task's.
type role interface {
	// step advances the role's state machine.
	step(e lifecycle.Event) []lifecycle.Action
	// perform carries out the actions that the supervisor does not know.
	perform(a lifecycle.Action)
	// signalled makes an event of a signal.
	signalled(sig syscall.Signal) lifecycle.Signalled
	// settle follows each run of events.
	settle()
	// close releases what the role holds. It may be called twice.
	close()
}

// supervisor is the guard's one loop. Everything that changes its state runs on the main thread.
// Whatever may block runs beside it, and posts its result.
type supervisor struct {
	plan   plan.Plan
	origin proc.Origin
	job    slurm.Job
	client slurm.Client
	record record.File
	role   role
	log    func(line string)

	caught proc.Caught
	posts  chan func()
	queue  []lifecycle.Event
	timers map[lifecycle.Timer]*time.Timer
	ticker *time.Timer
	exit   *proc.Status
	// failed means that the guard has panicked, and now only passes signals and the status on.
	failed bool

	// gated reports whether the script still has the prelude's trap.
	gated    func() bool
	counter  *cgroup.Counter // nil without a memory cgroup
	kills    int
	child    child
	watch    watch
	teardown *teardown
}

func newSupervisor(p plan.Plan, origin proc.Origin) (*supervisor, error) {
	caught, err := proc.Catch()
	if err != nil {
		return nil, err
	}
	// Without this, as under qemu-user, only the orphans are lost.
	_ = unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
	s := &supervisor{
		plan: p, origin: origin, job: slurm.JobIn(origin.Env), client: slurm.NewClient(origin.Env, p.Install.SlurmDir),
		log:    func(line string) { proc.WriteAll(2, []byte(line)) },
		caught: caught, posts: make(chan func(), 16),
		timers: map[lifecycle.Timer]*time.Timer{}, gated: func() bool { return false },
		child: child{status: proc.Status{Code: 1}}, // if it is never started
	}
	if counter, err := cgroup.Open(); err == nil {
		s.counter, s.kills = counter, counter.Count()
	}
	return s, nil
}

func (s *supervisor) run(r role) proc.Status {
	s.role = r
	s.safely(func() { s.emit(lifecycle.Started{}) })
	if s.counter != nil {
		// The watch takes a thread, which a short task can do without: its end is checked anyway.
		seen := s.kills
		time.AfterFunc(50*time.Millisecond, func() {
			s.beside(func() { s.counter.Watch(seen, func() { s.post(s.checkOOM) }) })
		})
	}
	reap := s.reap
	for handled := 1; s.exit == nil; {
		select {
		case <-s.caught.Exits:
			s.safely(reap)
			continue
		case sig := <-s.caught.Signals:
			s.safely(func() { s.emit(s.role.signalled(sig.(syscall.Signal))) })
		case f := <-s.posts:
			s.safely(f)
		}
		if handled++; handled%512 == 0 { // Go would let 4 MB of garbage gather first
			debug.FreeOSMemory()
		}
	}
	s.safely(r.close)
	return *s.exit
}

// emit hands an event to the state machine, and carries out what follows from it.
func (s *supervisor) emit(e lifecycle.Event) {
	if s.failed {
		s.passOn(e)
		return
	}
	// An action may emit, and the actions after it come first.
	if s.queue = append(s.queue, e); len(s.queue) > 1 {
		return
	}
	for ; len(s.queue) > 0; s.queue = s.queue[1:] {
		for _, action := range s.role.step(s.queue[0]) {
			s.perform(action)
		}
	}
	s.role.settle()
}

func (s *supervisor) perform(action lifecycle.Action) {
	switch a := action.(type) {
	case lifecycle.SetTimer:
		s.setTimer(a)
	case lifecycle.Forward:
		s.forward(a)
	case lifecycle.Deliver:
		s.deliver()
	case lifecycle.Thaw:
		s.thaw(a.Stop)
	case lifecycle.Teardown:
		s.tearDown(a)
	case lifecycle.Clear:
		s.clear(a.Timeout)
	case lifecycle.Exit:
		s.exit = &a.Status
	default:
		s.role.perform(action)
	}
}

func (s *supervisor) post(f func()) { s.posts <- f }

// beside runs work off the loop.
func (s *supervisor) beside(work func()) {
	go func() {
		defer func() {
			if fault := recover(); fault != nil {
				s.post(func() { panic(fault) })
			}
		}()
		work()
	}()
}

// await runs work off the loop, and emits its result.
func (s *supervisor) await(work func() lifecycle.Event) {
	s.beside(func() {
		e := work()
		s.post(func() { s.emit(e) })
	})
}

func (s *supervisor) setTimer(a lifecycle.SetTimer) {
	if old := s.timers[a.Timer]; old != nil {
		old.Stop()
	}
	var timer *time.Timer
	timer = time.AfterFunc(a.After, func() {
		s.post(func() {
			if s.timers[a.Timer] == timer {
				s.emit(lifecycle.Rang{Timer: a.Timer})
			}
		})
	})
	s.timers[a.Timer] = timer
}

// tickSoon looks at the processes again. The kernel tells us only of our own children.
func (s *supervisor) tickSoon(after time.Duration) {
	if s.ticker != nil {
		s.ticker.Reset(after)
		return
	}
	s.ticker = time.AfterFunc(after, func() { s.post(s.tick) })
}

func (s *supervisor) tick() {
	if !s.failed {
		s.checkProgress()
		s.sweep()
	}
}

// safely keeps a fault of ours from ending the job.
func (s *supervisor) safely(f func()) {
	defer func() {
		fault := recover()
		if fault == nil || s.failed {
			return
		}
		s.failed, s.queue, s.teardown = true, nil, nil
		s.log(fmt.Sprintf("xbatch: the guard has failed, and the job goes on without it: %v\n", fault))
		s.safely(func() { s.thaw(false) })
		s.safely(s.role.close)
		if s.child.pid == 0 {
			s.safely(func() { s.role.perform(lifecycle.Launch{}) })
		}
		if s.child.pid == 0 || s.child.ended {
			s.exit = &s.child.status
		}
	}()
	f()
}

func (s *supervisor) passOn(e lifecycle.Event) {
	switch e := e.(type) {
	case lifecycle.Signalled:
		if e.Signal < proc.FirstOwn || e.Signal > proc.LastOwn {
			s.forward(lifecycle.Forward{Signal: e.Signal, Group: e.Everyone})
		}
	case lifecycle.Ended:
		s.exit = &e.Status
	}
}
