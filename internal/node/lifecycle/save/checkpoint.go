// Package save follows a request to save: who is asked, and whether the work has ended for it. It does no I/O.
package save

import (
	"syscall"
	"time"

	"xbatch/internal/job"
	"xbatch/internal/node/lifecycle/action"
	"xbatch/internal/node/lifecycle/event"
	"xbatch/internal/node/wire"
	"xbatch/internal/plan"
	"xbatch/internal/record"
	"xbatch/internal/record/news"
	"xbatch/internal/survey"
)

const (
	// reportTime is how long tasks have to say that they have asked a program.
	reportTime = 5 * time.Second
	// commandTime is how long the script waits to hear whether checkpoint-command has failed.
	commandTime = 15 * time.Second
)

// state is how far the request has got.
type state uint8

const (
	none          state = iota
	delivering          // to the script's own programs
	relaying            // through Slurm to the steps
	awaitingSteps       // which report if they have asked a program
	saving              // somebody was asked
	unsaved             // nobody could be
	outlived            // its time is up, or the limit has moved away, but who was asked may still be at it
)

// ways is a set of the ways in which a job was asked to save.
type ways uint8

const (
	byRequest ways = 1 << iota // to a program of the script
	byTrap
	byStep
	byCommand
	// byTerm is Slurm's way, on which a preemption falls back. It reaches only steps.
	byTerm
)

// Checkpoint is the batch guard's side of the request, in one attempt.
type Checkpoint struct {
	// MayReturn means that the job is requeued even if nobody saves.
	MayReturn bool

	plan  plan.Plan
	out   *action.List
	state state
	cause record.Cause
	asked ways
	// missed means that a way to ask has failed.
	missed bool
	// relays counts the ways to the steps that are not yet known to have got there.
	relays int
	// visiting means that one of them is a visit, whose answer says who was asked.
	visiting bool
	// awaitsCommand means that checkpoint-command may yet turn out to have asked nobody.
	awaitsCommand bool
	progress      event.Progressed
	// endedUnseen means that one who had an earlier request has ended since the guard last looked.
	endedUnseen bool
	// isWithdrawn means that the limit has moved away.
	isWithdrawn bool
	// isMoot means that Slurm is ending the job anyway.
	isMoot bool
}

// New returns a Checkpoint that adds its actions to out.
func New(p plan.Plan, out *action.List) *Checkpoint { return &Checkpoint{plan: p, out: out} }

// Begin asks the job to save. Nobody is asked twice, so a request that is under way only gets the new cause.
func (c *Checkpoint) Begin(cause record.Cause) {
	if c.MustStop() && cause != record.Manual { // only its user can take that back
		cause = record.ManualStop
	}
	if c.IsUnderWay() || c.HasCutShort() {
		c.cause, c.isWithdrawn = cause, false
		return
	}
	earlier := event.Progressed{Left: c.progress.Left}
	if c.HasReachedSteps() {
		earlier.StepsLeft = c.progress.StepsLeft
	}
	// A task that was asked before the limit was extended may not report again.
	*c = Checkpoint{plan: c.plan, out: c.out, asked: c.asked & byStep, progress: earlier, isMoot: c.isMoot}
	c.state, c.cause = delivering, cause
	c.out.Do(action.Deliver{GateHolds: true})
	if c.plan.CheckpointCommand != "" {
		c.asked |= byCommand
		c.awaitsCommand = true
		c.out.Say(news.CommandRuns{Cause: cause, Command: c.plan.CheckpointCommand})
		c.out.Do(action.RunCommand{}, action.SetTimer{Timer: action.Command, After: commandTime})
	}
}

// Withdraw takes back a warning of the limit, and reports whether there was one that has cut nothing short.
// A program that was asked stays watched, since its end may be that of a slow save. A trap may still
// have to run, since it waits for the script's foreground command.
func (c *Checkpoint) Withdraw() bool {
	switch {
	case c.cause != record.Timeout || c.state == outlived || c.isWithdrawn || c.someEnded():
		return false
	case c.state == unsaved:
		*c = Checkpoint{plan: c.plan, out: c.out}
		return true
	}
	c.isWithdrawn = true
	if !c.waitsForSteps() { // otherwise it must first be known whether those were asked
		c.state = outlived
	}
	return !c.HasCutShort() && !c.HasSetOffTrap()
}

// Abandon notes that Slurm is ending the job.
func (c *Checkpoint) Abandon() { c.isMoot = true }

// Step takes the events that follow from Begin, and ends the frozen shells once all who were asked have ended.
func (c *Checkpoint) Step(e event.Event) {
	wasOver := c.IsOver()
	switch e := e.(type) {
	case event.Delivered:
		c.delivered(e)
	case event.Relayed:
		if e.Signal == wire.Warning {
			c.relayed()
		}
	case event.Visited:
		c.visited(e)
	case event.Signalled:
		c.stepAsked()
	case event.Progressed:
		c.progressed(e)
	case event.CommandEnded:
		c.commandEnded(e.Err)
	case event.Rang:
		c.rang(e.Timer)
	}
	if c.IsOver() && !wasOver {
		c.out.Do(action.Thaw{Stop: true, Steps: c.HasReachedSteps()})
	}
}

func (c *Checkpoint) rang(timer action.Timer) {
	switch {
	case timer == action.Command:
		c.awaitsCommand = false
	case timer == action.Reports && c.state == awaitingSteps:
		c.reportsDue()
	case timer == action.Expiry && c.state == saving && c.isOrdered() && !c.someEnded():
		c.state = outlived // it may be asked again, as near the time limit
	}
}

