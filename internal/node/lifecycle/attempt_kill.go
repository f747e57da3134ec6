package lifecycle

import (
	"time"

	"xbatch/internal/node/lifecycle/action"
	"xbatch/internal/node/lifecycle/event"
	"xbatch/internal/node/lifecycle/restart"
	"xbatch/internal/node/oom"
	"xbatch/internal/record"
	"xbatch/internal/record/news"
	"xbatch/internal/settings"
)

const (
	// locateTime is how long a shell has to say which command was killed.
	locateTime = 500 * time.Millisecond
	// echoTime is how long after a kill or a signal the failure of a task is put down to that.
	echoTime = time.Minute
)

// killState is how an attempt stands with the kills that were left to Triage.
type killState uint8

const (
	noKill    killState = iota
	measuring           // whether a retry could get more memory
	survived            // so far, and no retry is to come
	retrying            // once the script has ended
)

// kills is what an attempt knows of its out-of-memory kills.
type kills struct {
	killLog
	state killState
	// locating means that the attempt stops for one, as soon as a shell has said which command it was.
	locating bool
	// fatal means that the script has been stopped at its gate, and the log says so.
	fatal bool
	// owed means that it has ended for a kill, or without answering one.
	owed bool
	// wasOutlived means that it has ended by itself, and that a retry was waiting for that.
	wasOutlived bool
	// stepLost is when a step last lost a task.
	stepLost time.Time
}

func (k *kills) stance() oom.Stance {
	switch k.state {
	case measuring:
		return oom.Pending
	case retrying:
		return oom.Strict
	default:
		return oom.Lenient
	}
}

func (a *Attempt) handleKill(e event.Event) {
	switch e := e.(type) {
	case event.OOMKilled:
		a.oomKilled(e)
	case event.BareKilled:
		a.bareKilled(e)
	case event.Triaged:
		a.triaged(e)
	case event.Measured:
		a.measured(e)
	}
}

func (a *Attempt) oomKilled(e event.OOMKilled) {
	if a.isUnstarted() || a.stoppedFor == record.Memory { // a hook says for itself how it has ended
		return
	}
	a.disturbed = true
	reaction := a.kills.reactionTo(e)
	switch {
	case reaction == logsIt:
		a.kills.onlyLog(e, news.AtPlace, a.kills.passedOver(e))
	case a.slurm.isEnding() || a.isLeaving():
		a.say(a.kills.line(news.AtPlace, news.JobWasEnding))
	case reaction == triagesIt && a.phase == running:
		a.noteKill()
		a.kills.leaveToTriage(e)
	case e.Gated && a.phase == running:
		a.stoppedFor, a.kills.locating = record.Memory, true
		attemptPhases.move(&a.phase, stopping)
		a.setTimer(action.Locate, locateTime)
	default:
		a.stopForKill(news.OutOfMemory{})
	}
}

func (a *Attempt) located(place news.Place) {
	if a.kills.locating {
		a.kills.locating = false
		a.stopForKill(news.OutOfMemory{Place: place})
	}
}

// noteKill finds out, at the first kill, whether the attempt will be repeated for it.
func (a *Attempt) noteKill() {
	switch {
	case a.kills.state != noKill:
	case a.plan.OnOOM == settings.Retry && a.mayRequeue(record.Memory):
		a.kills.state = measuring
		a.do(action.Measure{})
	default:
		a.kills.state = survived
	}
}

// measured counts on a retry in doubt, since a marker that is written now would outlast it.
func (a *Attempt) measured(e event.Measured) {
	a.kills.state = retrying
	if e.Err != nil {
		return
	}
	facts := a.facts(record.Memory)
	facts.Slurm = restart.Answers{Runs: true, Memory: &e.Memory}
	if _, retries := restart.Decide(facts).(restart.Requeue); !retries {
		a.kills.state = survived
	}
}

func (a *Attempt) triaged(e event.Triaged) {
	line := a.kills.triagedLine(e)
	switch {
	case a.stoppedFor == record.Memory:
	case e.Fate.EndsAll() && a.phase == running:
		a.stopForKill(line)
	case e.Fate.EndsAll():
	case e.Fate == oom.ScriptStops && a.phase == running:
		// Nothing else is touched until the script has ended, since its EXIT trap may need it.
		a.kills.fatal = true
		a.say(a.fatal(line))
	default:
		a.kills.log("", line)
	}
}

// answerKill puts the end of the script down to a kill, if that is due.
func (a *Attempt) answerKill() {
	switch {
	case a.stoppedFor == record.Memory || a.slurm.isEnding():
	case a.kills.fatal:
		a.stoppedFor = record.Memory
		a.endSteps()
	case a.kills.owed || is(a.kills.state, measuring, retrying):
		a.kills.wasOutlived = a.stoppedFor == ""
		a.stopForKill(news.OutOfMemory{})
	}
}

// bareKilled takes a kill in a step without a guard, of which only its srun's status can say more.
func (a *Attempt) bareKilled(e event.BareKilled) {
	isNew, killed := a.kills.isNew(e), event.OOMKilled{Supervisor: e.Supervisor}
	if a.kills.reactionTo(killed) != triagesIt || a.isUnstarted() {
		if isNew {
			a.oomKilled(killed)
		}
		return
	}
	if isNew {
		a.kills.log("", a.kills.line(news.InSomeStep, news.GoesOnForNow))
	}
	if isNew || e.Lost != nil {
		a.stepLost()
	}
	if e.Lost != nil && (!a.plan.Script.CopiesFromScratch || a.plan.OnOOM == settings.Retry) {
		a.do(action.EndStep{Srun: *e.Lost})
	}
}

// stepLost takes word that a task has failed after a kill. Its step ends, and that srun counts as killed.
func (a *Attempt) stepLost() {
	a.disturbed, a.kills.stepLost = true, a.now
	switch {
	case a.plan.OnOOM == settings.Abort || a.stoppedFor == record.Failure:
		a.stopForStep()
	case a.plan.Triages() && a.phase == running:
		a.noteKill()
		a.do(action.Triage{StepLost: true})
	}
}

// stopForStep takes a step's report of a kill that must end the job.
func (a *Attempt) stopForStep() {
	switch {
	case a.stoppedFor == record.Memory:
	case a.slurm.isEnding() || a.isLeaving():
		a.say(a.kills.line(news.AtPlace, news.JobWasEnding))
	default:
		a.stopForKill(news.OutOfMemory{Victim: news.InSomeStep})
	}
}

func (a *Attempt) stopForKill(line news.OutOfMemory) { a.stop(record.Memory, a.fatal(line)) }

// fatal makes what is known of a victim into the cause of the attempt's end.
func (a *Attempt) fatal(line news.OutOfMemory) news.OutOfMemory {
	line.Memory, line.Sequel = a.kills.memory, a.sequel(record.Memory)
	line.OfStep = !a.kills.stepLost.IsZero() && a.kills.count == 0
	return line
}
