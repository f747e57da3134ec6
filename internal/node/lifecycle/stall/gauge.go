package stall

import "time"

// gauge follows a number that changes with each sign of life. A silence is proven only from since.
type gauge struct {
	reading uint64
	since   time.Time // zero until the first reading
}

// take reports whether a reading is a sign of life.
func (g *gauge) take(now time.Time, reading uint64) bool {
	first, changed := g.since.IsZero(), reading != g.reading
	if first || changed {
		*g = gauge{reading, now}
	}
	return changed && !first
}

// blindTries is how many visits, or searches of the log, must fail in a row before the log says so.
const blindTries = 3

// blindness counts the tries in a row that have failed to see something.
type blindness struct {
	tries   int
	wasSaid bool
}

// take reports, once, that it is time to say so.
func (b *blindness) take(hasFailed bool) bool {
	b.tries++
	if !hasFailed {
		b.tries = 0
	}
	isDue := b.tries == blindTries && !b.wasSaid
	b.wasSaid = b.wasSaid || isDue
	return isDue
}
