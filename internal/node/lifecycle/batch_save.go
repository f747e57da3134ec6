package lifecycle

import (
	"syscall"
	"time"

	"xbatch/internal/node/wire"
	"xbatch/internal/record"
	"xbatch/internal/settings"
	"xbatch/internal/survey"
)

const (
	// reportTime is how long tasks have to say that they told a program.
	reportTime = 5 * time.Second
	// commandTime is how long the script waits to hear whether checkpoint-command has failed.
	commandTime = 15 * time.Second
)

// saveState is how far the request for a checkpoint has got.
type saveState string

const (
	noSave        saveState = "None"
	delivering    saveState = "Delivering"    // to the script's own programs
	relaying      saveState = "Relaying"      // through Slurm to the steps
	awaitingSteps saveState = "AwaitingSteps" // which report if they have told a program
	saving        saveState = "Saving"        // somebody was asked
	unsaved       saveState = "Unsaved"       // nobody could be
	// extended is saving, and the limit has moved away. Who was asked may still be at it.
	extended saveState = "Extended"
)

var saveStates = machine[saveState]{
	{noSave, []saveState{delivering}},
	{delivering, []saveState{relaying, saving, unsaved}},
	{relaying, []saveState{awaitingSteps, saving, extended}},
	{awaitingSteps, []saveState{saving, unsaved, extended}},
	{saving, []saveState{unsaved, extended}},
	{extended, []saveState{delivering}},
	{unsaved, []saveState{saving, delivering, noSave}},
}

// ways is a set of the ways in which a job was asked to save.
type ways uint8

const (
	bySignal ways = 1 << iota // to a program of the script
	byTrap
	byStep
	byCommand
	// byTerm is Slurm's way, on which a preemption falls back. It reaches only steps.
	byTerm
)

// save is a checkpoint.
type save struct {
	state saveState
	cause record.Cause
	asked ways
	// relays counts the ways to the steps that are not yet known to have got there.
	relays int
	// visiting means that one of them is a visit, whose answer says who was asked.
	visiting bool
	// awaitsCommand means that checkpoint-command may yet turn out to have asked nobody.
	awaitsCommand bool
	progress      Progressed
}

func (s save) waitsForSteps() bool { return is(s.state, relaying, awaitingSteps) }

// cutShort reports whether work has ended for the checkpoint. A checkpoint-command gives no way to
// tell, so whatever ends after it counts.
func (s save) cutShort() bool { return s.asked&byCommand != 0 || s.someEnded() }

func (s save) someEnded() bool {
	return s.progress.Ended > 0 || s.asked&(byStep|byTerm) != 0 && s.progress.StepsEnded > 0
}

func (s save) busy() bool {
	return s.progress.Left > 0 || s.asked&(byStep|byTerm) != 0 && s.progress.StepsLeft > 0
}

// holds reports whether the script must wait: for a program that is still saving, or to learn
// whether a step that has ended was told, or whether checkpoint-command fails.
func (s save) holds() bool {
	return s.awaitsCommand || (s.cutShort() || s.asked&byTrap != 0) && s.busy() || s.waitsForSteps() && s.progress.StepsEnded > 0
}

// failed reports whether one of those has ended as no program does that has saved.
func (s save) failed() bool { return !is(s.progress.Worst.Number(), 0, wire.ExitSaved) }

// over reports whether all who were asked have ended.
func (s save) over() bool { return s.someEnded() && !s.busy() }

func (b *Batch) checkpoint(cause record.Cause) {
	switch {
	case !b.scriptRuns():
	case b.save.state == saving || b.save.waitsForSteps() || b.save.cutShort(): // nobody is asked twice
		b.save.cause = cause
	default:
		saveStates.move(&b.save.state, delivering)
		// A task that was told before the limit was extended may not report again.
		b.save = save{state: delivering, cause: cause, asked: b.save.asked & byStep}
		b.do(Deliver{GateHolds: true})
		if b.plan.CheckpointCommand != "" {
			b.save.asked |= byCommand
			b.save.awaitsCommand = true
			b.say(record.Checkpointed, cause, "running checkpoint-command: "+b.plan.CheckpointCommand)
			b.do(RunCommand{}, SetTimer{Command, commandTime})
		}
	}
}

