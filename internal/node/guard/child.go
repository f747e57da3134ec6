package guard

import (
	"errors"
	"os"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"xbatch/internal/job"
	"xbatch/internal/linux"
	"xbatch/internal/node/lifecycle/action"
	"xbatch/internal/node/lifecycle/event"
	"xbatch/internal/node/lifecycle/sweep"
	"xbatch/internal/node/procfs"
	"xbatch/internal/node/proctree"
	"xbatch/internal/node/wire"
)

// child is the script or the task.
type child struct {
	sweep.Child
	ownGroup bool
	status   job.Status
	// halted means that it was stopped through its gate, in place of Slurm's TERM.
	halted bool
	wait   syscall.WaitStatus
}

// start runs the child with all that Slurm gave the launcher. It inherits every descriptor at
// its own number.
func (l *loop) start(path string, argv []string, env job.Env, files []uintptr) (err error) {
	// A process that Slurm would have made a group's leader may rely on `kill -- -$$`.
	l.child.ownGroup = syscall.Getpgrp() == os.Getpid() && !l.plan.Site.TracksGroups
	attributes := &syscall.ProcAttr{Env: l.gate.Env(path, env), Files: files}
	attributes.Sys = &syscall.SysProcAttr{Setpgid: l.child.ownGroup}
	l.caught.Ignoring(l.origin.Ignored, func() { l.child.PID, err = syscall.ForkExec(path, argv, attributes) })
	return err
}

// failToStart ends as slurmstepd does when it cannot run a program.
func (l *loop) failToStart(path string, err error) {
	errno, _ := errors.AsType[syscall.Errno](err)
	text := err.Error()
	l.journal.print("slurmstepd: error: execve(): " + path + ": " + strings.ToUpper(text[:1]) + text[1:] + "\n")
	l.child.Ended, l.child.status = true, job.Status{Code: max(int(errno), 1)}
	l.emit(event.Ended{Status: l.child.status})
}

// reap collects every child that has ended. For an orphan it allocates nothing.
func (l *loop) reap() {
	for {
		var name string
		target := -1
		if l.child.Daemon {
			target, name = nextToReap()
			if target == 0 {
				break
			}
		}
		pid, err := syscall.Wait4(target, &l.child.wait, syscall.WNOHANG|unix.WNOTHREAD, nil)
		if errors.Is(err, syscall.EINTR) {
			continue
		}
		if pid <= 0 {
			break
		}
		l.reaped(pid, name, linux.StatusOf(l.child.wait))
	}
	if l.sweeper != nil {
		l.tickSoon(0)
	}
}

// nextToReap finds a child that has ended while its name can still be read.
func nextToReap() (int, string) {
	for _, pid := range procfs.Own() {
		var info unix.Siginfo
		if unix.Waitid(unix.P_PID, pid, &info, unix.WEXITED|unix.WNOHANG|unix.WNOWAIT, nil) == nil && info.Signo != 0 {
			return pid, procfs.StateOf(pid).Name
		}
	}
	return 0, ""
}

func (l *loop) reaped(pid int, name string, status job.Status) {
	if l.sweeper != nil {
		l.sweeper.Reaped(pid)
	}
	if l.child.Daemon || status.Signal == syscall.SIGKILL {
		l.checkOOM()
	}
	if l.triage != nil && pid != l.child.PID {
		l.triage.OrphanEnded(pid, status)
	}
	if l.child.Daemon {
		l.emit(event.Died{Name: name, Status: status, Last: len(procfs.Own()) == 0})
	}
	if pid != l.child.PID || l.child.Ended {
		return
	}
	if l.child.halted && (status.Code == wire.ExitTerminated || status.Signal == syscall.SIGVTALRM) {
		status = job.Status{Signal: syscall.SIGTERM}
	}
	l.child.Ended, l.child.status = true, status
	l.courier.Reaped(pid, status)
	// What explains the end must be known before it.
	l.checkOOM()
	l.awaitOwnKill(status)
	l.checkProgress()
	l.role.poll()
	l.takeSignals()
	killed := l.childWasKilled()
	if !status.OK() && (killed || l.plan.OnFailure.Repeats()) {
		l.outputs.Killed(pid, os.Getpid())
		l.outputs.EndedWith(status.Number())
	}
	l.emit(event.Ended{Status: status, Leftovers: len(procfs.Own()) > 0, Killed: killed})
}

// awaitOwnKill is for a Slurm that signals each process in turn. It may be about to kill this guard too, as for
// scancel, and the child's end is then no failure.
func (l *loop) awaitOwnKill(status job.Status) {
	const turnTime = 500 * time.Millisecond
	isUnexplained := status.Signal == syscall.SIGKILL && l.triage == nil && l.sweeper == nil
	if isUnexplained && l.plan.Site.SignalsAll && l.plan.OnFailure.Repeats() {
		time.Sleep(turnTime)
	}
}

func (l *loop) takeSignals() {
	for range len(l.caught.Signals) {
		l.emit(l.role.signalled((<-l.caught.Signals).(syscall.Signal)))
	}
}

// forwardOnceCaught polls ever more seldom, since the child may never catch that signal.
func (l *loop) forwardOnceCaught(sig syscall.Signal, pause time.Duration) {
	time.AfterFunc(pause, func() {
		l.post(func() {
			child := procfs.Read([]int{l.child.PID})
			switch {
			case l.child.Ended || len(child) == 0:
			case child[0].Caught.Has(sig) && (!child[0].IsShell() || child[0].Traps(sig)):
				linux.Send(l.child.PID, sig)
			default:
				l.forwardOnceCaught(sig, pause+pause/4)
			}
		})
	})
}

func (l *loop) forward(a action.Forward) {
	if a.OnceCaught {
		l.forwardOnceCaught(a.Signal, watchInterval)
		return
	}
	if l.triage != nil && a.Signal != syscall.SIGCONT {
		l.triage.Hurry()
	}
	if a.Signal == syscall.SIGTERM && !l.failed && l.forwardTerm(a) {
		return
	}
	switch {
	case a.Group && l.child.ownGroup:
		linux.Send(-l.child.PID, a.Signal)
	case a.Group: // it shares ours, and has had the signal
	case l.child.PID != 0 && !l.child.Ended:
		linux.Send(l.child.PID, a.Signal)
	case l.child.Daemon && a.Signal == syscall.SIGTERM: // the daemons stand for their launcher
		for _, pid := range procfs.Own() {
			linux.Send(pid, a.Signal)
		}
	}
}

// forwardTerm notes who gets a TERM. It sends that itself, and reports so, if a launcher would die of it
// with the output of a program that is saving.
func (l *loop) forwardTerm(a action.Forward) (sent bool) {
	l.child.Termed = []int{l.child.PID}
	if l.child.Daemon && l.child.Ended {
		l.child.Termed = procfs.Own()
	}
	if a.Group || l.child.Ended || !a.SparesRelay {
		return false
	}
	for _, child := range procfs.Read([]int{l.child.PID}) {
		if !child.RelaysOutput(l.plan.Settings) {
			continue
		}
		for _, p := range proctree.ToStop(child, l.plan.Settings) {
			procfs.Signal(p.ID, syscall.SIGTERM)
			l.child.Termed, sent = append(l.child.Termed, p.PID), true
		}
	}
	return sent
}