func (c *Checkpoint) delivered(e event.Delivered) {
	c.endedUnseen = !e.Missed && len(e.Asked) < c.progress.Left || e.Steps < c.progress.StepsLeft
	c.progress = event.Progressed{Left: len(e.Asked), StepsLeft: e.Steps}
	c.missed = e.Missed
	if len(e.Asked) > 0 || c.endedUnseen {
		c.asked |= byRequest
	}
	if e.Trap {
		c.asked |= byTrap
	}
	for _, n := range Tell(e, news.Asked{Cause: c.cause, Trap: news.ScriptsTrap, Signal: c.plan.CheckpointSignal}) {
		c.out.Say(n)
	}
	if e.Steps == 0 {
		c.allAsked()
		return
	}
	c.state = relaying
	// Tasks take Warning for a request to save only in a job that checkpoints.
	if c.plan.Checkpoints() {
		c.relays++
		c.out.Do(action.SignalSteps{Signal: wire.Warning})
	}
	if e.BareSteps || !c.plan.Checkpoints() {
		c.relays++
		c.visiting = true
		r := survey.Request{Purpose: survey.Save, Cause: c.cause}
		r.Guards, r.RanksAsked = !c.plan.Checkpoints(), e.RanksAsked
		c.out.Do(action.Visit{Request: r})
	}
}

// Tell reports a delivery, if it has reached anybody. line says whose it is.
func Tell(e event.Delivered, line news.Asked) []news.News {
	line.Requests = e.Asked
	if !e.Trap {
		line.Trap = news.NoTrap
	}
	switch {
	case len(e.Asked) == 0 && !e.Trap:
		return nil
	case e.NoResume == nil:
		return []news.News{line}
	}
	return []news.News{line, *e.NoResume}
}

func (c *Checkpoint) relayed() {
	c.relays = max(c.relays-1, 0)
	if c.relays == 0 {
		c.awaitSteps()
	}
}

// visited takes word of the programs in steps without a guard.
func (c *Checkpoint) visited(e event.Visited) {
	if e.Err != nil {
		c.missed = true
		c.out.Say(news.Cannot{Chore: news.ReachSteps, Err: e.Err})
	}
	nodes := 0
	for _, node := range e.Survey {
		if len(node.Events) > 0 {
			nodes++
		}
		for _, told := range node.Events {
			c.heardFromNode(told, nodes <= survey.MaxNames)
		}
	}
	c.visiting = false
	c.relayed()
	c.progressed(c.progress)
}

func (c *Checkpoint) heardFromNode(e record.Event, isShown bool) {
	switch e.Kind {
	case record.MadeFile:
		c.out.Do(action.Note{News: news.Relayed(e)})
		return
	case record.Checkpointed:
		c.stepAsked()
	case record.Noted:
		c.missed = true
	default:
	}
	if isShown {
		c.out.Say(news.Relayed(e))
	}
}

// awaitSteps starts the clock once the steps have had the signal, or have ended without it.
func (c *Checkpoint) awaitSteps() {
	if c.state == relaying {
		c.state = awaitingSteps
		c.out.Do(action.SetTimer{Timer: action.Reports, After: reportTime})
	}
}

func (c *Checkpoint) progressed(e event.Progressed) {
	if c.state == none { // the limit has been extended since
		return
	}
	c.progress = e
	if e.StepsEnded > 0 && e.StepsLeft == 0 && !c.visiting {
		c.awaitSteps()
	}
}

func (c *Checkpoint) stepAsked() {
	switch c.state {
	case none:
		return
	case unsaved:
		c.out.Say(news.AskedLate{Cause: c.cause, Signal: c.plan.CheckpointSignal})
	default:
	}
	c.asked |= byStep
	if c.state != outlived {
		c.allAsked()
	}
}

func (c *Checkpoint) commandEnded(err error) {
	c.awaitsCommand = false
	if err == nil {
		return
	}
	c.out.Say(news.CommandFailed{Err: err})
	c.asked &^= byCommand
	c.missed = true
	if c.state == saving {
		c.allAsked()
	}
}

func (c *Checkpoint) reportsDue() {
	fallsBack := c.asked == 0 && c.cause == record.Preemption
	if c.asked&byRequest == 0 && !fallsBack { // the shells above the steps were frozen for nothing
		c.out.Do(action.Thaw{})
	}
	c.allAsked()
}

// allAsked ends the delivery, and deals with one that has reached nobody.
func (c *Checkpoint) allAsked() {
	if c.isWithdrawn {
		c.state = outlived
		return
	}
	if c.asked != 0 {
		c.state = saving
		return
	}
	c.state = unsaved
	if c.isMoot {
		return
	}
	c.out.Say(news.NobodyAsked{
		Cause: c.cause, Signal: c.plan.CheckpointSignal,
		ByName: len(c.plan.CheckpointProcess) > 0, WasTried: c.missed, ComesBack: c.MayReturn,
	})
	if c.cause == record.Preemption {
		c.asked = byTerm
		c.out.Do(action.SignalSteps{Signal: syscall.SIGTERM})
	}
}

// Summary says what is known of how the work has ended. cutByGrace means that a TERM has ended a step.
func (c *Checkpoint) Summary(cutByGrace bool) news.SaveEnded {
	switch {
	case c.asked&^byTerm == 0 && !cutByGrace && !c.HasCutShort():
		return news.SaveEnded{Evidence: news.ScriptSaysUnfinished}
	case c.asked&^byTerm == 0:
		return news.SaveEnded{Evidence: news.CutByTerm, Worst: job.Status{Code: wire.ExitTerminated}}
	case c.HasFailed():
		return news.SaveEnded{Evidence: news.SaverFailed, Worst: c.progress.Worst}
	}
	return news.SaveEnded{Evidence: news.SaversEnded}
}
