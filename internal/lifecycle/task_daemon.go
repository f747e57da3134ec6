package lifecycle

import (
	"syscall"

	"xbatch/internal/proc"
	"xbatch/internal/record"
)

// daemon is the state of a task that holds its step open for the launcher's children.
type daemon struct {
	started, released bool
	empty             bool // no process is left
	quiet             bool // deaths are expected
	outcome           proc.Status
}

func (d daemon) holding() bool { return d.started && !d.empty }

func (t *Task) isDaemon() bool { return t.plan.Step.Token != "" }

func (t *Task) stepDaemon(e Event) {
	probes := t.plan.ReadyCommand != ""
	switch e := e.(type) {
	case Started:
		t.daemon.started = true
		if probes && t.where.First {
			t.do(Probe{})
		} else if probes {
			t.release(proc.Status{})
		}
	case Signalled:
		t.daemon.quiet = t.daemon.quiet || e.Signal == syscall.SIGTERM
	case Ended:
		t.daemon.empty = !e.Leftovers
		switch {
		case t.daemon.released:
		case t.aborted:
			t.release(proc.Status{Code: ExitOOM})
		case !e.Status.OK() || !probes:
			t.release(e.Status)
		case t.daemon.empty:
			t.notReady("nothing is left running")
		}
	case Died:
		t.died(e)
	case Probed:
		if e.Err != nil {
			t.notReady(e.Err.Error())
		}
		t.release(proc.Status{})
	case Dismissed:
		if t.daemon.released = true; !t.stopping {
			t.stop(t.stopTimeout(false, false), Nobody)
		}
	}
}

func (t *Task) died(e Died) {
	t.daemon.empty = e.Last
	switch {
	case !t.daemon.released && e.Last && t.ended:
		t.notReady(e.Name + " ended with " + e.Status.String())
	case t.daemon.released && !t.daemon.quiet && !t.stopping && (e.Last || !e.Status.OK()):
		// One that exits 0 and leaves others is just how a daemon detaches.
		t.say(record.Noted, "", "the daemon "+e.Name+" on "+t.where.Node+" ended with "+e.Status.String())
	}
}

func (t *Task) notReady(why string) {
	if !t.daemon.released && !t.stopping {
		t.say(record.Noted, "", "the daemon on "+t.where.Node+" did not become ready: "+why)
		t.release(proc.Status{Code: ExitNotReady})
	}
}

func (t *Task) release(status proc.Status) {
	if t.daemon.released {
		return
	}
	t.daemon.released, t.daemon.outcome = true, status
	t.do(Release{status})
	if !status.OK() && !t.stopping {
		t.stop(t.stopTimeout(true, false), Nobody)
	}
}
