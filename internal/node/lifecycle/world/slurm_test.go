package world

import (
	"errors"
	"slices"
	"strconv"
	"syscall"
	"time"

	"xbatch/internal/job"
	"xbatch/internal/node/wire"
	"xbatch/internal/record"
)

var errRefused = errors.New("the controller refuses")

// cluster is what differs from one site to the next.
type cluster struct {
	Release job.Release
	// Requeues is the partition's PreemptMode, and WarnsOfGrace its send_user_signal.
	Requeues, WarnsOfGrace bool
	MaxTime                time.Duration
	MaxMemory              int
	HasSpareNodes          bool
}

// temper is how the controller answers during one attempt.
type temper string

const (
	quick    temper = "quick"
	slow     temper = "slow"
	flaky    temper = "flaky"    // it loses requests, and replies
	stubborn temper = "stubborn" // it refuses much, but always says how the job is
)

// controller is Slurm's view of the job.
type controller struct {
	cluster
	temper    temper
	awayUntil time.Time

	info      job.Info
	isPending bool
	// isMarked means that the job is down as preempted, which from 24.05 can outlast a requeue.
	isMarked bool
	limit    time.Duration // 0 for none
	memory   int
	// forbidsRequeue is the job's Requeue=0.
	forbidsRequeue bool
}

func (w *world) setUpController() {
	w.slurm = controller{
		cluster: cluster{
			Release:       pick[job.Release](w, 2205, 2411),
			Requeues:      !w.oneIn(3),
			WarnsOfGrace:  w.oneIn(6),
			MaxTime:       pick(w, job.NoLimit, job.NoLimit, 3*time.Minute),
			MaxMemory:     pick(w, 1024, 8192, 8192),
			HasSpareNodes: !w.oneIn(4),
		},
		limit:          pick(w, 0, 2*time.Minute, 2*time.Minute, 2*time.Minute, 10*time.Minute),
		memory:         1024,
		forbidsRequeue: w.job.plan.Job.NoRequeue,
	}
}

// longestAttempt is when the owner loses patience.
const longestAttempt = 15 * time.Minute

func (w *world) allocate() {
	s := &w.slurm
	s.isPending, s.awayUntil = false, time.Time{}
	s.temper = pick(w, quick, slow, flaky, stubborn)
	s.info = job.Info{Running: true, Restarts: s.info.Restarts, Start: w.now}
	w.facts.isEventful = s.info.Restarts > 0
	w.setLimit(s.limit)
	w.after(longestAttempt, w.cancel)
}

// setLimit has the warning come up to a minute early, and the end up to half a minute late.
func (w *world) setLimit(limit time.Duration) {
	s := &w.slurm
	s.limit, s.info.End = limit, time.Time{}
	if limit == 0 {
		return
	}
	end := s.info.Start.Add(limit)
	s.info.End = end
	before := func(ahead time.Duration, do func()) {
		w.after(end.Sub(w.now)-ahead, func() {
			if s.info.Running && s.info.End.Equal(end) {
				do()
			}
		})
	}
	warning := w.job.plan.Warning(limit)
	before(warning+time.Second, func() { w.facts.isEventful, w.facts.limitWasNear = true, true })
	before(warning+w.upTo(time.Minute), w.warn)
	before(-w.upTo(30*time.Second), func() {
		s.info.TimedOut = true
		w.endJob("the time limit strikes")
	})
}

// warn sends the job's --signal, if it has one.
func (w *world) warn() {
	sig := w.job.plan.Job.OwnSignal
	if w.job.plan.Job.OurWarning {
		sig = wire.Warning
	}
	if sig != 0 {
		w.facts.isEventful, w.facts.limitWasNear, w.facts.hadOwnWarning = true, true, sig != wire.Warning
		w.signal(w.batch.process, sig)
	}
}

func (w *world) cancel() { w.endJob("the job is cancelled") }

// endJob sends the final TERM, which may reach the steps or the script first.
func (w *world) endJob(why string) {
	if !w.slurm.info.Running {
		return
	}
	w.tell("slurm", why)
	w.slurm.info.Running, w.facts.isEventful = false, true
	for _, send := range []func(syscall.Signal){w.signalBatch, w.signalSteps} {
		w.after(w.upTo(30*time.Millisecond), func() {
			send(syscall.SIGCONT)
			send(syscall.SIGTERM)
		})
	}
	w.after(w.job.plan.Site.KillWait, func() {
		w.tell("slurm", "KillWait is over")
		w.isOver = true
	})
}

func (w *world) signalBatch(sig syscall.Signal) {
	if w.job.plan.Site.SignalsAll {
		w.signalGroup(sig)
	} else {
		w.signal(w.batch.process, sig)
	}
}

// signalGroup reaches the batch guard and all below it, but for the sruns, which have groups of their own.
func (w *world) signalGroup(sig syscall.Signal) {
	w.batch.groupHad |= job.SetOf(sig)
	for _, p := range w.batch.family() {
		if !p.IsStep() {
			w.signal(p, sig)
		}
	}
}

func (w *world) signalSteps(sig syscall.Signal) {
	for _, s := range slices.Concat(w.earlierSteps, w.steps) {
		s.signal(sig)
	}
}

