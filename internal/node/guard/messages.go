package guard

import (
	"slices"
	"time"

	"xbatch/internal/node/ipc"
	"xbatch/internal/node/lifecycle/event"
	"xbatch/internal/node/procfs"
	"xbatch/internal/node/proctree"
	"xbatch/internal/node/wire"
	"xbatch/internal/record"
)

// steps are the sruns that the batch guard has been told of.
type steps struct {
	// bare are those whose tasks have no guard, and exposed those that get a grace time's TERM.
	bare, exposed []proctree.ID
	// unlaunched are the pids of those that have given up.
	unlaunched []int
	// lostNodes is how many the job is known to have lost. Each loss explains the end of a step once.
	lostNodes int
	// placed are those of a job with spares that do not overlap.
	placed []placement
	// launchers has the name of each mpirun that a shell has started, by its pid.
	launchers map[int]string
}

// serve takes messages from the job's sruns and tasks on this node.
func (b *batch) serve(socket ipc.Listener) {
	ipc.Answer(socket, func(m wire.Message) wire.Reply {
		reply := make(chan wire.Reply, 1)
		b.post(func() {
			defer func() { reply <- b.reply }()
			b.reply = wire.Reply{}
			b.receive(m)
		})
		return <-reply
	})
}

func (b *batch) receive(m wire.Message) {
	switch {
	case m.Signal != 0:
		b.emit(event.Signalled{Signal: m.Signal})
	case m.Checkpoint != "":
		b.emit(event.Ordered{Cause: m.Checkpoint})
	case m.Usage != nil:
		b.meter.add(*m.Usage)
	case m.Placement != nil:
		b.reply.Nodes = b.place(*m.Placement)
		if len(b.silent) > 0 {
			b.reply.Working, b.reply.Silent = b.nodes.working, b.silent
		}
	case m.Step != nil:
		b.heardOfStep(*m.Step)
	default:
		b.noteStopFile(m.StopFile)
	}
}

// noteStopFile keeps track of a file even where the record cannot be written.
func (b *batch) noteStopFile(file *record.StopFile) {
	if file != nil {
		b.stopFiles = append(b.stopFiles, record.Event{File: file})
	}
}

func (b *batch) heardOfStep(m wire.Step) {
	switch m.Outcome {
	case wire.Exposed:
		b.steps.exposed = append(b.steps.exposed, procfs.StateOf(m.PID).ID)
		b.emit(event.StepExposed{})
		b.tickSoon(0)
	case wire.Bare:
		b.heardOfBare(procfs.StateOf(m.PID).ID)
	case wire.Unmetered:
		b.ending.ranBare = true
	case wire.Terminated:
		b.emit(event.StepTerminated{})
	case wire.Interrupted:
		isNews := m.LostNodes > b.steps.lostNodes
		b.steps.lostNodes = max(b.steps.lostNodes, m.LostNodes)
		b.emit(event.StepInterrupted{Signal: m.Signal, LostNode: isNews})
	case wire.Failed:
		b.emit(event.StepFailed{Launcher: "srun", Status: m.Status})
	case wire.Launched:
		b.emit(event.StepEnded{Launched: true})
	case wire.Refused, wire.Away:
		// A launch is reported at its end, so any other srun may be at work.
		b.steps.unlaunched = append(b.steps.unlaunched, m.PID, m.Parent)
		isOther := func(p *proctree.Process) bool { return !slices.Contains(b.steps.unlaunched, p.PID) }
		if !slices.ContainsFunc(proctree.Steps(b.trees()), isOther) {
			b.steps.unlaunched = nil
			b.emit(event.StepEnded{Away: m.Outcome == wire.Away})
		}
	}
}

func hasEnded(id proctree.ID) bool { return procfs.Lookup(id).Ended }

func isAnyAlive(ids []proctree.ID) bool {
	return slices.ContainsFunc(ids, func(id proctree.ID) bool { return !hasEnded(id) })
}

// poll notices the end of exposed steps. A shell at the gate has it do so at once.
func (b *batch) poll() {
	before := len(b.steps.exposed)
	b.steps.exposed = slices.DeleteFunc(b.steps.exposed, hasEnded)
	left := len(b.steps.exposed)
	if left > 0 && b.sweeper == nil && !b.courier.IsBusy() {
		b.tickSoon(time.Second)
	}
	if left < before {
		b.emit(event.ExposedEnded{Count: before - left})
	}
}
