package link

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
// It waits for that member no longer than patience.
func (g *Group) Share(topic string, patience time.Duration, work func() string) string {
	name := g.Name + "/" + topic
	// The holder may leave between our two tries. If a stranger holds the name, we work alone.
	for range 3 {
		if listener, err := Listen(name); err == nil {
			g.serving.Add(1)
			result := work()
			go g.serve(listener, result)
			return result
		}
		if result, err := Call(name, patience, ""); err == nil {
			return result
		}
	}
	return work()
}

func (g *Group) serve(listener Listener, result string) {
	defer g.serving.Done()
	defer listener.Close()
	for end := time.Now().Add(fresh); ; {
		conn, _, err := listener.Accept(max(time.Until(end), 0))
		if err != nil {
			return
		}
		conn.Reply(result)
	}
}

// Wait returns when no other member can be relying on this one.
func (g *Group) Wait() { g.serving.Wait() }
