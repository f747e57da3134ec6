package procfs

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"xbatch/internal/linux"

	"golang.org/x/sys/unix"
)

const (
	mountPoint = "/sys/fs/cgroup"
	// pollInterval is for cgroup v1, whose notifications need root.
	pollInterval = 400 * time.Millisecond
	// dyingTime lets a victim give its memory back. The count rises before that, and a guard that
	// needs even a page meanwhile can be chosen as the next victim.
	dyingTime = 200 * time.Millisecond
)

// Counter is the kernel's count of out-of-memory kills.
type Counter struct {
	Path string
	v2   bool
	fd   int
}

// OpenCounter finds the counter of the step that this process belongs to.
func OpenCounter() (*Counter, error) {
	membership, err := linux.ReadKernel("/proc/self/cgroup")
	if err != nil {
		return nil, err
	}
	paths, v2 := candidates(string(membership))
	for _, path := range paths {
		if fd, err := unix.Open(path, unix.O_RDONLY|unix.O_CLOEXEC, 0); err == nil {
			return &Counter{path, v2, fd}, nil
		}
	}
	return nil, errors.New("this process is in no memory cgroup of Slurm's")
}

// candidates lists the files that could count, nearest first. A cgroup above the step's is shared
// with other jobs, whose kills must not stop this one.
func candidates(membership string) (paths []string, v2 bool) {
	dir, v2 := cgroupDir(membership, "memory")
	name := "memory.oom_control"
	if v2 {
		name = "memory.events"
	}
	for ; strings.Contains(dir, "/step_"); dir = filepath.Dir(dir) {
		paths = append(paths, filepath.Join(dir, name))
	}
	return paths, v2
}

// cgroupDir finds the cgroup in which a controller has the process with that /proc/PID/cgroup, or gives "".
func cgroupDir(membership, controller string) (dir string, v2 bool) {
	for line := range strings.Lines(membership) {
		fields := strings.SplitN(strings.TrimSuffix(line, "\n"), ":", 3)
		switch {
		case len(fields) < 3:
		case slices.Contains(strings.Split(fields[1], ","), controller):
			return mountPoint + "/" + controller + fields[2], false
		case fields[1] == "":
			dir, v2 = mountPoint+fields[2], true
		}
	}
	return dir, v2
}

// Count returns the kills so far, or 0 if the cgroup has gone. It allocates nothing.
func (c *Counter) Count() int {
	var buffer [256]byte
	n, _ := unix.Pread(c.fd, buffer[:], 0)
	return parseKills(buffer[:max(n, 0)])
}

func parseKills(text []byte) int { return int(digitsAfter(text, "\noom_kill ")) }

// Watch calls changed whenever the count rises above seen. It never returns.
func (c *Counter) Watch(seen int, changed func()) {
	// Reading clears the event for a descriptor, so the watch has one of its own. It polls rather
	// than use inotify, of which a user has only 128 instances on a node.
	own := *c
	if fd, err := unix.Open(c.Path, unix.O_RDONLY|unix.O_CLOEXEC, 0); err == nil {
		own.fd = fd
	}
	events := []unix.PollFd{{Fd: int32(own.fd), Events: unix.POLLPRI}}
	isFull := c.fullness()
	for {
		count := own.Count()
		if count > seen {
			seen = count
			pause(dyingTime)
			for waited := dyingTime; waited < maxDyingTime && isFull(); waited += dyingTime {
				pause(dyingTime)
			}
			changed()
		}
		if !c.v2 {
			pause(pollInterval)
			continue
		}
		// The file also changes whenever the page cache meets the limit.
		pause(50 * time.Millisecond)
		_, _ = unix.Poll(events, -1) // any outcome means to read again
	}
}

// maxDyingTime bounds the wait for a victim's memory, which others may have taken meanwhile.
const maxDyingTime = 2 * time.Second

// fullness returns a test that needs no memory itself. A busy node can take long to free a victim's, and
// under v2 the kernel chooses another victim if anybody needs a page in that time.
func (c *Counter) fullness() (isFull func() bool) {
	const room = 2 << 20
	fd, err := unix.Open(filepath.Join(filepath.Dir(c.Path), "memory.current"), unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return func() bool { return false }
	}
	limit, buffer := uint64(c.Limit())<<20, make([]byte, 32)
	isFull = func() bool {
		n, _ := unix.Pread(fd, buffer, 0)
		return limit > 0 && digitsAfter(buffer[:max(n, 0)], "")+room > limit
	}
	isFull() // the kernel takes memory for the first read
	return isFull
}

// pause is cheaper than a Go timer, and needs no memory. A signal may cut it short.
func pause(d time.Duration) { _, _ = unix.Poll(nil, int(d.Milliseconds())) }

// Limit returns the tightest memory limit over this process in megabytes, or 0.
func (c *Counter) Limit() int {
	const unlimited = 1 << 60 // v1 shows a larger number for that
	file, least := "memory.limit_in_bytes", int64(unlimited)
	if c.v2 {
		file = "memory.max"
	}
	for dir := filepath.Dir(c.Path); len(dir) > len(mountPoint); dir = filepath.Dir(dir) {
		text, _ := linux.ReadKernel(filepath.Join(dir, file)) // a level may have no limit
		if limit, err := strconv.ParseInt(string(bytes.TrimSpace(text)), 10, 64); err == nil {
			least = min(least, limit)
		}
	}
	if least == unlimited {
		return 0
	}
	return int(least >> 20)
}

// jobCgroup finds the memory cgroup of this process's job, or gives "".
func jobCgroup() (dir string, v2 bool) {
	paths, v2 := candidates(read(os.Getpid(), "cgroup"))
	if len(paths) > 0 {
		dir, _, _ = strings.Cut(paths[0], "/step_")
	}
	return dir, v2
}

// JobKills counts the kills in all steps of this job on this node. Under cgroup v1 those of a step
// go with it.
func JobKills() int {
	dir, v2 := jobCgroup()
	if dir == "" {
		return 0
	}
	paths := []string{dir + "/memory.events"}
	if !v2 {
		steps, _ := filepath.Glob(dir + "/step_*/memory.oom_control") // both patterns are well formed
		tasks, _ := filepath.Glob(dir + "/step_*/task_*/memory.oom_control")
		paths = slices.Concat(steps, tasks)
	}
	return sumKills(paths)
}

// StepKills counts the kills in the steps of pids on this node.
func StepKills(pids []int) (sum int) {
	counted := map[string]bool{}
	for _, pid := range pids {
		paths, v2 := candidates(read(pid, "cgroup"))
		if len(paths) == 0 {
			continue
		}
		step := paths[len(paths)-1]
		// Only cgroup v2 adds up the tasks of a step.
		paths = []string{step}
		if !v2 {
			tasks, _ := filepath.Glob(filepath.Dir(step) + "/task_*/memory.oom_control") // the pattern is well formed
			paths = append(paths, tasks...)
		}
		if !counted[step] {
			counted[step] = true
			sum += sumKills(paths)
		}
	}
	return sum
}

func sumKills(paths []string) (sum int) {
	for _, path := range paths {
		text, _ := linux.ReadKernel(path) // the step may have ended
		sum += parseKills(text)
	}
	return sum
}

// NodeMemory returns the megabytes that jobs can surely have on this machine, or 0. A site keeps
// some for the system.
func NodeMemory() int {
	var info unix.Sysinfo_t
	if unix.Sysinfo(&info) != nil {
		return 0
	}
	return int(info.Totalram * uint64(info.Unit) >> 20 * 9 / 10)
}