func (w *world) beginGrace() {
	s := &w.slurm
	if !s.info.Running || !s.info.Preempted.IsZero() {
		return
	}
	grace := pick(w, 10*time.Second, time.Minute)
	s.info.Preempted, s.info.End, s.isMarked = w.now, w.now.Add(grace), true
	if s.WarnsOfGrace && w.job.plan.Job.OurWarning {
		w.warn()
	} else {
		w.signalSteps(syscall.SIGTERM)
		w.batch.hearGrace()
	}
	w.after(grace+w.upTo(10*time.Second), func() {
		if !s.info.Running {
			return
		}
		s.info.Preempted = w.now
		if s.Requeues && !s.forbidsRequeue {
			w.requeue("the grace time is over, and the job is requeued")
		} else {
			w.endJob("the grace time is over")
		}
	})
}

func (w *world) requeue(why string) {
	w.slurm.isPending = true
	w.slurm.info.Restarts++
	w.endJob(why)
}

// complete takes the exit of the batch guard.
func (w *world) complete() {
	s := &w.slurm
	w.isOver, w.facts.endedByItself = true, s.info.Running
	if s.info.Running && s.isMarked && s.Release >= job.RemembersGrace && s.Requeues && !s.forbidsRequeue {
		s.isPending, s.isMarked = true, false
		s.info.Restarts++
	}
	s.info.Running = false
}

// call takes a request to the controller. serve runs when it gets there, if it does, which may be long
// after the caller has given up.
func (w *world) call(serve func() error, reply func(error)) {
	s := &w.slurm
	if w.now.Before(s.awayUntil) || s.temper == flaky && w.oneIn(4) {
		w.facts.lastTrouble = w.now
		if w.oneIn(2) {
			w.after(max(s.awayUntil.Sub(w.now), w.upTo(3*job.QueryTimeout)), func() { _ = serve() })
		}
		w.after(job.QueryTimeout, func() { reply(job.ErrAway) })
		return
	}
	way := 20 * time.Millisecond
	if s.temper == slow {
		way = job.QueryTimeout/2 - way
	}
	w.after(10*time.Millisecond+w.upTo(way), func() {
		err := serve()
		w.after(w.upTo(way), func() { reply(err) })
	})
}

const insistTime = 3 * time.Minute

// insist repeats a call while the controller is away.
func (w *world) insist(serve func() error, reply func(error)) {
	end := w.now.Add(insistTime)
	var again func(error)
	again = func(err error) {
		if errors.Is(err, job.ErrAway) && w.now.Before(end) {
			w.after(2*time.Second, func() { w.call(serve, again) })
			return
		}
		reply(err)
	}
	w.call(serve, again)
}

func neverRefused(serve func()) func() error {
	return func() error {
		serve()
		return nil
	}
}

// read asks the controller for something that changes nothing.
func read[T any](w *world, value func() (T, error), reply func(T, error)) {
	var answer, none T
	serve := func() (err error) {
		answer, err = value()
		return err
	}
	w.call(serve, func(err error) {
		if err != nil {
			answer = none
		}
		reply(answer, err)
	})
}

// refusal is nil unless the controller refuses this request.
func (w *world) refusal() error {
	if w.slurm.temper != stubborn || !w.oneIn(4) {
		return nil
	}
	w.facts.lastTrouble = w.now
	return errRefused
}

func (w *world) status() (job.Info, error) { return w.slurm.info, nil }

func (w *world) preemption() (job.Preemption, error) {
	return job.Preemption{Release: w.slurm.Release, Requeues: w.slurm.Requeues}, w.refusal()
}

func (w *world) memory() (job.Memory, error) {
	s := &w.slurm
	return job.Memory{Field: job.MemoryPerNode, Size: s.memory, Units: 1, Ceiling: s.MaxMemory}, w.refusal()
}

func (w *world) time() (job.Time, error) {
	return job.Time{Limit: w.slurm.limit, Ceiling: w.slurm.MaxTime}, w.refusal()
}

func (w *world) exclusion() (job.Exclusion, error) {
	if !w.slurm.HasSpareNodes {
		return job.Exclusion{Obstacle: "there are too few nodes"}, w.refusal()
	}
	return job.Exclusion{List: "suspects"}, w.refusal()
}

// serveRequeue refuses a job that has ended, as scontrol requeue Incomplete does.
func (w *world) serveRequeue() error {
	if !w.slurm.info.Running || w.slurm.forbidsRequeue || w.slurm.temper == stubborn && !w.oneIn(3) {
		return errRefused
	}
	w.facts.wasRequeued = true
	if w.facts.requeuedFor != record.Manual {
		w.requeues++
	}
	w.requeue("the guard's requeue is carried out")
	return nil
}

// serveUpdate changes only a job that waits.
func (w *world) serveUpdate(updates []job.Update) error {
	if !w.slurm.isPending || w.refusal() != nil {
		return errRefused
	}
	for _, update := range updates {
		number, _ := strconv.Atoi(update.Value)
		switch update.Field {
		case job.MemoryPerNode:
			w.slurm.memory = number
		case job.TimeLimit:
			w.slurm.limit = time.Duration(number) * time.Minute
		default: // the next attempt gets the same nodes here, and they may well be healthy by then
		}
	}
	return nil
}
