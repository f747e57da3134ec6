package ipc

import (
	"bytes"
	"os"
	"testing"
	"time"
)

// hold starts a member whose work lasts until release is called.
func hold(t *testing.T, name, topic string) (release func()) {
	t.Helper()
	holder, working, released := &Group{Name: name}, make(chan struct{}), make(chan struct{})
	go Share(holder, topic, time.Minute, func() string {
		close(working)
		<-released
		return "shared"
	})
	<-working
	t.Cleanup(holder.Wait)
	return func() { close(released) }
}

func own() string { return "own" }

func TestMembersWaitForTheFirst(t *testing.T) {
	name, results := NewName(), make(chan string)
	release := hold(t, name, "status")
	const members = 32
	for range members {
		go func() { results <- Share(&Group{Name: name}, "status", time.Minute, own) }()
	}
	got := Share(&Group{Name: name}, "other", time.Minute, own)
	if got != "own" {
		t.Errorf("another topic got %q", got)
	}
	// The kernel lists the holder's socket, and one for each member that waits.
	for sockets := []byte{}; bytes.Count(sockets, []byte(name+"/status")) <= members; time.Sleep(time.Millisecond) {
		var err error
		if sockets, err = os.ReadFile("/proc/net/unix"); err != nil {
			t.Fatal(err)
		}
	}
	release()
	for range members {
		got := <-results
		if got != "shared" {
			t.Errorf("got %q", got)
		}
	}
}

func TestAMemberThatHangsHoldsNobodyForEver(t *testing.T) {
	name := NewName()
	defer hold(t, name, "status")()
	got := Share(&Group{Name: name}, "status", time.Millisecond, own)
	if got != "own" {
		t.Errorf("got %q", got)
	}
}

func TestAnOldResultServesNobody(t *testing.T) {
	g := &Group{Name: NewName()}
	Share(g, "status", time.Minute, func() string { return "old" })
	g.Wait()
	got := Share(g, "status", time.Minute, own)
	if got != "own" {
		t.Errorf("got %q", got)
	}
}
