package world

import (
	"slices"
	"syscall"
	"time"

	"xbatch/internal/job"
	"xbatch/internal/node/oom"
)

// traps are a script's own. That for TERM exits, and that for the checkpoint signal passes it on.
type traps struct{ Exit, Term, Save bool }

// A command starts processes, and returns those that its shell waits for.
type command func(sh *bash) []*process

// bash runs commands, and asks at the gate before each and after each child.
type bash struct {
	*process
	w        *world
	traps    traps
	errexit  bool
	commands []command

	awaited []*process
	// last is the process whose status is the command's.
	last *process
	// isBusy means that it is at the gate, or in builtins. A wait, unlike a command, lets traps run.
	isBusy, isInWait bool
	dueTraps         []func()
	// farewell is set once it is on its way out, which leads through the EXIT trap.
	farewell *job.Status
}

func (w *world) startShell(parent *process, t traps, commands ...command) *bash {
	sh := &bash{process: w.spawn(parent, "bash"), w: w, traps: t, errexit: w.job.Errexit, commands: commands}
	sh.Gated = sh.guard != nil && sh.guard.plan.Gated()
	sh.Script = "work\n"
	if t.Exit { // bash then catches all that would kill it
		sh.Caught |= job.SetOf(syscall.SIGTERM, syscall.SIGINT, syscall.SIGUSR1, syscall.SIGSYS)
	}
	if t.Term {
		sh.Caught |= job.SetOf(syscall.SIGTERM)
		sh.Script += "trap 'exit 143' TERM\n"
	}
	if t.Save {
		sh.Caught |= job.SetOf(syscall.SIGUSR1)
		sh.Script += "trap 'kill -USR1 $!' USR1\n"
	}
	sh.onSignal = sh.signalled
	sh.onChildEnd = func(*process) { sh.proceed() }
	sh.wake()
	return sh
}

func (sh *bash) wake() { sh.w.act(sh.process, sh.w.upTo(3*time.Millisecond), sh.proceed) }

func (sh *bash) signalled(sig syscall.Signal) {
	switch {
	case sig == syscall.SIGTERM && sh.traps.Term:
		sh.trap(func() { sh.leave(job.Status{Code: exitTerminated}) })
	case sig == syscall.SIGUSR1 && sh.traps.Save:
		sh.trap(sh.passOnRequest)
	case sh.farewell != nil:
		sh.w.end(sh.process, job.Status{Signal: sig})
	default:
		sh.leave(job.Status{Signal: sig})
	}
}

// halt sets off the gate's trap.
func (sh *bash) halt(status int) { sh.trap(func() { sh.stopAtGate(status) }) }

func (sh *bash) trap(run func()) {
	sh.dueTraps = append(sh.dueTraps, run)
	sh.wake()
}

func (sh *bash) passOnRequest() {
	if sh.isInWait && sh.last != nil {
		sh.w.signal(sh.last, syscall.SIGUSR1)
	}
}

// proceed does the next thing that the shell has to do, if it need not wait.
func (sh *bash) proceed() {
	ended := slices.IndexFunc(sh.children, func(child *process) bool { return child.hasEnded })
	switch {
	case sh.isBusy:
	case ended >= 0:
		sh.collect(sh.children[ended])
	case len(sh.dueTraps) > 0 && (len(sh.awaited) == 0 || sh.isInWait):
		run := sh.dueTraps[0]
		sh.dueTraps = sh.dueTraps[1:]
		run()
		sh.wake()
	case len(sh.awaited) > 0:
	case sh.farewell != nil && len(sh.commands) == 0:
		sh.w.end(sh.process, *sh.farewell)
	case sh.farewell == nil && (len(sh.commands) == 0 || sh.errexit && sh.lastStatus() != 0):
		sh.leave(job.Status{Code: sh.lastStatus()})
	default:
		sh.ask(oom.Report{}, sh.startCommand)
	}
}

func (sh *bash) lastStatus() int {
	if sh.last == nil {
		return 0
	}
	return sh.last.status.Number()
}

