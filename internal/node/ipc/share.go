package ipc

import (
	"sync"
	"time"
)

// fresh is how long a result serves those who come late.
const fresh = 500 * time.Millisecond

// Group lets the tasks of a job on one node do a thing once between them.
type Group struct {
	Name    string
	serving sync.WaitGroup
}

// Share returns the result of work, done here or just now by another member for the same topic.
// It waits for that member no longer than timeout.
func Share[Result any](g *Group, topic string, timeout time.Duration, work func() Result) Result {
	name := g.Name + "/" + topic
	// The holder may leave between our two tries. If a stranger holds the name, we work alone.
	for range 3 {
		if listener, err := Listen(name); err == nil {
			g.serving.Add(1)
			result := work()
			go Answer(listener, func(struct{}) Result { return result })
			time.AfterFunc(fresh, func() {
				listener.Close()
				g.serving.Done()
			})
			return result
		}
		if result, err := Call[Result](name, timeout, struct{}{}); err == nil {
			return result
		}
	}
	return work()
}

// Wait returns when no other member can be relying on this one.
func (g *Group) Wait() { g.serving.Wait() }
