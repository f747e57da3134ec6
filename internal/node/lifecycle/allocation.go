package lifecycle

import (
	"syscall"
	"time"

	"xbatch/internal/job"
	"xbatch/internal/node/lifecycle/action"
	"xbatch/internal/node/lifecycle/event"
	"xbatch/internal/node/lifecycle/restart"
	"xbatch/internal/node/oom"
	"xbatch/internal/node/wire"
	"xbatch/internal/plan"
	"xbatch/internal/record"
	"xbatch/internal/record/news"
	"xbatch/internal/settings"
)

// Allocation is a job for as long as it has its nodes. It knows of Slurm, the time limit and the
// grace time, and holds one Attempt at a time.
//
// An event adds to what is known. Whether to move on is worked out afterwards, from all that is known,
// so that does not depend on the order in which events come.
type Allocation struct {
	*core
	past     record.Past
	memory   news.Memory
	began    time.Time
	slurm    controller
	premises premises

	attempt  *Attempt
	followUp *followUp
	// prepared is the word of the hooks before the script, until it is acted on.
	prepared *event.Prepared
	// owesWarning means that the user's own --signal has come while no script was running.
	owesWarning bool
	hasLeft     bool
}

func newAllocation(p plan.Plan, past record.Past, memory news.Memory, roster restart.Roster) *Allocation {
	a := &Allocation{core: &core{plan: p}, past: past, memory: memory, premises: premises{roster: roster}}
	a.beginAttempt()
	return a
}

// beginAttempt keeps nothing of an earlier one.
func (a *Allocation) beginAttempt() {
	a.attempt = newAttempt(a.core, &a.slurm, a.past, a.memory)
	a.followUp = &followUp{core: a.core, slurm: &a.slurm, premises: &a.premises, attempt: a.attempt}
}

// Step says what to do about an event.
func (a *Allocation) Step(now time.Time, e event.Event) []action.Action {
	if a.hasLeft {
		return nil
	}
	a.now = now
	a.premises.orders.noteReply(e)
	a.handle(e)
	a.advance()
	actions := a.out.Take()
	a.premises.orders.note(actions)
	return actions
}

func (a *Allocation) handle(e event.Event) {
	switch e := e.(type) {
	case event.Started:
		a.start()
	case event.Prepared:
		a.prepared = &e
	case event.Signalled:
		a.signalled(e)
	case event.Heard:
		a.slurm.query(toKnow)
	case event.Answered:
		a.answered(e)
	case event.Rang:
		a.rang(e)
	case event.Ordered:
		a.ordered(e.Cause)
	case event.Inspected, event.Requeued, event.Updated:
		a.followUp.handle(e)
	case event.PulseChanged:
		a.pulseChanged(e.Silent)
	case event.StepsShare:
		a.stepsShare()
	default:
		a.attempt.handle(e)
	}
}

func (a *Allocation) advance() {
	if a.hasLeft {
		return
	}
	if a.prepared != nil && !a.slurm.awaits(forTerm) { // a cancel ends the hooks' steps too
		a.begin(*a.prepared)
		a.prepared = nil
	}
	a.attempt.advance()
	switch a.followUp.advance() {
	case leaves:
		a.leave(a.followUp.outcome())
		return
	case runsAgain:
		a.slurm.grace = time.Time{} // so that the fresh attempt is told of it
		a.beginAttempt()
		a.run(true)
	case restarts:
		a.restart(a.followUp.restart.facts, a.followUp.restart.Restart)
	case waits:
	}
	reasons := a.slurm.begin()
	if reasons != 0 {
		mayRequeue := reasons.has(toDecide) || reasons.has(toKnow) && a.attempt.save.HasBegun()
		isUndone := a.attempt.review == foundUnfinished && a.attempt.stoppedFor == ""
		a.do(action.Query{Headway: mayRequeue && a.plan.FollowsProgress(), IsUndone: isUndone})
	}
}

func (a *Allocation) leave(status job.Status) {
	a.hasLeft = true
	a.do(action.Exit{Status: status})
}

func (a *Allocation) start() {
	a.began = a.now
	if a.past.Attempt > 1 {
		a.say(news.Restarted{Past: a.past})
	}
	if a.past.Finished {
		a.leave(job.Status{Code: a.past.Status})
		return
	}
	a.do(action.Prepare{})
}

func (a *Allocation) begin(e event.Prepared) {
	switch {
	case a.attempt.phase != preparing: // the job was ended meanwhile
	case e.Objection != nil:
		a.attempt.forgo(*e.Objection)
	default:
		a.run(e.TookTime)
	}
}

// run starts the script. If that is late, a warning or a grace time may have come before it.
func (a *Allocation) run(isLate bool) {
	a.attempt.run()
	if a.owesWarning {
		a.do(action.Forward{Signal: a.plan.Job.OwnSignal, OnceCaught: true})
		a.owesWarning = false
	}
	a.pulseChanged(a.premises.pulseless)
	// Slurm keeps one --signal, which may be the user's.
	if a.watchesLimit() && (isLate || !a.plan.Job.OurWarning) || isLate && a.plan.OnPreempt != settings.Stop {
		a.slurm.query(toKnow)
	}
}

func (a *Allocation) signalled(e event.Signalled) {
	switch {
	case e.Signal == syscall.SIGTERM:
		a.terminated(e.Everyone)
	case e.Signal == wire.Warning && a.plan.Job.OurWarning:
		a.slurm.query(forWarning)
	case e.Signal == wire.StepHeard:
		a.slurm.query(toKnow)
	case job.IsOwn(e.Signal):
		a.attempt.handle(e)
	default:
		a.attempt.forward(e.Signal, e.Everyone)
		a.owesWarning = a.owesWarning || a.attempt.phase != running && e.Signal == a.plan.Job.OwnSignal
		// With send_user_signal, a grace time starts with the user's signal.
		if e.Signal == a.plan.Job.OwnSignal && a.plan.OnPreempt == settings.Checkpoint {
			a.slurm.query(toKnow)
		}
	}
}

func (a *Allocation) rang(e event.Rang) {
	switch {
	case !is(e.Timer, action.Limit, action.Retry):
		a.attempt.handle(e)
	case a.followUp.awaits == nextTry:
		a.followUp.awaits = nothing
	default:
		a.slurm.query(toKnow)
	}
}

// ordered begins a checkpoint that the user has asked for.
func (a *Allocation) ordered(cause record.Cause) {
	switch {
	case a.attempt.phase == preparing:
		a.do(action.Refuse{Reason: news.NotStarted})
	case a.attempt.phase != running || a.followUp.requeue.isOrdered():
		a.do(action.Refuse{Reason: news.AlreadyEnding})
	default:
		a.say(news.Ordered{Cause: cause})
		a.attempt.checkpoint(cause)
		a.setTimer(action.Expiry, a.plan.WarnBefore)
	}
}

// GateRaised reports whether shells must ask before each command.
func (a *Allocation) GateRaised() bool { return a.attempt.gateRaised() }

// Verdict says what a shell at the gate must do.
func (a *Allocation) Verdict(shell Shell) Verdict { return a.attempt.verdict(shell) }

// Stance says how Triage is to treat a script that takes charge of a kill.
func (a *Allocation) Stance() oom.Stance { return a.attempt.kills.stance() }

// IsRequeued reports whether the job is on its way back into the queue, as far as is known.
func (a *Allocation) IsRequeued() bool {
	return a.slurm.intention == returning || a.followUp.requeue.isOrdered() || a.attempt.cause() == record.Preemption
}
