package lifecycle

import (
	"time"

	"xbatch/internal/node/oom"
	"xbatch/internal/node/wire"
	"xbatch/internal/record"
	"xbatch/internal/settings"
)

const (
	// locateTime is how long a shell has to say which command was killed.
	locateTime = 500 * time.Millisecond
	// echoTime is how long after a step has lost a task to a kill the failure of another is put down to that.
	echoTime = time.Minute
)

// killState is how an attempt stands with the kills that were left to Triage.
type killState string

const (
	noKill    killState = "None"
	measuring killState = "Measuring" // whether a retry could get more memory
	survived  killState = "Survived"  // so far, and no retry is to come
	retrying  killState = "Retrying"  // once the script has ended
)

var killStates = machine[killState]{
	{noKill, []killState{measuring, survived}},
	{measuring, []killState{survived, retrying}},
}

type kill struct {
	state killState
	// fatal means that the script has been stopped at its gate, and the log says so.
	fatal bool
	// owed means that it has ended for a kill, or without answering one.
	owed bool
	// stepLost is when a step last lost a task.
	stepLost time.Time
	// bare counts the kills that have been seen in steps without a guard.
	bare int
}

// Stance says how Triage is to treat a script that takes charge of a kill.
func (b Batch) Stance() oom.Stance {
	switch b.kill.state {
	case measuring:
		return oom.Pending
	case retrying:
		return oom.Strict
	default:
		return oom.Lenient
	}
}

func (b *Batch) oomKilled(e OOMKilled) {
	b.disturbed = true
	switch {
	case b.stoppedFor == record.Memory || b.phase == checking:
	case b.onlyLogs(e):
		b.warnOfOOM(e, Place{}.victim(), "")
	case b.slurm.isEnding() || b.isLeaving():
		b.killedAnyway()
	case b.reactionTo(e) == triagesIt && b.phase == running:
		b.noteKill()
		b.leaveToTriage(e)
	case e.Gated && b.phase == running:
		b.stoppedFor = record.Memory
		phases.move(&b.phase, locating)
		b.do(SetTimer{Locate, locateTime})
	default:
		b.reportKill(Place{})
	}
}

// noteKill finds out, at the first kill, whether the attempt will be repeated for it.
func (b *Batch) noteKill() {
	switch {
	case b.kill.state != noKill || !b.plan.Acts():
	case b.plan.OnOOM == settings.Retry && b.mayRequeue(record.Memory):
		killStates.move(&b.kill.state, measuring)
		b.do(Measure{})
	default:
		killStates.move(&b.kill.state, survived)
	}
}

// measured counts on a retry in doubt, since a marker that is written now would outlast it.
func (b *Batch) measured(e Measured) {
	if e.Err == nil && b.moreMemory(e.Memory).size <= e.Memory.Size {
		killStates.move(&b.kill.state, survived)
		return
	}
	killStates.move(&b.kill.state, retrying)
}

func (b *Batch) triaged(e Triaged) {
	switch {
	case b.stoppedFor == record.Memory:
	case e.Fate.EndsAll() && b.phase == running:
		b.stopForKill(b.memory.oomEvent(e.victim(), b.consequence(record.Memory)))
	case e.Fate.EndsAll():
	case e.Fate == oom.ScriptStops && b.phase == running:
		// Nothing else is touched until the script has ended, since its EXIT trap may need it.
		b.kill.fatal = true
		b.do(Say{Event: b.fatalEvent(b.memory.oomEvent(e.victim(), b.consequence(record.Memory)))})
	default:
		b.logKill(b.memory.oomEvent(e.victim(), b.wordFate(e.Fate)), "")
	}
}

// answerKill puts the end of the script down to a kill, if that is due.
func (b *Batch) answerKill() {
	switch {
	case b.stoppedFor == record.Memory || b.slurm.isEnding():
	case b.kill.fatal:
		b.stoppedFor, b.suspects = record.Memory, nil
		b.do(SignalSteps{wire.Abort})
	case b.kill.owed || is(b.kill.state, measuring, retrying):
		b.reportKill(Place{})
	}
}

// bareKilled takes a kill in a step without a guard, of which only its srun's status can say more.
func (b *Batch) bareKilled(e BareKilled) {
	isNew, killed := e.Count > b.kill.bare, OOMKilled{Supervisor: e.Supervisor}
	b.kill.bare = max(b.kill.bare, e.Count)
	if b.onlyLogs(killed) || b.reactionTo(killed) != triagesIt {
		if isNew {
			b.oomKilled(killed)
		}
		return
	}
	if isNew {
		b.logKill(b.stepEvent(b.wordFate(oom.Undecided)), "")
	}
	if isNew || e.Lost != nil {
		b.stepLost()
	}
	if e.Lost != nil && (!b.plan.Script.CopiesFromScratch || b.plan.OnOOM == settings.Retry) {
		b.do(EndStep{*e.Lost})
	}
}

func (b *Batch) killedAnyway() {
	b.do(Say{Event: advised(b.memory.oomEvent(Place{}.victim(), "the job was ending anyway"))})
}

// stepLost takes word that a task has failed after a kill. Its step ends, and that srun counts as killed.
func (b *Batch) stepLost() {
	b.disturbed, b.kill.stepLost = true, b.now
	switch {
	case b.plan.OnOOM == settings.Abort || b.stoppedFor == record.Failure:
		b.stopForStep()
	case b.plan.Acts() && b.plan.Triages() && b.phase == running:
		b.noteKill()
		b.do(Triage{StepLost: true})
	}
}

// stopForStep takes a step's report of a kill that must end the job.
func (b *Batch) stopForStep() {
	switch {
	case b.stoppedFor == record.Memory:
	case !b.plan.Acts():
		b.warnOfOOM(OOMKilled{}, Place{}.victim(), "")
	case b.slurm.isEnding() || b.isLeaving():
		b.killedAnyway()
	default:
		b.stopForKill(b.stepEvent(b.consequence(record.Memory)))
	}
}

func (b *Batch) stepEvent(consequence string) record.Event {
	memory := b.memory
	memory.Limit = 0 // the step's limit is in its own line
	e := memory.oomEvent("a process of a step was killed", consequence)
	e.Advice += ", unless that srun has its own"
	return e
}

func (b *Batch) located(place Place) {
	if b.phase == locating {
		b.reportKill(place)
	}
}

func (b *Batch) reportKill(place Place) {
	b.stopForKill(b.memory.oomEvent(place.victim(), b.consequence(record.Memory)))
}

func (b *Batch) stopForKill(e record.Event) { b.stop(b.fatalEvent(e)) }

// fatalEvent makes the event of a kill into the cause of the attempt's end.
func (b *Batch) fatalEvent(e record.Event) record.Event {
	if !b.kill.stepLost.IsZero() && b.kills == 0 {
		e.Advice = b.stepEvent("").Advice
	}
	if e.Cause = record.Memory; !b.comesBack(record.Memory) { // otherwise the next line says what is asked for
		e = advised(e)
	}
	return e
}
