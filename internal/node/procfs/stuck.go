package procfs

import (
	"sync"
	"time"

	"xbatch/internal/bounded"
)

// To read a process's command line or its files can wait for ever, if it or its file system is
// stuck. That is just when a guard must act, so such reads are made aside and given up on.
const (
	// firstTimeout is long, because a node that is short of memory is slow at everything.
	firstTimeout = time.Second
	// laterTimeout holds while a read is stuck, since the processes of a job get stuck together.
	laterTimeout = 20 * time.Millisecond
	// maxStuck bounds the threads that such reads keep.
	maxStuck = 16
)

var stuck = struct {
	sync.Mutex
	pids map[int]bool
}{pids: map[int]bool{}}

// unlessStuck returns what read does, or "" if that takes too long. read concerns process pid.
func unlessStuck(pid int, read func() string) string {
	stuck.Lock()
	others, known := len(stuck.pids), stuck.pids[pid]
	stuck.Unlock()
	if known || others >= maxStuck {
		return ""
	}
	timeout := firstTimeout
	if others > 0 {
		timeout = laterTimeout
	}
	ended := make(chan struct{})
	text, inTime := bounded.Call(timeout, func() string {
		defer close(ended)
		return read()
	})
	if !inTime {
		setStuck(pid, true)
		go func() {
			<-ended
			setStuck(pid, false)
		}()
	}
	return text
}

func setStuck(pid int, is bool) {
	stuck.Lock()
	defer stuck.Unlock()
	if is {
		stuck.pids[pid] = true
	} else {
		delete(stuck.pids, pid)
	}
}
