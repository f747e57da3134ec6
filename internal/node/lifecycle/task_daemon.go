package lifecycle

import (
	"syscall"

	"xbatch/internal/job"
	"xbatch/internal/node/wire"
	"xbatch/internal/record"
)

// daemonState is how far the task of a daemon step is with its caller.
type daemonState string

const (
	starting daemonState = "Starting" // until its command has returned, or ready-command succeeds
	released daemonState = "Released" // the caller has its status
	// expecting follows a TERM, after which deaths are no news.
	expecting daemonState = "Expecting"
)

var daemonStates = machine[daemonState]{
	{starting, []daemonState{released}},
	{released, []daemonState{expecting}},
}

// daemon is the state of a task that holds its step open for the launcher's children.
type daemon struct {
	state   daemonState
	alive   bool // some process is left
	outcome job.Status
}

func (t *Task) isDaemon() bool { return t.plan.Step.Token != "" }

func (t *Task) handleDaemon(e Event) {
	probes := t.plan.ReadyCommand != ""
	switch e := e.(type) {
	case Started:
		t.daemon.alive = true
		if probes && t.where.First {
			t.do(Probe{})
		} else if probes {
			t.release(job.Status{})
		}
	case Signalled:
		if e.Signal == syscall.SIGTERM && t.daemon.state == released {
			daemonStates.move(&t.daemon.state, expecting)
		}
	case Ended:
		t.daemon.alive = e.Leftovers
		switch {
		case t.abort != notAborted:
			t.release(t.abortStatus)
		case !e.Status.OK() || !probes:
			t.release(e.Status)
		case !t.daemon.alive:
			t.notReady("nothing is left running")
		}
	case Died:
		t.died(e)
	case Probed:
		if e.Err != nil {
			t.notReady(e.Err.Error())
		}
		t.release(job.Status{})
	case Dismissed:
		if t.daemon.state == starting { // the caller has gone
			daemonStates.move(&t.daemon.state, released)
		}
		if !t.isStopping() {
			t.stop(Teardown{Timeout: patiently.timeout(t.plan)})
		}
	}
}

func (t *Task) died(e Died) {
	t.daemon.alive = !e.Last
	switch {
	case e.Last && t.phase == taskEnded && t.daemon.state == starting:
		t.notReady(e.Name + " ended with " + e.Status.String())
	case t.daemon.state == released && !t.isStopping() && (e.Last || !e.Status.OK()):
		// One that exits 0 and leaves others is just how a daemon detaches.
		t.say(record.Noted, "", "the daemon "+e.Name+" on "+t.where.Node+" ended with "+e.Status.String())
	}
}

func (t *Task) notReady(why string) {
	if t.daemon.state == starting && !t.isStopping() {
		t.say(record.Noted, "", "the daemon on "+t.where.Node+" did not become ready: "+why)
		t.release(job.Status{Code: wire.ExitNotReady})
	}
}

func (t *Task) release(status job.Status) {
	if t.daemon.state != starting {
		return
	}
	daemonStates.move(&t.daemon.state, released)
	t.daemon.outcome = status
	t.do(Release{status})
	if !status.OK() && !t.isStopping() {
		t.stop(Teardown{Timeout: briefly.timeout(t.plan)})
	}
}
