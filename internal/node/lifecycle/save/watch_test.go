package save

import (
	"syscall"
	"testing"

	"xbatch/internal/job"
	"xbatch/internal/node/lifecycle/event"
	"xbatch/internal/node/proctree"
	"xbatch/internal/settings"
)

func TestAStatusCountsThatComesAfterItsProgramHasGone(t *testing.T) {
	program := &proctree.Process{ID: proctree.ID{PID: 7}, Name: "solver", Caught: job.SetOf(syscall.SIGUSR1)}
	w := Choose([]*proctree.Process{program}, settings.Default(), 0).Watch()
	gone := func(proctree.ID) (job.Status, bool) { return job.Status{}, true }
	got, changed := w.Check(gone)
	if got != (event.Progressed{Ended: 1}) || !changed || w.IsBusy() {
		t.Fatalf("got %+v, %t", got, changed)
	}
	w.Reaped(7, job.Status{Code: 1})
	if !w.IsBusy() {
		t.Fatal("no further check is due")
	}
	got, changed = w.Check(gone)
	if got != (event.Progressed{Ended: 1, Worst: job.Status{Code: 1}}) || !changed || w.IsBusy() {
		t.Errorf("got %+v, %t", got, changed)
	}
}

func TestAProgramThatWasMissedIsNotAwaited(t *testing.T) {
	program := &proctree.Process{ID: proctree.ID{PID: 7}, Name: "solver", Caught: job.SetOf(syscall.SIGUSR1)}
	d := Choose([]*proctree.Process{program}, settings.Default(), 0)
	d.Miss(d.Requests[0])
	e, w := d.Event(), d.Watch()
	if len(e.Asked) > 0 || !e.Missed || w.IsBusy() {
		t.Errorf("got %+v and %+v", e, w)
	}
}
