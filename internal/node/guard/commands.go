package guard

import (
	"sync"
	"sync/atomic"
	"syscall"

	"xbatch/internal/linux"
	"xbatch/internal/node/procfs"
	"xbatch/internal/node/proctree"
)

// commands runs those that the settings give. They are not among the job's processes, so it ends them itself.
type commands struct {
	mutex   sync.Mutex
	started []proctree.ID
	killed  atomic.Bool
}

func (c *commands) run(command linux.Command) error {
	command.Started = func(pid int) {
		c.mutex.Lock()
		defer c.mutex.Unlock()
		c.started = append(c.started, procfs.StateOf(pid).ID)
	}
	_, err := command.Run()
	if c.killed.Load() { // the guard is leaving, and that is no failure of the command's
		select {}
	}
	return err
}

// kill ends those that still run, with all that they have started.
func (c *commands) kill() {
	c.killed.Store(true)
	c.mutex.Lock()
	defer c.mutex.Unlock()
	for _, id := range c.started {
		if procfs.Lookup(id).Ended {
			continue
		}
		for _, p := range proctree.All(procfs.Read([]int{id.PID})...) {
			procfs.Signal(p.ID, syscall.SIGKILL)
		}
	}
}
