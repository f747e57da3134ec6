package guard

import (
	"sync"
	"time"

	"xbatch/internal/bounded"
)

// queue runs functions one after another, off the loop.
type queue struct {
	mutex sync.Mutex
	last  chan struct{}
}

// add reports whether f has nothing to wait for.
func (q *queue) add(f func()) (isFirst bool) {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	before, own := q.last, make(chan struct{})
	q.last = own
	select {
	case <-before:
		before = nil
	default:
	}
	go func() {
		defer close(own)
		if before != nil {
			<-before
		}
		f()
	}()
	return before == nil
}

// drain waits for all that has been added, but no longer than limit.
func (q *queue) drain(limit time.Duration) {
	q.mutex.Lock()
	last := q.last
	q.mutex.Unlock()
	if last != nil {
		bounded.Run(limit, func() { <-last })
	}
}
