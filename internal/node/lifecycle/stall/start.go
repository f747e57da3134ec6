package stall

import "time"

// stage is how far an attempt is with its start, which decides the timeout that holds.
type stage uint8

const (
	// starting has done no more than load its programs, and has startup-timeout.
	starting stage = iota
	// stirring has only read, or may have shown a sign that was missed. It has the longer of the two.
	stirring
	// started has stall-timeout.
	started
)

// timeout is 0 if no silence is too long any more.
func (w *Watch) timeout() time.Duration {
	switch {
	case w.stage == starting:
		return w.plan.StartupTimeout
	case w.stage == stirring && w.plan.StallTimeout > 0:
		return max(w.plan.StartupTimeout, w.plan.StallTimeout)
	}
	return w.plan.StallTimeout
}

// shownByReading is the stage that a sign of life shows which is no write. Early on that is none, since
// every program reads as it loads.
func (w *Watch) shownByReading(now time.Time) stage {
	if now.Sub(w.began) < w.plan.StartupTimeout/2 {
		return starting
	}
	return stirring
}

// reach moves on to a stage, unless the attempt is past it.
func (w *Watch) reach(s stage) {
	w.stage = max(w.stage, s)
	if w.timeout() == 0 {
		w.state = off
	}
}
