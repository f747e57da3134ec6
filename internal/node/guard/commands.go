package guard

import (
	"slices"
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
	// kills counts the calls of kill.
	kills atomic.Int64
}

func (c *commands) run(command linux.Command) error {
	command.Started = func(pid int) {
		c.mutex.Lock()
		defer c.mutex.Unlock()
		c.started = append(c.started, procfs.StateOf(pid).ID)
	}
	kills := c.kills.Load()
	_, err := command.Run()
	if c.kills.Load() != kills { // its attempt is over, and that is no failure of the command's
		select {}
	}
	return err
}

// kill ends those that still run, with all that they have started.
func (c *commands) kill() {
	c.kills.Add(1)
	c.mutex.Lock()
	defer c.mutex.Unlock()
	for _, id := range slices.DeleteFunc(c.started, hasEnded) {
		for state := range procfs.Walk([]int{id.PID}) {
			procfs.Signal(state.ID, syscall.SIGKILL)
		}
	}
	c.started = nil
}
