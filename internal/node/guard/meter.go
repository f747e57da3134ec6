package guard

import (
	"sync"
	"syscall"
	"time"

	"xbatch/internal/node/ipc"
	"xbatch/internal/node/procfs"
	"xbatch/internal/node/wire"
	"xbatch/internal/record/news"
)

// meter follows the most memory that the job has used on this node. The kernel's own peak counts
// the page cache, so this takes samples.
type meter struct {
	mutex sync.Mutex
	peak  int
	// tasks is the CPU time that tasks have reported.
	tasks time.Duration
}

func (m *meter) start() {
	go func() {
		for began := time.Now(); ; time.Sleep(min(200*time.Millisecond+time.Since(began)/100, 2*time.Second)) {
			used, _, limited := procfs.JobMemory()
			if !limited {
				return
			}
			m.add(wire.Usage{PeakMB: used})
		}
	}()
}

func (m *meter) add(u wire.Usage) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	m.peak = max(m.peak, u.PeakMB)
	m.tasks += u.CPU
}

// read returns the CPU time of the guard's children that have ended, and the peak. The largest of
// those children shows a spike that has come between two samples.
func (m *meter) read() (cpu time.Duration, peak int) {
	var children syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_CHILDREN, &children) // it fails only for a wrong argument
	m.mutex.Lock()
	defer m.mutex.Unlock()
	cpu = m.tasks + time.Duration(children.Utime.Nano()+children.Stime.Nano())
	return cpu, max(m.peak, int(children.Maxrss>>10))
}

// reportUsage tells the batch guard, through the record if that is on another node.
func (t *task) reportUsage() {
	cpu, peak := t.meter.read()
	if t.isBesideBatch() {
		used := wire.Usage{CPU: cpu, PeakMB: peak}
		_ = ipc.Send(t.plan.Job.Socket, wire.Message{Usage: &used}) // the job may have ended
	} else {
		t.journal.offer(news.Peak{MB: peak})
	}
}
