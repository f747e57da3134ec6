package lifecycle

import (
	"syscall"

	"xbatch/internal/job"
	"xbatch/internal/node/lifecycle/action"
	"xbatch/internal/node/lifecycle/event"
	"xbatch/internal/node/lifecycle/sweep"
	"xbatch/internal/node/wire"
	"xbatch/internal/record/news"
)

// daemonState is how far the task of a daemon step is with its caller.
type daemonState uint8

const (
	starting daemonState = iota // until its command has returned, or ready-command succeeds
	released                    // the caller has its status
	// expecting follows a TERM, after which deaths are no news.
	expecting
)

// daemon is the state of a task that holds its step open for the launcher's children.
type daemon struct {
	state   daemonState
	alive   bool // some process is left
	outcome job.Status
}

func (t *Task) isDaemon() bool { return t.plan.Step.Token != "" }

func (t *Task) handleDaemon(e event.Event) {
	probes := t.plan.ReadyCommand != ""
	switch e := e.(type) {
	case event.Started:
		t.daemon.alive = true
		if probes && t.where.First {
			t.do(action.Probe{})
		} else if probes {
			t.release(job.Status{})
		}
	case event.Signalled:
		if e.Signal == syscall.SIGTERM && t.daemon.state == released {
			t.daemon.state = expecting
		}
	case event.Ended:
		t.daemon.alive = e.Leftovers
		switch {
		case t.abort != notAborted:
			t.release(t.abortStatus)
		case !e.Status.OK() || !probes:
			t.release(e.Status)
		case !t.daemon.alive:
			t.notReady(news.DaemonNotReady{})
		}
	case event.Died:
		t.died(e)
	case event.Probed:
		if e.Err != nil {
			t.notReady(news.DaemonNotReady{Err: e.Err})
		}
		t.release(job.Status{})
	case event.Dismissed:
		if t.daemon.state == starting { // the caller has gone
			t.daemon.state = released
		}
		if !t.isStopping() {
			t.stop(action.Teardown{Timeout: sweep.Full.Timeout(t.plan)})
		}
	}
}

func (t *Task) died(e event.Died) {
	t.daemon.alive = !e.Last
	switch {
	case e.Last && t.phase == taskEnded && t.daemon.state == starting:
		t.notReady(news.DaemonNotReady{Name: e.Name, Status: e.Status})
	case t.daemon.state == released && !t.isStopping() && (e.Last || !e.Status.OK()):
		// One that exits 0 and leaves others is just how a daemon detaches.
		t.say(news.DaemonEnded{Name: e.Name, Node: t.node, Status: e.Status})
	}
}

func (t *Task) notReady(why news.DaemonNotReady) {
	if t.daemon.state == starting && !t.isStopping() {
		why.Node = t.node
		t.say(why)
		t.release(job.Status{Code: wire.ExitNotReady})
	}
}

func (t *Task) release(status job.Status) {
	if t.daemon.state != starting {
		return
	}
	t.daemon.state = released
	t.daemon.outcome = status
	t.do(action.Release{Status: status})
	if !status.OK() && !t.isStopping() {
		t.stop(action.Teardown{Timeout: sweep.Short.Timeout(t.plan)})
	}
}
