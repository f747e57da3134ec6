package guard

import (
	"slices"
	"time"

	"xbatch/internal/node/ipc"
	"xbatch/internal/node/lifecycle"
	"xbatch/internal/node/procfs"
	"xbatch/internal/node/proctree"
)

// serve takes messages from the job's sruns and tasks on this node.
func (b *batch) serve(socket ipc.Listener) {
	socket.Serve(func(c ipc.Conn, packet []byte) {
		b.post(func() {
			defer c.Reply(ipc.Pack())
			// What does not decode is from a later release, which must do without an answer.
			if message, err := ipc.Decode(packet); err == nil {
				b.receive(message)
			}
		})
	})
}

func (b *batch) receive(message ipc.Message) {
	switch m := message.(type) {
	case ipc.Signal:
		b.emit(lifecycle.Signalled{Signal: m.Signal})
	case ipc.Checkpoint:
		b.emit(lifecycle.Ordered{Cause: m.Cause})
	case ipc.Usage:
		b.ending.taskCPU += m.CPU
		b.meter.note(m.PeakMB)
	case ipc.Step:
		b.heardOfStep(m)
	}
}

func (b *batch) heardOfStep(m ipc.Step) {
	switch m.Outcome {
	case ipc.Exposed:
		if len(m.PIDs) > 0 {
			b.exposed = append(b.exposed, procfs.StateOf(m.PIDs[0]).ID)
			b.emit(lifecycle.StepExposed{})
			b.tickSoon(0)
		}
	case ipc.Bare:
		b.ranBare = true
		if len(m.PIDs) > 0 && b.counter != nil {
			if b.bare = append(b.bare, procfs.StateOf(m.PIDs[0]).ID); len(b.bare) == 1 {
				b.watchBare(0, b.stderr.Read(), nil)
			}
		}
	case ipc.Terminated:
		b.emit(lifecycle.StepTerminated{})
	case ipc.Launched:
		b.emit(lifecycle.StepEnded{Launched: true})
	case ipc.Refused, ipc.Away:
		// A launch is reported at its end, so any other srun may be at work.
		b.unlaunched = append(b.unlaunched, m.PIDs...)
		others := slices.ContainsFunc(proctree.Steps(b.trees()), func(p *proctree.Process) bool {
			return !slices.Contains(b.unlaunched, p.PID)
		})
		if !others {
			b.unlaunched = nil
			b.emit(lifecycle.StepEnded{Away: m.Outcome == ipc.Away})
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
