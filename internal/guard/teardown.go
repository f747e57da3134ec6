package guard

import (
	"fmt"
	"slices"
	"syscall"
	"time"

	"xbatch/internal/lifecycle"
	"xbatch/internal/proc"
	"xbatch/internal/proctree"
)

const (
	sweepInterval = 50 * time.Millisecond
	// linger lets a `tee` in the background write out the script's last words.
	linger = 200 * time.Millisecond
	// stepMargin lets srun pass on the last words of tasks, which have the same deadline. Slurm
	// also takes seconds to give up on an srun that has gone.
	stepMargin = 1500 * time.Millisecond
	// killTime is how long KILL may take without progress before its survivors are named.
	killTime = 2 * time.Second
)

// teardown is the ending of the processes below the guard.
type teardown struct {
	deadline time.Time
	// told holds our children that have had their TERM, and also their descendants.
	told map[int]bool
	// doomed, if the script is spared, are the children that it had at the start.
	doomed []proctree.ID
	spare  bool
	// quiet is for what a script that ended by itself has left. Slurm would send that no TERM.
	quiet bool
	// keepers are left alone until their own deadline.
	keepers        []int
	keeperDeadline time.Time

	killed    []string
	fewest    int
	stuckFrom time.Time
}

func (s *supervisor) tearDown(a lifecycle.Teardown) {
	t := &teardown{deadline: time.Now().Add(a.Timeout), told: map[int]bool{}, spare: a.SpareScript}
	if old := s.teardown; old != nil && !old.quiet {
		if t.told = old.told; !old.spare && old.deadline.Before(t.deadline) {
			t.deadline = old.deadline
		}
	}
	s.teardown = t
	for _, root := range proctree.Read(proctree.Own()) {
		isChild := root.PID == s.child.pid && !s.child.ended
		chosen := proctree.ToStop(root, s.plan.Filters)
		switch {
		case isChild && a.SpareScript && root.IsShell():
			for _, child := range root.Children {
				t.doomed = append(t.doomed, child.ID)
			}
			chosen = nil
			for _, child := range root.Children {
				chosen = append(chosen, proctree.ToStop(child, s.plan.Filters)...)
			}
		case isChild:
			t.spare = false // it has become a program, by exec
			if interrupts, traps := proctree.Interrupts(root, chosen); interrupts {
				s.emit(lifecycle.Interrupted{Trap: traps})
			}
		}
		if a.Reach == lifecycle.Everybody {
			chosen = proctree.All(root)
		}
		for _, p := range chosen {
			t.tell(p, a.Reach == lifecycle.Nobody || a.Reach == lifecycle.TopOnly && !s.child.covers(root, p))
		}
	}
	s.thaw(false)
	s.tickSoon(0)
}

// covers reports whether the TERM that was forwarded to the child has dealt with p, below root.
func (c *child) covers(root, p *proctree.Process) bool {
	if c.ended { // the daemons got it in their launcher's place
		return c.names && p == root
	}
	// What a trap has started since is the user's clean-up.
	return root.PID == c.pid && (p == root || !c.beforeTerm[p.ID])
}

func (t *teardown) tell(p *proctree.Process, send bool) {
	if send && !t.told[p.PID] {
		proc.Send(p.PID, syscall.SIGTERM)
	}
	t.told[p.PID] = true
}

// clear deals with what a script that ended by itself has left.
func (s *supervisor) clear(timeout time.Duration) {
	now := time.Now()
	t := &teardown{deadline: now.Add(linger), keeperDeadline: now.Add(timeout + time.Second), quiet: true}
	for _, p := range proctree.Read(proctree.Own()) {
		if p.IsKeeper() {
			t.keepers = append(t.keepers, p.PID)
			proc.Send(p.PID, syscall.SIGTERM)
		}
	}
	s.teardown = t
	s.sweep()
}

// sweep tells each orphan as its parent goes, kills at the deadline, and notices the end.
func (s *supervisor) sweep() {
	t := s.teardown
	if t == nil {
		return
	}
	targets := s.targets()
	switch now := time.Now(); {
	case len(targets) == 0 && t.spare:
		s.teardown = nil
		s.emit(lifecycle.Drained{})
		return
	case len(targets) == 0:
		s.cleared(nil)
		return
	case now.After(t.deadline):
		if now.Before(t.keeperDeadline) {
			targets = slices.DeleteFunc(targets, func(pid int) bool { return slices.Contains(t.keepers, pid) })
		}
		if survivors := t.kill(targets, now); survivors != nil && !t.spare {
			s.cleared(survivors)
			return
		}
	case !t.quiet:
		for _, orphan := range proctree.Read(slices.DeleteFunc(targets, func(pid int) bool { return t.told[pid] })) {
			for _, p := range proctree.ToStop(orphan, s.plan.Filters) {
				t.tell(p, true)
			}
			t.tell(orphan, false)
		}
	}
	s.tickSoon(sweepInterval)
}

// targets returns the tops of the trees that must go.
func (s *supervisor) targets() []int {
	pids := proctree.Own()
	if !s.teardown.spare {
		return pids
	}
	for _, id := range s.teardown.doomed {
		if !id.State().Ended && !slices.Contains(pids, id.PID) {
			pids = append(pids, id.PID)
		}
	}
	return slices.DeleteFunc(pids, func(pid int) bool { return pid == s.child.pid })
}

// kill returns the survivors once their number has stopped falling.
func (t *teardown) kill(targets []int, now time.Time) []string {
	alive := proctree.Kill(targets, !t.quiet && now.Before(t.deadline.Add(stepMargin)))
	if len(alive) == 0 {
		return nil
	}
	if t.stuckFrom.IsZero() && !t.quiet {
		t.killed = describe(alive)
	}
	if t.stuckFrom.IsZero() || len(alive) < t.fewest {
		t.stuckFrom, t.fewest = time.Now(), len(alive)
	}
	if now.Sub(t.stuckFrom) < killTime {
		return nil
	}
	return describe(alive)
}

func describe(states []proctree.State) []string {
	names := make([]string, len(states))
	for i, state := range states {
		names[i] = fmt.Sprintf("%s (pid %d)", state.Name, state.PID)
	}
	return names
}

func (s *supervisor) cleared(survivors []string) {
	killed := s.teardown.killed
	if !s.child.ended {
		s.child.ended, s.child.status = true, proc.Status{Signal: syscall.SIGKILL}
		s.emit(lifecycle.Ended{Status: s.child.status})
	}
	s.teardown = nil
	s.emit(lifecycle.Cleared{Killed: killed, Survivors: survivors})
}
