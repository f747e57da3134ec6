// Package ask carries a checkpoint's requests to the processes of one node: signals, and the stop files of recipes.
package ask

import (
	"syscall"
	"time"

	"xbatch/internal/bounded"
	"xbatch/internal/job"
	"xbatch/internal/node/lifecycle/action"
	"xbatch/internal/node/lifecycle/event"
	"xbatch/internal/node/lifecycle/save"
	"xbatch/internal/node/procfs"
	"xbatch/internal/node/proctree"
	"xbatch/internal/record"
	"xbatch/internal/record/news"
)

// fileTime is how long a delivery waits for its stop files.
const fileTime = 2 * time.Second

// Courier makes the deliveries of one guard or visit, and follows those whom it has asked.
type Courier struct {
	// Tell is given each stop file that is made, or cannot be. That may be after Deliver has returned.
	Tell func(news.News)
	// Delay lets a guard that is better placed to remove a stop file be the one to make it.
	Delay time.Duration

	save.Watch
	frozen []proctree.ID
	files  stopFiles
}

// Deliver freezes the shells of a delivery, and then makes its requests.
func (c *Courier) Deliver(d *save.Delivery) event.Delivered {
	c.frozen = append(c.frozen, d.Freeze...)
	for _, id := range d.Freeze {
		procfs.Signal(id, syscall.SIGSTOP)
	}
	var byFile []save.Request
	for _, r := range d.Requests {
		if r.Signal == 0 {
			byFile = append(byFile, r)
		} else {
			procfs.Signal(r.Process.ID, r.Signal)
		}
	}
	for _, r := range c.makeFiles(byFile) {
		if !c.Follows(r.Process.ID) { // or else an earlier request still stands
			d.Miss(r)
		}
	}
	c.Watch = d.Watch()
	e := d.Event()
	if len(e.Asked) == 0 && e.Steps == 0 { // nothing will end that they could be waiting for
		c.Thaw(action.Thaw{})
	}
	return e
}

// makeFiles returns the requests that have failed. One whose file system is slow may yet succeed, and so counts.
func (c *Courier) makeFiles(requests []save.Request) []save.Request {
	if len(requests) == 0 {
		return nil
	}
	time.Sleep(c.Delay)
	failed, _ := bounded.Call(fileTime, func() []save.Request { return c.files.make(requests, c.Tell) })
	return failed
}

// Progress reads how those who were asked are doing, and reports whether anything has changed.
func (c *Courier) Progress() (event.Progressed, bool) {
	return c.Check(func(id proctree.ID) (job.Status, bool) {
		state := procfs.Lookup(id)
		return state.Status, state.Ended
	})
}

// Thaw lets the frozen shells run again, or ends them.
func (c *Courier) Thaw(a action.Thaw) {
	// A shell may be frozen with the rest of a pipe still draining, which its end does not disturb.
	for _, id := range c.frozen {
		if a.Stop {
			procfs.Signal(id, syscall.SIGTERM)
		}
	}
	for _, id := range c.frozen {
		procfs.Signal(id, syscall.SIGCONT)
	}
	c.frozen = nil
}

// RemoveFiles removes the stop files that it has made. It waits for the file system.
func (c *Courier) RemoveFiles() { c.files.remove() }

// RemoveLeft removes the stop files that the events tell of, whose makers may have been kept from that.
// It waits for the file system.
func RemoveLeft(events []record.Event) {
	for _, e := range events {
		if file, ok := reopen(e.File); ok {
			file.remove()
		}
	}
}
