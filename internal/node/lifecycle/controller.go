package lifecycle

import "time"

// intention is what Slurm means to do with the job.
type intention uint8

const (
	letsRun intention = iota
	// inDoubt follows a TERM that was passed on because the controller did not say what it meant.
	inDoubt
	ending
	// returning is ending, and the job is already back in the queue.
	returning
)

// reasons is a set of reasons to query the controller.
type reasons uint8

const (
	toKnow reasons = 1 << iota
	toDecide
	// forTerm is a TERM that waits to be passed on, and forGroupTerm one that our whole group got.
	forTerm
	forGroupTerm
	forWarning
	// forStep is the end of a step, which may have been the work of a grace time's TERM.
	forStep
	// forPipes is the end of a step, which may have been the work of the final TERM.
	forPipes
)

func (r reasons) has(those reasons) bool { return r&those != 0 }

// controller is what a batch guard knows of Slurm's view of its job.
type controller struct {
	intention intention
	// grace is when a grace time began, if one has.
	grace time.Time
	// open holds the reasons for the query that is under way, and next those for the next. An answer
	// may be older than what happened while it was awaited, so that needs another.
	open, next reasons
	// later holds those that got no answer, and go with whichever query comes next.
	later reasons
	// isSilent means that the last query got none.
	isSilent bool
}

func (c *controller) isEnding() bool { return is(c.intention, ending, returning) }

func (c *controller) inGrace() bool { return !c.grace.IsZero() }

// query has the controller asked as soon as no other query is open. A job that is ending needs none.
func (c *controller) query(r reasons) {
	if !c.isEnding() {
		c.next |= r
	}
}

// awaits reports whether an answer is to come for any of those reasons.
func (c *controller) awaits(r reasons) bool { return (c.open | c.next | c.later).has(r) }

// begin opens the next query, and returns its reasons if one is due.
func (c *controller) begin() reasons {
	if c.open != 0 || c.next == 0 {
		return 0
	}
	c.open, c.next, c.later = c.next|c.later, 0, 0
	return c.open
}

// finish closes the open query, and returns its reasons.
func (c *controller) finish() reasons {
	r := c.open
	c.open = 0
	return r
}
