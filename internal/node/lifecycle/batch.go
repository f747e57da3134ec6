package lifecycle

import (
	"fmt"
	"syscall"
	"time"

	"xbatch/internal/job"
	"xbatch/internal/node/wire"
	"xbatch/internal/plan"
	"xbatch/internal/record"
	"xbatch/internal/settings"
	"xbatch/internal/survey"
)

// phase is how far a batch guard is with its job.
type phase string

const (
	checking phase = "Checking" // its nodes' health, before the script
	running  phase = "Running"
	locating phase = "Locating" // after a kill, until a shell says which command it was
	stopping phase = "Stopping" // the guard or Slurm is ending the script
	ended    phase = "Ended"    // the script has ended, and an answer or a save is awaited
	clearing phase = "Clearing" // the remaining processes are being ended
	deciding phase = "Deciding" // none is left, and the job may have to come back
	done     phase = "Done"
)

var phases = machine[phase]{
	{checking, []phase{running, deciding, done}},
	{running, []phase{locating, stopping, ended}},
	{locating, []phase{stopping}},
	{stopping, []phase{ended}},
	{ended, []phase{clearing, done}},
	{clearing, []phase{deciding}},
	{deciding, []phase{done, running}},
}

// Batch is the state of the guard around a job's script.
type Batch struct {
	core
	past  record.Past
	began time.Time
	phase phase
	// status is the script's, from the phase ended on.
	status job.Status
	// stoppedFor is why the guard has stopped the script, other than for a checkpoint.
	stoppedFor record.Cause
	// failure is the status of the task or script that has failed, and suspects the nodes to avoid.
	failure  job.Status
	suspects []string
	// disturbed means that the script has had a signal from outside, or lost a process to a kill.
	disturbed bool

	slurm  slurmState
	asking questions
	limit  limit
	grace  time.Time // when it began
	// exposed counts the running steps from which no guard can hold back the TERM of a grace time.
	exposed int
	// cutByGrace means that such a step has ended in the grace time.
	cutByGrace bool

	watch   watch
	save    save
	done    doneState
	headway *Headway // nil until a requeue for lack of time is in sight
	kill    kill
	launch  launchState
	requeue requeue
}

// NewBatch returns the state before Started.
func NewBatch(p plan.Plan, past record.Past, memory Memory) Batch {
	return Batch{
		core: core{plan: p, memory: memory}, past: past, phase: phases.start(), slurm: slurmStates.start(),
		kill: kill{state: killStates.start()},
		done: doneStates.start(), watch: watch{state: watchStates.start()}, save: save{state: saveStates.start()}, launch: launchStates.start(), requeue: requeue{state: requeueStates.start()},
	}
}

// Step returns the state after e, and what to do.
func (b Batch) Step(now time.Time, e Event) (Batch, []Action) {
	if b.phase == done {
		return b, nil
	}
	b.now = now
	wasOver := b.save.over()
	b.handle(e)
	if b.save.over() && !wasOver {
		b.do(Thaw{Stop: true, Steps: b.save.asked&(byStep|byTerm) != 0})
	}
	b.advance()
	out := b.flush()
	return b, out
}

func (b *Batch) handle(e Event) {
	switch e := e.(type) {
	case Started:
		b.start()
	case Signalled:
		b.signalled(e)
	case Heard:
		b.ask(toKnow)
	case Answered:
		b.answered(e)
	case Looked:
		b.looked(e)
	case Visited:
		b.visited(e)
	case Ordered:
		b.ordered(e.Cause)
	case Judged:
		b.judged(e.Err)
	case BareKilled:
		b.bareKilled(e)
	case Traced:
		b.taskFailed(e.Failure)
	case Rang:
		b.rang(e.Timer)
	case OOMKilled:
		b.oomKilled(e)
	case GateReached:
		b.gateReached(e)
	case Delivered:
		b.delivered(e)
	case Progressed:
		b.progressed(e)
	case Relayed:
		if e.Signal == wire.Warning {
			b.relayed()
		}
	case CommandEnded:
		b.commandEnded(e.Err)
	case StepEnded:
		b.stepEnded(e)
	case StepExposed:
		b.exposed++
	case StepTerminated:
		b.stepTerminated()
	case ExposedEnded:
		b.exposed -= e.Count
		b.stepMayBeCut()
	case Triaged:
		b.triaged(e)
	case Measured:
		b.measured(e)
	case Overdue:
		b.reportStragglers(e, "", "")
	case Ended:
		b.kill.owed = e.Killed
		b.scriptEnded(e.Status)
	case Cleared:
		b.cleared(e)
	case Inspected:
		b.inspected(e)
	case Requeued:
		b.requeued(e.Err)
	case Updated:
		b.updated(e.Err)
	}
}

func (b *Batch) start() {
	b.began = b.now
	if b.past.Finished {
		b.say(record.Started, b.past.LastCause, fmt.Sprintf(
			"attempt %d: the last one had ended for good with status %d, so the script is not run again", b.past.Attempt, b.past.Status))
		b.exit(job.Status{Code: b.past.Status})
		return
	}
	if b.past.Attempt > 1 {
		b.say(record.Started, b.past.LastCause, fmt.Sprintf("attempt %d: the last one ended because %s", b.past.Attempt, b.past.LastCause.Phrase()))
	}
	if b.plan.HealthCommand != "" {
		b.do(Visit{survey.Request{Purpose: survey.Health}})
		return
	}
	b.runScript()
}

