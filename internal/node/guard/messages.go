package guard

import (
	"slices"
	"time"

	"xbatch/internal/node/ipc"
	"xbatch/internal/node/lifecycle"
	"xbatch/internal/node/procfs"
	"xbatch/internal/node/proctree"
	"xbatch/internal/node/wire"
)

// serve takes messages from the job's sruns and tasks on this node.
func (b *batch) serve(socket ipc.Listener) {
	ipc.Answer(socket, func(m wire.Message) wire.Reply {
		done := make(chan struct{})
		b.post(func() {
			defer close(done)
			b.receive(m)
		})
		<-done
		return wire.Reply{}
	})
}

func (b *batch) receive(m wire.Message) {
	switch {
	case m.Signal != 0:
		b.emit(lifecycle.Signalled{Signal: m.Signal})
	case m.Checkpoint != "":
		b.emit(lifecycle.Ordered{Cause: m.Checkpoint})
	case m.Usage != nil:
		b.ending.taskCPU += m.Usage.CPU
		b.meter.note(m.Usage.PeakMB)
	case m.Step != nil:
		b.heardOfStep(*m.Step)
	}
}

func (b *batch) heardOfStep(m wire.Step) {
	switch m.Outcome {
	case wire.Exposed:
		b.exposed = append(b.exposed, procfs.StateOf(m.PID).ID)
		b.emit(lifecycle.StepExposed{})
		b.tickSoon(0)
	case wire.Bare:
		b.ranBare = true
		if b.counter != nil {
			if b.bare = append(b.bare, procfs.StateOf(m.PID).ID); len(b.bare) == 1 {
				b.watchBare(0, b.stderr.Read(), nil)
			}
		}
	case wire.Terminated:
		b.emit(lifecycle.StepTerminated{})
	case wire.Launched:
		b.emit(lifecycle.StepEnded{Launched: true})
	case wire.Refused, wire.Away:
		// A launch is reported at its end, so any other srun may be at work.
		b.unlaunched = append(b.unlaunched, m.PID, m.Parent)
		others := slices.ContainsFunc(proctree.Steps(b.trees()), func(p *proctree.Process) bool {
			return !slices.Contains(b.unlaunched, p.PID)
		})
		if !others {
			b.unlaunched = nil
			b.emit(lifecycle.StepEnded{Away: m.Outcome == wire.Away})
		}
	}
}

// look notices the end of exposed steps. A shell at the gate makes it look at once.
func (b *batch) look() {
	before := len(b.exposed)
	b.exposed = slices.DeleteFunc(b.exposed, func(id proctree.ID) bool { return procfs.Lookup(id).Ended })
	if len(b.exposed) > 0 && b.sweeper == nil && !b.saving.Busy() {
		b.tickSoon(time.Second)
	}
	if ended := before - len(b.exposed); ended > 0 {
		b.emit(lifecycle.ExposedEnded{Count: ended})
	}
}
