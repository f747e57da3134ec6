package lifecycle

import (
	"cmp"
	"syscall"
	"time"

	"xbatch/internal/job"
	"xbatch/internal/node/lifecycle/action"
	"xbatch/internal/node/lifecycle/event"
	"xbatch/internal/node/lifecycle/restart"
	"xbatch/internal/node/lifecycle/save"
	"xbatch/internal/node/lifecycle/stall"
	"xbatch/internal/node/lifecycle/sweep"
	"xbatch/internal/node/wire"
	"xbatch/internal/record"
	"xbatch/internal/record/news"
	"xbatch/internal/settings"
	"xbatch/internal/survey"
)

// phase is how far an attempt has got.
type phase string

const (
	preparing phase = "Preparing" // the hooks before the script
	running   phase = "Running"
	stopping  phase = "Stopping" // the guard or Slurm is ending the script
	ended     phase = "Ended"    // the script has ended, and an answer, a save or a hook is awaited
	clearing  phase = "Clearing" // the remaining processes are being ended
	over      phase = "Over"     // none is left
)

var attemptPhases = phases[phase]{
	{preparing, []phase{running, over}},
	{running, []phase{stopping, ended}},
	{stopping, []phase{ended}},
	{ended, []phase{clearing}},
	{clearing, []phase{over}},
}

// review is what the hooks say of a script that has exited 0, or has stalled.
type review uint8

const (
	unreviewed review = iota
	underReview
	foundFinished
	foundUnfinished
	foundFinishedAnyway // after a stall
)

// Attempt is one run of the script, from the hooks before it until its last process has gone.
type Attempt struct {
	*core
	slurm *controller
	past  record.Past

	phase    phase
	launched bool
	// status is the script's, from the phase ended on.
	status job.Status
	review review
	// stoppedFor is why the guard has stopped the script, other than for a checkpoint.
	stoppedFor record.Cause
	// failure is the status of the task or script that has failed.
	failure job.Status
	// objection has the nodes that have kept the script from running.
	objection news.Blame
	// began is when the script started, and stopped when it last did any work, once that is known.
	began, stopped time.Time
	// searches counts those in the record for a task's failure that have yet to end.
	searches int
	// disturbed means that the script has had a signal from outside, or lost a process to a kill.
	disturbed bool
	// interruptedBy has those of the signals with which people end things.
	interruptedBy job.SignalSet
	// isCalledOff means that one of those has come when the attempt was being ended anyway.
	isCalledOff bool

	steps steps
	look  look
	kills kills
	save  *save.Checkpoint
	watch *stall.Watch
}

func newAttempt(c *core, slurm *controller, past record.Past, memory news.Memory) *Attempt {
	return &Attempt{
		core: c, slurm: slurm, past: past, phase: preparing,
		kills: kills{killLog: killLog{core: c, memory: memory}},
		save:  save.New(c.plan, &c.out),
		watch: stall.New(c.plan, &c.out),
	}
}

func (a *Attempt) handle(e event.Event) {
	switch e := e.(type) {
	case event.Signalled:
		a.heardFromTask(e)
	case event.Rang:
		a.rang(e)
	case event.Visited:
		a.visited(e)
	case event.Sampled:
		a.watchForStall(e)
	case event.Delivered, event.Relayed, event.Progressed, event.CommandEnded:
		a.save.Step(e)
	case event.OOMKilled, event.BareKilled, event.Triaged, event.Measured:
		a.handleKill(e)
	case event.StepEnded, event.StepExposed, event.ExposedEnded, event.StepTerminated, event.StepInterrupted:
		a.handleStep(e)
	case event.FailureFound:
		a.taskFailed(e)
	case event.StepFailed:
		a.stepFailed(e)
	case event.Looked:
		a.looked(e)
	case event.GateReached:
		a.gateReached(e)
	case event.Ended:
		a.scriptEnded(e)
	case event.Reviewed:
		a.reviewed(e)
	case event.Overdue:
		a.reportStragglers(e)
	case event.Cleared:
		a.cleared(e)
	}
}

func (a *Attempt) heardFromTask(e event.Signalled) {
	if a.isUnstarted() { // the step is the prelude's
		return
	}
	switch e.Signal {
	case wire.StepOOM:
		a.stopForStep()
	case wire.StepKilled:
		a.noteKill()
	case wire.StepLost:
		a.stepLost()
	case wire.StepAsked:
		a.steps.asked = a.now
		a.save.Step(e)
	case wire.StepFailed:
		a.findFailure()
	default:
	}
}

