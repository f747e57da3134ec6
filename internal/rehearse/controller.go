package rehearse

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"xbatch/internal/link"
	"xbatch/internal/proctree"
	"xbatch/internal/settings"
)

// controller answers the stand-ins as slurmctld would, for one job on one node.
type controller struct {
	socket string

	mutex sync.Mutex
	job   job
}

type job struct {
	restarts   int
	start, end time.Time
	batch      proctree.ID
	tasks      []proctree.ID
	stopping   bool
	requeued   time.Time
}

func newController() (*controller, error) {
	c := &controller{socket: link.NewName()}
	listener, err := link.Listen(c.socket)
	if err != nil {
		return nil, err
	}
	go func() {
		for {
			conn, message, _ := listener.Accept(link.Forever) // only a timeout fails
			if len(message) > 1 {
				conn.Reply(c.answer(message[1], message[2:]))
			}
		}
	}()
	return c, nil
}

func (c *controller) with(f func(j *job)) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	f(&c.job)
}

func (c *controller) begin(restarts int, start, end time.Time) {
	c.with(func(j *job) { *j = job{restarts: restarts, start: start, end: end} })
}

func (c *controller) setBatch(pid int) { c.with(func(j *job) { j.batch = proctree.StateOf(pid).ID }) }
func (c *controller) stop()            { c.with((*job).stop) }

func (c *controller) signal(sig syscall.Signal, batch bool) {
	c.with(func(j *job) { j.signal(sig, batch) })
}

func (c *controller) requeuedAt() (at time.Time) {
	c.with(func(j *job) { at = j.requeued })
	return at
}

func (c *controller) answer(command string, args []string) (reply string) {
	c.with(func(j *job) {
		switch {
		case command == "squeue":
			state := "RUNNING"
			if j.stopping {
				state = "COMPLETING"
			}
			reply = fmt.Sprintf("%s|None|%d|N/A|%d|%d|\n", state, j.restarts, j.start.Unix(), j.end.Unix())
		case command == "scontrol" && slices.Contains(args, "requeue") && !j.stopping:
			j.requeued, j.restarts = time.Now(), j.restarts+1
			j.stop()
		case command == "scancel":
			j.cancel(args)
		case command == "srun" && len(args) == 1:
			if pid, err := strconv.Atoi(args[0]); err == nil {
				j.tasks = append(j.tasks, proctree.StateOf(pid).ID)
			}
		}
	})
	return reply
}

func (j *job) cancel(args []string) {
	for _, arg := range args {
		if name, ok := strings.CutPrefix(arg, "--signal="); ok {
			sig, _ := settings.ParseSignal(name) // signal 0 does nothing
			j.signal(sig, slices.Contains(args, "--batch") || slices.Contains(args, "-b"))
			return
		}
	}
	j.stop()
}

func (j *job) signal(sig syscall.Signal, batch bool) {
	if batch {
		j.batch.Send(sig)
		return
	}
	for _, task := range j.tasks {
		task.Send(sig)
	}
}

func (j *job) stop() {
	if !j.stopping {
		j.stopping = true
		j.signal(syscall.SIGTERM, false)
		j.signal(syscall.SIGTERM, true)
	}
}
