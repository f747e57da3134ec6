package rehearse

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"xbatch/internal/node/ipc"
	"xbatch/internal/node/procfs"
	"xbatch/internal/node/proctree"
	"xbatch/internal/settings"
)

// controller answers the stand-ins as slurmctld would, for one job on one node.
type controller struct {
	socket string

	mutex sync.Mutex
	job   attempt
}

type attempt struct {
	restarts   int
	start, end time.Time
	batch      proctree.ID
	tasks      []proctree.ID
	stopping   bool
	requeued   time.Time
}

func newController() (*controller, error) {
	c := &controller{socket: ipc.NewName()}
	listener, err := ipc.Listen(c.socket)
	if err != nil {
		return nil, err
	}
	go ipc.Answer(listener, func(argv []string) string { return c.answer(argv[0], argv[1:]) })
	return c, nil
}

func (c *controller) with(f func(j *attempt)) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	f(&c.job)
}

func (c *controller) begin(restarts int, start, end time.Time) {
	c.with(func(j *attempt) { *j = attempt{restarts: restarts, start: start, end: end} })
}

func (c *controller) setBatch(pid int) {
	c.with(func(j *attempt) { j.batch = procfs.StateOf(pid).ID })
}

// skipTo moves the job's whole time, so that it ends then.
func (c *controller) skipTo(end time.Time) {
	c.with(func(j *attempt) { j.start, j.end = end.Add(j.start.Sub(j.end)), end })
}

func (c *controller) stop() { c.with((*attempt).stop) }

func (c *controller) signal(sig syscall.Signal, batch bool) {
	c.with(func(j *attempt) { j.signal(sig, batch) })
}

func (c *controller) requeuedAt() (at time.Time) {
	c.with(func(j *attempt) { at = j.requeued })
	return at
}

func (c *controller) answer(command string, args []string) (reply string) {
	c.with(func(j *attempt) {
		switch {
		case command == "squeue":
			state, reason := "RUNNING", "None"
			if j.stopping {
				state = "COMPLETING"
			}
			if j.stopping && j.requeued.IsZero() { // a rehearsal skips ahead to the limit
				reason = "TimeLimit"
			}
			reply = fmt.Sprintf("%s|%s|%d|N/A|%d|%d|\n", state, reason, j.restarts, j.start.Unix(), j.end.Unix())
		case command == "scontrol" && slices.Contains(args, "requeue") && !j.stopping:
			j.requeued, j.restarts = time.Now(), j.restarts+1
			j.stop()
		case command == "scancel":
			j.cancel(args)
		case command == "srun" && len(args) == 1:
			pid, err := strconv.Atoi(args[0])
			if err == nil {
				j.tasks = append(j.tasks, procfs.StateOf(pid).ID)
			}
		}
	})
	return reply
}

func (j *attempt) cancel(args []string) {
	for _, arg := range args {
		if name, ok := strings.CutPrefix(arg, "--signal="); ok {
			sig, _ := settings.ParseSignal(name) // signal 0 does nothing
			j.signal(sig, slices.Contains(args, "--batch") || slices.Contains(args, "-b"))
			return
		}
	}
	j.stop()
}

func (j *attempt) signal(sig syscall.Signal, batch bool) {
	if batch {
		procfs.Signal(j.batch, sig)
		return
	}
	for _, task := range j.tasks {
		procfs.Signal(task, sig)
	}
}

func (j *attempt) stop() {
	if !j.stopping {
		j.stopping = true
		j.signal(syscall.SIGTERM, false)
		j.signal(syscall.SIGTERM, true)
	}
}
