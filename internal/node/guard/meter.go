package guard

import (
	"sync"
	"syscall"
	"time"

	"xbatch/internal/node/ipc"
	"xbatch/internal/node/procfs"
	"xbatch/internal/node/wire"
	"xbatch/internal/record"
	"xbatch/internal/usage"
)

// meter follows the most memory that the job has used on this node. The kernel's own peak counts
// the page cache, so this takes samples.
type meter struct {
	mutex sync.Mutex
	peak  int
}

func (m *meter) start() {
	go func() {
		for began := time.Now(); ; time.Sleep(min(200*time.Millisecond+time.Since(began)/100, 2*time.Second)) {
			used, _, limited := procfs.JobMemory()
			if !limited {
				return
			}
			m.note(used)
		}
	}()
}

func (m *meter) note(megabytes int) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	m.peak = max(m.peak, megabytes)
}

// read returns the CPU time of the guard's children that have ended, and the peak. The largest of
// those children shows a spike that has come between two samples.
func (m *meter) read() (cpu time.Duration, peak int) {
	var children syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_CHILDREN, &children) // it fails only for a wrong argument
	m.mutex.Lock()
	defer m.mutex.Unlock()
	return time.Duration(children.Utime.Nano() + children.Stime.Nano()), max(m.peak, int(children.Maxrss>>10))
}

// reportUsage tells the batch guard, through the record if that is on another node.
func (t *task) reportUsage() {
	cpu, peak := t.meter.read()
	if t.env.Get("SLURMD_NODENAME") == t.plan.Job.Node {
		_ = ipc.Send(t.plan.Job.Socket, wire.Message{Usage: &wire.Usage{CPU: cpu, PeakMB: peak}}) // the job may have ended
	} else {
		t.journal.offer(record.Event{Kind: record.Peak, Usage: &usage.Usage{PeakMB: peak}})
	}
}
