package guard

import (
	"slices"
	"syscall"
	"time"

	"xbatch/internal/lifecycle"
	"xbatch/internal/proc"
	"xbatch/internal/proctree"
)

const watchInterval = 100 * time.Millisecond

// watch follows the processes that a checkpoint concerns.
type watch struct {
	programs, steps []proctree.ID // those still running
	frozen          []proctree.ID
	progress        lifecycle.Progressed
}

func (s *supervisor) deliver() {
	d := proctree.ToCheckpoint(proctree.Read(proctree.Own()), s.plan.Settings)
	s.watch = watch{}
	// Stopped, a shell cannot start its next command on half-done work. The prelude does that
	// more gently for the script itself.
	for _, p := range d.Freeze {
		if p.PID != s.child.pid || !s.gated() {
			s.watch.frozen = append(s.watch.frozen, p.ID)
			p.Send(syscall.SIGSTOP)
		}
	}
	var told []string
	for _, p := range slices.Concat(d.Programs, d.Forwarded) {
		told, s.watch.programs = append(told, p.String()), append(s.watch.programs, p.ID)
	}
	for _, p := range d.Steps {
		s.watch.steps = append(s.watch.steps, p.ID)
	}
	s.watch.progress = lifecycle.Progressed{Left: len(told)}
	for _, p := range slices.Concat(d.Programs, d.Traps) {
		p.Send(s.plan.CheckpointSignal)
	}
	s.emit(lifecycle.Delivered{Told: told, Trap: len(d.Traps) > 0, Steps: len(d.Steps) > 0})
	s.checkProgress()
}

// reaped keeps the status of a program that was our own child.
func (w *watch) reaped(pid int, status proc.Status) {
	if slices.ContainsFunc(w.programs, func(id proctree.ID) bool { return id.PID == pid }) {
		w.note(status)
	}
}

func (w *watch) note(status proc.Status) {
	if status.Number() > w.progress.Worst.Number() {
		w.progress.Worst = status
	}
}

func (s *supervisor) checkProgress() {
	w := &s.watch
	if len(w.programs)+len(w.steps) == 0 {
		return
	}
	before := w.progress
	w.programs = slices.DeleteFunc(w.programs, func(id proctree.ID) bool {
		state := id.State()
		if state.Ended {
			w.progress.Ended++
			w.note(state.Status)
		}
		return state.Ended
	})
	w.steps = slices.DeleteFunc(w.steps, func(id proctree.ID) bool {
		ended := id.State().Ended
		if ended {
			w.progress.StepsEnded++
		}
		return ended
	})
	w.progress.Left, w.progress.StepsLeft = len(w.programs), len(w.steps)
	if s.teardown == nil {
		s.tickSoon(watchInterval)
	}
	if w.progress != before {
		s.emit(w.progress)
	}
}

func (s *supervisor) thaw(stop bool) {
	// A shell may be frozen with the rest of a pipe still draining, which its end does not disturb.
	for _, id := range s.watch.frozen {
		if stop {
			id.Send(syscall.SIGTERM)
		}
	}
	for _, id := range s.watch.frozen {
		id.Send(syscall.SIGCONT)
	}
	s.watch.frozen = nil
}
