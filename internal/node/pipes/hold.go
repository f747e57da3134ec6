package pipes

import (
	"os"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"

	"xbatch/internal/node/procfs"
	"xbatch/internal/node/proctree"
	"xbatch/internal/settings"
)

// Holder is the pipes that one guard holds. Nothing that it does waits.
type Holder struct{ held map[string]*held }

type held struct {
	fd   int
	grip grip
	// At the last scan it had no reader, or no writer and no data. One scan can miss a process whose parent
	// is just ending.
	wasUnread, wasDry bool
}

func scan(trees []*proctree.Process) plumbing {
	all := plumbing{}
	processes := proctree.All(trees...)
	fifos := map[string]bool{}
	for _, process := range processes {
		input := procfs.DescriptorOf(process.PID, 0)
		if input.IsFIFO() {
			fifos[input.Target] = true
		}
	}
	for _, process := range processes {
		for _, d := range procfs.Descriptors(process.PID) {
			if !proctree.IsPipe(d.Target) && !fifos[d.Target] {
				continue
			}
			p := all[d.Target]
			if d.Writes() {
				p.writers = append(p.writers, end{process, d.Number})
			} else {
				p.readers = append(p.readers, end{process, d.Number})
			}
			all[d.Target] = p
		}
	}
	return all
}

// Hold takes the pipes among trees that the end of the processes in cut would close.
func (h *Holder) Hold(trees, cut []*proctree.Process) {
	all := scan(trees)
	grips := all.grips(cut)
	// The guard has those that it holds already, and those whose reader is not below it.
	for _, own := range procfs.Descriptors(os.Getpid()) {
		delete(grips, own.Target)
	}
	for name, g := range grips {
		mode := map[grip]int{forWriter: unix.O_RDONLY, forBoth: unix.O_RDWR}[g]
		for _, e := range slices.Concat(all[name].readers, all[name].writers) { // any of them may just have ended
			if fd, ok := reopen(e, name, mode); ok {
				if h.held == nil {
					h.held = map[string]*held{}
				}
				h.held[name] = &held{fd: fd, grip: g}
				break
			}
		}
	}
}

func reopen(e end, name string, mode int) (fd int, isOpen bool) {
	d := procfs.DescriptorOf(e.PID, e.fd)
	if d.Target != name {
		return 0, false
	}
	fd, err := unix.Open(d.Path(), mode|unix.O_NONBLOCK|unix.O_CLOEXEC|unix.O_NOCTTY, 0)
	if err == nil && procfs.DescriptorOf(os.Getpid(), fd).Target != name { // its number has been used again
		unix.Close(fd)
		return 0, false
	}
	return fd, err == nil
}

// IsBusy reports whether Tend has anything to do.
func (h *Holder) IsBusy() bool { return len(h.held) > 0 }

// Tend empties the pipes that have lost their reader, and kills the filters that have passed on all that
// was written. Other readers have had TERM.
func (h *Holder) Tend(trees []*proctree.Process, s settings.Settings) {
	all := scan(trees)
	for name, pipe := range h.held {
		ends := all[name]
		isUnread := len(ends.readers) == 0
		isDry := len(ends.writers) == 0 && pipe.isEmpty()
		switch {
		case isUnread && pipe.wasUnread:
			pipe.drain()
		case isDry && pipe.wasDry && pipe.grip == forBoth:
			h.killIdleFilters(ends.readers, s)
		}
		pipe.wasUnread = isUnread
		pipe.wasDry = isDry
	}
}

func (h *Holder) killIdleFilters(readers []end, s settings.Settings) {
	for _, reader := range readers {
		next := h.held[reader.Stdout]
		hasPassedOn := procfs.Lookup(reader.ID).Code == 'S' && (next == nil || next.isEmpty())
		if hasPassedOn && reader.IsFilter(s) {
			procfs.Signal(reader.ID, syscall.SIGKILL)
		}
	}
}

func (p *held) isEmpty() bool {
	unread, _ := unix.IoctlGetInt(p.fd, unix.TIOCINQ) // it cannot fail on a pipe
	return unread == 0
}

// drain takes a bounded amount, so that a fast writer cannot keep the guard from its other work.
func (p *held) drain() {
	buffer := make([]byte, 16<<10)
	for range 64 {
		n, _ := unix.Read(p.fd, buffer) // an error means that it is empty
		if n <= 0 {
			return
		}
	}
}

// Release lets the pipes end as they would have.
func (h *Holder) Release() {
	for _, pipe := range h.held {
		unix.Close(pipe.fd)
	}
	h.held = nil
}