func (sh *bash) collect(child *process) {
	child.reap()
	report := oom.Report{Command: "work", Child: oom.Child{PID: child.PID, Status: child.status}}
	if i := slices.Index(sh.awaited, child); i >= 0 {
		sh.awaited = slices.Delete(sh.awaited, i, i+1)
		report.Child.InForeground = !sh.isInWait
	}
	if sh.isInWait {
		report.Command = "wait"
	}
	sh.ask(report, func() {})
}

func (sh *bash) startCommand() {
	next := sh.commands[0]
	sh.commands, sh.isInWait, sh.last = sh.commands[1:], false, nil
	sh.awaited = next(sh)
	if len(sh.awaited) > 0 {
		sh.last = sh.awaited[len(sh.awaited)-1]
	}
}

// ask goes on with then, unless the gate stops the shell. A trap is finished first.
func (sh *bash) ask(report oom.Report, then func()) {
	if !sh.Gated || !sh.guard.gateIsRaised() {
		then()
		sh.wake()
		return
	}
	farewell := sh.farewell
	report.PID, report.Shell, report.InTrap = sh.PID, sh.PID, farewell != nil || len(sh.dueTraps) > 0
	sh.isBusy = true
	sh.guard.ask(report, func(status int) {
		sh.w.act(sh.process, 0, func() {
			sh.isBusy = false
			switch {
			case sh.farewell != farewell: // a signal has come meanwhile
			case status == 0 || farewell != nil:
				then()
			case report.InTrap:
				sh.halt(status)
			default:
				sh.stopAtGate(status)
			}
			sh.proceed()
		})
	})
}

func (sh *bash) stopAtGate(status int) {
	sh.IsExiting = sh.HasGateTrap
	sh.leave(job.Status{Code: status})
}

func (sh *bash) leave(status job.Status) {
	if sh.farewell != nil {
		return
	}
	sh.farewell, sh.awaited, sh.commands = &status, nil, nil
	if sh.traps.Exit {
		sh.commands = []command{pick(sh.w, cleanUp, cleanUp, cleanUp, waitForAll)}
	}
	sh.wake()
}

// inBackground is `c &`.
func inBackground(c command) command {
	return func(sh *bash) []*process {
		for _, top := range c(sh) {
			for _, p := range top.family() {
				p.Ignored |= job.SetOf(syscall.SIGINT, syscall.SIGQUIT)
			}
		}
		return nil
	}
}

// thenWait is `c & wait $!`.
func thenWait(c command) command {
	return func(sh *bash) []*process {
		inBackground(c)(sh)
		sh.isInWait = true
		return slices.Clone(sh.children[max(len(sh.children)-1, 0):]) // it may have ended already
	}
}

// waitForAll is `wait`.
func waitForAll(sh *bash) []*process {
	sh.isInWait = true
	sh.w.facts.isEventful = sh.w.facts.isEventful || len(sh.children) > 0 // that may be for ever
	return slices.Clone(sh.children)
}

// builtins take a while, and start no process.
func builtins(sh *bash) []*process {
	sh.isBusy = true
	sh.w.act(sh.process, sh.w.upTo(4*time.Second), func() {
		sh.isBusy = false
		sh.proceed()
	})
	return nil
}

// piped is `c | tee`, which hides how c has ended.
func piped(c command) command {
	return func(sh *bash) []*process {
		w := sh.w
		writer, tee := c(sh)[0], w.spawn(sh.process, "tee")
		writer.Stdout, tee.Stdin = "pipe:[1]", "pipe:[1]"
		drain := func() { w.act(tee, w.upTo(5*time.Millisecond), func() { w.exit(tee, 0) }) }
		writer.onEnd = append(writer.onEnd, func() {
			if writer.IsStep() && w.batch.holdsPipes {
				w.batch.heldPipes = append(w.batch.heldPipes, drain)
			} else {
				drain()
			}
		})
		return []*process{writer, tee}
	}
}