func (a *Attempt) rang(e event.Rang) {
	switch e.Timer {
	case action.Watch:
		a.watchForStall(e)
	case action.Locate:
		a.located(news.Place{})
	case action.Glance:
		a.stopLooking()
	case action.Recheck:
		a.checkPulseless()
	default:
		a.save.Step(e)
	}
}

func (a *Attempt) visited(e event.Visited) {
	if e.Purpose == survey.Save {
		a.steps.asked = a.now
		a.save.Step(e)
		return
	}
	if e.Purpose == survey.Watch && e.Err == nil {
		a.bareKilled(event.BareKilled{Count: e.Survey.Kills(), Supervisor: e.Survey.Supervisor()})
	}
	a.watchForStall(e)
}

// length is how long the script has worked.
func (a *Attempt) length() time.Duration {
	if a.isUnstarted() {
		return 0
	}
	return cmp.Or(a.stopped, a.now).Sub(a.began)
}

func (a *Attempt) scriptRuns() bool { return is(a.phase, running, stopping) }

func (a *Attempt) isUnstarted() bool { return !a.launched }

// isLeaving reports whether the guard has begun to clear up after the script.
func (a *Attempt) isLeaving() bool { return is(a.phase, clearing, over) }

// isGivenUp reports whether nothing is left that could save.
func (a *Attempt) isGivenUp() bool { return a.isLeaving() || a.stoppedFor != "" }

func (a *Attempt) run() {
	attemptPhases.move(&a.phase, running)
	a.launched, a.began = true, a.now
	a.watch.Start(a.now)
	a.do(action.Launch{Listen: a.plan.OnPreempt == settings.Checkpoint})
}

// forgo ends an attempt before its script.
func (a *Attempt) forgo(o event.Objection) {
	a.stoppedFor, a.objection = o.Cause, o.Blame
	attemptPhases.move(&a.phase, over)
}

// forward passes on a signal from outside. Before the script, one that would have ended it ends the attempt.
func (a *Attempt) forward(sig syscall.Signal, group bool) {
	a.disturb(sig)
	a.isCalledOff = a.isCalledOff || a.isGivenUp() && interrupts(sig) && sig != a.plan.Job.OwnSignal
	if sig == syscall.SIGCONT { // the job may have been suspended
		a.watch.Restart(a.now)
	}
	switch {
	case a.launched:
		a.do(action.Forward{Signal: sig, Group: group, SparesRelay: true})
	case a.phase == preparing && interrupts(sig):
		a.status = job.Status{Signal: sig}
		attemptPhases.move(&a.phase, over)
	}
}

func (a *Attempt) disturb(sig syscall.Signal) {
	a.disturbed = a.disturbed || a.launched && !isHarmless(sig)
	if interrupts(sig) && sig != a.plan.Job.OwnSignal {
		a.interruptedBy |= job.SetOf(sig)
	}
}

func (a *Attempt) checkpoint(cause record.Cause) {
	if a.scriptRuns() {
		a.save.Begin(cause)
		a.save.MayReturn = restart.IsWanted(cause, a.plan.Settings) && a.mayRequeue(cause)
	}
}

// stop ends the script and its steps for a cause, of which why tells.
func (a *Attempt) stop(cause record.Cause, why news.News) {
	a.giveUp(cause, why)
	a.halt()
}

// giveUp keeps the script from its next command, and leaves its processes as they are.
func (a *Attempt) giveUp(cause record.Cause, why news.News) {
	a.stoppedFor, a.stopped = cause, cmp.Or(a.stopped, a.now)
	a.say(why)
	if a.scriptRuns() {
		attemptPhases.move(&a.phase, stopping)
	}
}

// halt ends them.
func (a *Attempt) halt() {
	a.look.delaysStop = false
	a.endSteps()
	if a.scriptRuns() && !a.slurm.isEnding() {
		timeout := restart.RuleFor(a.stoppedFor).Patience.Timeout(a.plan)
		a.do(action.Teardown{Timeout: timeout, SpareShells: true, TrapTimeout: sweep.Full.Timeout(a.plan)})
	}
}

