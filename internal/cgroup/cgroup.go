// Package cgroup counts the out-of-memory kills in the step that this process belongs to.
package cgroup

import (
	"bytes"
	"errors"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"xbatch/internal/proc"
)

const (
	mountPoint = "/sys/fs/cgroup"
	// pollInterval is for cgroup v1, whose notifications need root.
	pollInterval = 400 * time.Millisecond
)

// Counter is the kernel's count of kills.
type Counter struct {
	Path string
	v2   bool
	fd   int
}

// Open finds the counter of this process.
func Open() (*Counter, error) {
	membership, err := proc.ReadKernel("/proc/self/cgroup")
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
	var dir, file string
	for line := range strings.Lines(membership) {
		fields := strings.SplitN(strings.TrimSuffix(line, "\n"), ":", 3)
		switch {
		case len(fields) < 3:
		case strings.Contains(","+fields[1]+",", ",memory,"):
			dir, file = mountPoint+"/memory"+fields[2], "memory.oom_control"
		case fields[1] == "" && file == "":
			dir, file = mountPoint+fields[2], "memory.events"
		}
	}
	for ; strings.Contains(dir, "/step_"); dir = filepath.Dir(dir) {
		paths = append(paths, filepath.Join(dir, file))
	}
	return paths, file == "memory.events"
}

// Count returns the kills so far, or 0 if the cgroup has gone. It allocates nothing.
func (c *Counter) Count() int {
	var buffer [256]byte
	n, _ := unix.Pread(c.fd, buffer[:], 0)
	_, digits, _ := bytes.Cut(buffer[:max(n, 0)], []byte("\noom_kill "))
	count := 0
	for _, digit := range digits {
		if digit < '0' || digit > '9' {
			break
		}
		count = 10*count + int(digit-'0')
	}
	return count
}

// Watch calls changed whenever the count rises above seen. It never returns.
func (c *Counter) Watch(seen int, changed func()) {
	// Reading clears the event for a descriptor, so the watch has one of its own. It polls rather
	// than use inotify, of which a user has only 128 instances on a node.
	own := *c
	if fd, err := unix.Open(c.Path, unix.O_RDONLY|unix.O_CLOEXEC, 0); err == nil {
		own.fd = fd
	}
	for events := []unix.PollFd{{Fd: int32(own.fd), Events: unix.POLLPRI}}; ; {
		if count := own.Count(); count > seen {
			seen = count
			changed()
		}
		if !c.v2 {
			_, _ = unix.Poll(nil, int(pollInterval.Milliseconds())) // cheaper than a Go timer
			continue
		}
		// The file also changes whenever the page cache meets the limit.
		time.Sleep(50 * time.Millisecond)
		_, _ = unix.Poll(events, -1) // any outcome means to look again
	}
}

// Limit returns the tightest memory limit over this process in megabytes, or 0.
func (c *Counter) Limit() int {
	const unlimited = 1 << 60 // v1 shows a larger number for that
	file, least := "memory.limit_in_bytes", int64(unlimited)
	if c.v2 {
		file = "memory.max"
	}
	for dir := filepath.Dir(c.Path); len(dir) > len(mountPoint); dir = filepath.Dir(dir) {
		text, _ := proc.ReadKernel(filepath.Join(dir, file)) // a level may have no limit
		if limit, err := strconv.ParseInt(string(bytes.TrimSpace(text)), 10, 64); err == nil {
			least = min(least, limit)
		}
	}
	if least == unlimited {
		return 0
	}
	return int(least >> 20)
}