func (b *Batch) runScript() {
	phases.move(&b.phase, running)
	b.do(Launch{Listen: b.plan.Acts() && b.plan.OnPreempt == settings.Checkpoint})
	b.startWatch()
	// Slurm keeps one --signal, which may be the user's. A warning may also have come during the check.
	if b.watchesLimit() && !b.plan.Job.OurWarning || b.plan.HealthCommand != "" && (b.watchesLimit() || b.usesGrace()) {
		b.ask(toKnow)
	}
}

func (b *Batch) signalled(e Signalled) {
	switch {
	case e.Signal == syscall.SIGTERM && b.slurm.isEnding():
	case e.Signal == syscall.SIGTERM && b.plan.Acts():
		b.terminated(e.Everyone)
	case e.Signal == wire.Warning && b.plan.Job.OurWarning:
		b.ask(forWarning)
	case e.Signal == wire.StepOOM:
		b.stopForStep()
	case e.Signal == wire.StepKilled:
		b.noteKill()
	case e.Signal == wire.StepLost:
		b.stepLost()
	case e.Signal == wire.StepHeard:
		b.ask(toKnow)
	case e.Signal == wire.StepTold:
		b.stepTold()
	case e.Signal == wire.StepFailed:
		b.traceFailure()
	default:
		b.forward(e.Signal, e.Everyone)
		if e.Signal == syscall.SIGTERM {
			b.say(record.Noted, "", "TERM passed on to the script; with guard=on its programs would be told too if the job is ending")
		}
		// With send_user_signal, a grace time starts with the user's signal.
		if e.Signal == b.plan.Job.OwnSignal && b.plan.Acts() && b.plan.OnPreempt == settings.Checkpoint {
			b.ask(toKnow)
		}
	}
}

// terminated asks what a TERM means. If it is the final one, the steps have it too, and end meanwhile.
func (b *Batch) terminated(everyone bool) {
	b.do(HoldPipes{})
	if everyone {
		b.ask(forTerm | forGroupTerm)
		return
	}
	b.ask(forTerm)
}

// stepTerminated asks whether the job is ending, since the final TERM can reach the steps first. The
// pipeline of a program that was asked to save needs the end of its input.
func (b *Batch) stepTerminated() {
	if b.plan.Acts() && b.phase == running && b.save.state == noSave {
		b.do(HoldPipes{})
		b.ask(forPipes)
	}
}

func (b *Batch) forward(sig syscall.Signal, group bool) {
	if sig == syscall.SIGCONT { // the job may have been suspended
		b.watch.restart(b.now)
	}
	if b.phase == checking { // there is no script yet
		if sig == syscall.SIGTERM {
			b.exit(job.Status{Signal: sig})
		}
		return
	}
	b.disturbed = b.disturbed || !is(sig, syscall.SIGCONT, syscall.SIGTSTP, syscall.SIGWINCH)
	b.do(Forward{sig, group})
}

func (b *Batch) visited(e Visited) {
	switch e.Purpose {
	case survey.Health:
		b.healthChecked(e)
	case survey.Save:
		b.savesVisited(e)
	case survey.Stacks:
		b.reportStall(e.Survey)
	default:
		b.surveyed(e)
	}
}

func (b *Batch) rang(timer Timer) {
	switch timer {
	case Limit, Retry:
		if !b.slurm.isEnding() {
			b.ask(toKnow)
		}
	case Expiry:
		b.orderExpired()
	case Command:
		b.save.awaitsCommand = false
	case Watch:
		b.look()
	case Reports:
		b.reportsDue()
	case Locate:
		b.located(Place{})
	default: // a task's
	}
}

func (b *Batch) scriptEnded(status job.Status) {
	if b.signalAhead(status) == syscall.SIGTERM && b.phase == running && !b.disturbed && !b.asking.any(forTerm) {
		b.ask(forTerm | forGroupTerm)
	}
	if b.phase == locating {
		phases.move(&b.phase, stopping)
		defer b.reportKill(Place{})
	}
	phases.move(&b.phase, ended)
	if b.status = status; b.scriptFailed() && b.plan.OnFailure == settings.Requeue {
		b.failure = status
	}
}

// scriptRuns reports whether the script has yet to end.
func (b *Batch) scriptRuns() bool { return is(b.phase, running, locating, stopping) }

// isLeaving reports whether the guard has begun to clear up after the script.
func (b *Batch) isLeaving() bool { return is(b.phase, clearing, deciding, done) }

// advance moves on once the script has ended and nothing is left to wait for.
func (b *Batch) advance() {
	isSwept := b.stoppedFor != "" || b.slurm.isEnding() // a teardown is under way, and does not wait
	if b.phase != ended || b.kill.state == measuring && !isSwept {
		return
	}
	if !b.asking.any(forTerm) {
		b.answerKill()
	}
	stopped := b.stoppedFor != ""
	switch {
	case !b.plan.Acts(): // the daemons of a step end with their keeper
		b.exit(b.status)
		return
	case b.slurm.isEnding(): // its teardown is under way
	case b.asking.any(forTerm|forStep) || b.save.holds() && !stopped:
		return
	case b.awaitsJudgement():
		return
	case stopped:
		b.do(Teardown{Timeout: ruleFor(b.stoppedFor).stopTime.timeout(b.plan), DismissDaemons: true})
	case b.slurm == inDoubt: // Slurm may not be telling the daemons
		b.do(Teardown{Timeout: patiently.timeout(b.plan), DismissDaemons: true})
	case b.save.over():
		b.do(Clear{afterSave.timeout(b.plan)})
	default:
		b.do(Clear{patiently.timeout(b.plan)})
	}
	phases.move(&b.phase, clearing)
}

func (b *Batch) exit(status job.Status) {
	phases.move(&b.phase, done)
	b.do(Exit{status})
}