func (a *Attempt) endSteps() {
	order := wire.Quit
	if a.stoppedFor == record.Memory {
		order = wire.Abort
	}
	a.do(action.SignalSteps{Signal: order})
}

// sequel says what a stop for that cause means.
func (a *Attempt) sequel(cause record.Cause) news.Sequel {
	if restart.IsWanted(cause, a.plan.Settings) {
		return news.AttemptStops
	}
	return news.JobStops
}

// yieldToSlurm follows the final TERM, which those of reach have had.
func (a *Attempt) yieldToSlurm(reach action.Reach) {
	a.save.Abandon()
	a.look.delaysStop, a.look.forStep = false, false
	switch a.phase {
	case preparing:
		a.forward(syscall.SIGTERM, false)
	case running:
		attemptPhases.move(&a.phase, stopping)
	default:
	}
	if a.phase != over {
		a.do(a.slurmsTeardown(reach))
	}
}

func (a *Attempt) scriptEnded(e event.Ended) {
	// After a late save we have sent that TERM ourselves, and it must not pass for the owner's.
	isExplained := a.disturbed || a.slurm.awaits(forTerm) || a.save.IsOutlived() && a.save.IsOver()
	if a.signalAhead(e.Status) == syscall.SIGTERM && a.phase == running && !isExplained {
		a.slurm.query(forTerm | forGroupTerm)
	}
	attemptPhases.move(&a.phase, ended)
	a.status, a.kills.owed, a.stopped = e.Status, e.Killed, cmp.Or(a.stopped, a.now)
	if a.steps.wereJustInterrupted(a.now) {
		a.disturb(a.steps.signal)
	}
	a.located(news.Place{})
	if a.scriptFailed() {
		a.failure = e.Status
	}
}

func (a *Attempt) reviewed(e event.Reviewed) {
	a.review = foundFinished
	switch {
	case e.Unfinished:
		a.review = foundUnfinished
	case a.stoppedFor == record.Stall && a.phase == ended:
		a.review, a.status = foundFinishedAnyway, job.Status{}
		a.say(news.FoundDone{})
	}
}

// awaitsReview reports whether the hooks may yet judge the script. A stall may be that of a program which has
// finished and will not exit, unless something else has gone wrong too.
func (a *Attempt) awaitsReview() bool {
	if a.review != unreviewed {
		return false
	}
	if a.stoppedFor == record.Stall {
		return a.plan.ReviewsStalls() && !a.isUnfinished() && a.kills.count == 0
	}
	return a.status.OK() && a.cause() == ""
}

// cleared may come early, since the teardown of a stop does not wait for what the attempt still awaits.
// The next teardown then finds nothing, and says so again.
func (a *Attempt) cleared(e event.Cleared) {
	if len(e.Abandoned) > 0 {
		a.say(news.LeftRunning{Names: e.Abandoned})
	}
	a.reportCleared(e)
	if a.phase == clearing {
		attemptPhases.move(&a.phase, over)
	}
}

// advance clears up once the script has ended and nothing is left to wait for.
func (a *Attempt) advance() {
	if a.phase != ended || a.kills.state == measuring && a.stoppedFor == "" && !a.slurm.isEnding() {
		return
	}
	if !a.slurm.awaits(forTerm) {
		a.answerKill()
	}
	switch {
	case a.slurm.isEnding(): // its teardown is under way
	case a.slurm.awaits(forTerm|forStep) || a.review == underReview || a.look.holdsScript():
		return
	case a.stoppedFor == "" && (a.save.Holds() || a.searches > 0):
		return
	case a.awaitsReview():
		a.review = underReview
		a.do(action.Review{AfterStall: a.stoppedFor == record.Stall})
		return
	case a.stoppedFor != "" || a.slurm.intention == inDoubt: // Slurm may not be telling the daemons
		a.do(action.Teardown{Timeout: restart.RuleFor(a.stoppedFor).Patience.Timeout(a.plan), DismissDaemons: true})
	case a.save.IsOver():
		a.do(action.Clear{Timeout: sweep.AfterSave.Timeout(a.plan)})
	default:
		a.do(action.Clear{Timeout: sweep.Full.Timeout(a.plan), NamesWork: a.status.OK() && a.cause() == ""})
	}
	attemptPhases.move(&a.phase, clearing)
	a.abandon(a.look.silent)
}
