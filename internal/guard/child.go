package guard

import (
	"errors"
	"os"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"xbatch/internal/lifecycle"
	"xbatch/internal/proc"
	"xbatch/internal/proctree"
)

// child is the script or the task.
type child struct {
	pid      int
	ownGroup bool
	ended    bool
	status   proc.Status
	// names makes the guard report every death below it.
	names bool
	// beforeTerm is the processes that existed when the child was last sent TERM.
	beforeTerm map[proctree.ID]bool
	wait       syscall.WaitStatus
}

// start runs the child with all that Slurm gave the launcher. It inherits every descriptor at
// its own number.
func (s *supervisor) start(path string, argv []string, env proc.Env, files []uintptr) (err error) {
	// A process that Slurm would have made a group's leader may rely on `kill -- -$$`.
	s.child.ownGroup = syscall.Getpgrp() == os.Getpid() && !s.plan.Site.TracksGroups
	proc.Ignoring(s.origin.Ignored, func() {
		s.child.pid, err = syscall.ForkExec(path, argv, &syscall.ProcAttr{Env: env, Files: files, Sys: &syscall.SysProcAttr{Setpgid: s.child.ownGroup}})
	})
	return err
}

// failToStart ends as slurmstepd does when it cannot run a program.
func (s *supervisor) failToStart(path string, err error) {
	errno, _ := errors.AsType[syscall.Errno](err)
	text := err.Error()
	s.log("slurmstepd: error: execve(): " + path + ": " + strings.ToUpper(text[:1]) + text[1:] + "\n")
	s.child.ended, s.child.status = true, proc.Status{Code: max(int(errno), 1)}
	s.emit(lifecycle.Ended{Status: s.child.status})
}

// reap collects every child that has ended. For an orphan it allocates nothing.
func (s *supervisor) reap() {
	for {
		var name string
		target := -1
		if s.child.names {
			if target, name = nextToReap(); target == 0 {
				break
			}
		}
		pid, err := syscall.Wait4(target, &s.child.wait, syscall.WNOHANG|unix.WNOTHREAD, nil)
		if errors.Is(err, syscall.EINTR) {
			continue
		}
		if pid <= 0 {
			break
		}
		s.reaped(pid, name, proc.StatusOf(s.child.wait))
	}
	if s.teardown != nil {
		s.tickSoon(0)
	}
}

// nextToReap finds a child that has ended while its name can still be read.
func nextToReap() (int, string) {
	for _, pid := range proctree.Own() {
		if state := proctree.StateOf(pid); state.Ended {
			return pid, state.Name
		}
	}
	return 0, ""
}

func (s *supervisor) reaped(pid int, name string, status proc.Status) {
	if s.teardown != nil {
		delete(s.teardown.told, pid)
	}
	if s.child.names {
		s.checkOOM()
		s.emit(lifecycle.Died{Name: name, Status: status, Last: len(proctree.Own()) == 0})
	}
	if pid != s.child.pid || s.child.ended {
		return
	}
	s.child.ended, s.child.status = true, status
	s.watch.reaped(pid, status)
	// What explains the end must be known before it.
	s.checkOOM()
	s.checkProgress()
	s.takeSignals()
	s.emit(lifecycle.Ended{Status: status, Leftovers: len(proctree.Own()) > 0})
}

func (s *supervisor) takeSignals() {
	for range len(s.caught.Signals) {
		s.emit(s.role.signalled((<-s.caught.Signals).(syscall.Signal)))
	}
}

func (s *supervisor) forward(a lifecycle.Forward) {
	if a.Signal == syscall.SIGTERM && !s.failed {
		s.child.beforeTerm = map[proctree.ID]bool{}
		for _, p := range proctree.All(proctree.Read(proctree.Own())...) {
			s.child.beforeTerm[p.ID] = true
		}
	}
	switch {
	case a.Group && s.child.ownGroup:
		proc.Send(-s.child.pid, a.Signal)
	case a.Group: // it shares ours, and has had the signal
	case s.child.pid != 0 && !s.child.ended:
		proc.Send(s.child.pid, a.Signal)
	case s.child.names && a.Signal == syscall.SIGTERM: // the daemons stand for their launcher
		for _, pid := range proctree.Own() {
			proc.Send(pid, a.Signal)
		}
	}
}