func (b *Batch) delivered(e Delivered) {
	b.save.progress = Progressed{Left: len(e.Told), StepsLeft: e.Steps}
	if len(e.Told) > 0 {
		b.save.asked |= bySignal
	}
	if e.Trap {
		b.save.asked |= byTrap
	}
	for _, event := range e.Events(b.plan.Settings, b.save.cause, "the script's trap", "") {
		b.do(Say{Event: event})
	}
	if e.Steps == 0 {
		b.allAsked()
		return
	}
	saveStates.move(&b.save.state, relaying)
	// Tasks take Warning for a request to save only in a job that checkpoints.
	if b.plan.Checkpoints() {
		b.save.relays++
		b.do(SignalSteps{wire.Warning})
	}
	if e.BareSteps || !b.plan.Checkpoints() {
		b.save.relays, b.save.visiting = b.save.relays+1, true
		b.do(Visit{survey.Request{Purpose: survey.Save, Cause: b.save.cause, Guards: !b.plan.Checkpoints(), RanksTold: e.RanksTold}})
	}
}

func (b *Batch) relayed() {
	if b.save.relays = max(b.save.relays-1, 0); b.save.relays == 0 {
		b.awaitSteps()
	}
}

// savesVisited takes word of the programs in steps without a guard.
func (b *Batch) savesVisited(e Visited) {
	if e.Err != nil {
		b.say(record.Noted, "", "cannot reach the job's steps: "+e.Err.Error())
	}
	nodes := 0
	for _, node := range e.Survey {
		if len(node.Events) > 0 {
			nodes++
			b.stepTold()
		}
		for _, event := range node.Events {
			if event.Kind == record.MadeFile {
				b.do(Note{event})
			} else if nodes <= survey.MaxNames {
				b.do(Say{Event: event})
			}
		}
	}
	b.save.visiting = false
	b.relayed()
	b.progressed(b.save.progress)
}

// awaitSteps starts the clock once the steps have had the signal, or have ended without it.
func (b *Batch) awaitSteps() {
	if b.save.state == relaying {
		saveStates.move(&b.save.state, awaitingSteps)
		b.do(SetTimer{Reports, reportTime})
	}
}

func (b *Batch) progressed(e Progressed) {
	if b.save.state == noSave { // the limit has been extended since
		return
	}
	if b.save.progress = e; e.StepsEnded > 0 && e.StepsLeft == 0 && !b.save.visiting {
		b.awaitSteps()
	}
}

func (b *Batch) stepTold() {
	if b.save.state == noSave {
		return
	}
	if b.save.state == unsaved {
		b.say(record.Checkpointed, b.save.cause, "word has come late that a program of a step does catch "+settings.SignalName(b.plan.CheckpointSignal))
	}
	if b.save.asked |= byStep; b.save.state != extended {
		saveStates.move(&b.save.state, saving)
	}
}

func (b *Batch) commandEnded(err error) {
	b.save.awaitsCommand = false
	if err == nil {
		return
	}
	b.say(record.Noted, "", "checkpoint-command failed: "+err.Error())
	if b.save.asked &^= byCommand; b.save.state == saving {
		b.allAsked()
	}
}

func (b *Batch) reportsDue() {
	if b.save.state != awaitingSteps {
		return
	}
	fallsBack := b.save.asked == 0 && b.save.cause == record.Preemption
	if b.save.asked&bySignal == 0 && !fallsBack { // the shells above the steps were frozen for nothing
		b.do(Thaw{})
	}
	b.allAsked()
}

// allAsked ends the delivery, and deals with one that has reached nobody.
func (b *Batch) allAsked() {
	if b.save.asked != 0 {
		saveStates.move(&b.save.state, saving)
		return
	}
	saveStates.move(&b.save.state, unsaved)
	nobody := "no program catches " + settings.SignalName(b.plan.CheckpointSignal) + ", so none was asked to save"
	if len(b.plan.CheckpointProcess) > 0 {
		nobody = "no program matches checkpoint-process, so none was asked to save"
	}
	switch {
	case b.slurm.isEnding():
	case isManual(b.save.cause):
		b.say(record.Unsaved, b.save.cause, nobody+"; the job goes on")
	case b.save.cause == record.Timeout:
		b.say(record.Unsaved, record.Timeout, nobody+"; the job runs on to its limit")
	default:
		b.save.asked = byTerm
		b.say(record.Unsaved, record.Preemption, nobody+"; the preemption goes Slurm's way")
		b.do(SignalSteps{syscall.SIGTERM})
	}
}
