package lifecycle

import (
	"fmt"
	"strings"
	"time"

	"xbatch/internal/record"
	"xbatch/internal/settings"
)

// oom is a kill that stops the job.
type oom struct {
	killed, inStep bool
	handled        bool // logged, and the teardown has begun
	gateSeen       bool
}

func (b *Batch) oomKilled(inStep bool) {
	switch {
	case b.oom.killed:
	case !b.stopsOnOOM() && (!inStep || !b.plan.Acts()): // a step reports only if its own setting says to stop
		b.warnOfOOM("a process was killed", "")
	case b.final || b.phase != running:
		b.do(Say{Event: b.oomLine("a process was killed", "the job was ending anyway")})
	case b.gated && !inStep:
		// The prelude is about to say which command it was.
		b.oom.killed = true
		b.do(SetTimer{Gate, 500 * time.Millisecond})
	default:
		b.oom.killed, b.oom.inStep = true, inStep
		b.abort(Place{})
	}
}

func (b *Batch) gateReached(place Place) {
	if !b.oom.killed || b.oom.gateSeen {
		return
	}
	b.oom.gateSeen = true
	if !b.oom.handled {
		b.abort(place)
	}
}

// gateDue stops waiting for a script that may have lost the prelude's trap.
func (b *Batch) gateDue() {
	switch {
	case !b.oom.handled:
		b.abort(Place{})
	case !b.oom.gateSeen && !b.ended && !b.final:
		b.do(Teardown{Timeout: b.stopTimeout(true, false)})
	}
}

func (b *Batch) abort(place Place) {
	b.oom.handled = true
	what := "a process was killed"
	switch {
	case b.oom.inStep:
		what = "a process of a step was killed"
	case place.Killed && place.Line > 0:
		what = fmt.Sprintf("line %d (%s) was killed", place.Line, place.Text)
	case place.Killed:
		what = fmt.Sprintf("(%s) was killed", place.Text)
	case place.Line > 0:
		what = fmt.Sprintf("a process was killed by the end of line %d (%s)", place.Line, place.Text)
	}
	consequence := "the job stops here"
	if b.plan.OnOOM == settings.Retry {
		consequence = "this attempt stops here"
	}
	if b.oom.inStep { // the step's limit is in its own line
		b.memory.Limit = 0
	}
	line := b.oomLine(what, consequence)
	line.Cause = record.Memory
	if b.oom.inStep {
		const unless = ", unless that srun has its own"
		line.Text, line.Advice = line.Text+unless, line.Advice+unless
	}
	if b.plan.OnOOM == settings.Retry { // the next line says what is asked for
		line.Text, _, _ = strings.Cut(line.Text, adviceMark)
	}
	b.do(Say{Event: line}, SignalSteps{Abort})
	if !b.ended && !b.final {
		// A script that stops by itself runs its EXIT trap with 137, for as long as that takes.
		b.do(Teardown{Timeout: b.stopTimeout(true, false), SpareScript: b.gated})
	}
}
