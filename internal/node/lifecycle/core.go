package lifecycle

import (
	"syscall"
	"time"

	"xbatch/internal/job"
	"xbatch/internal/node/lifecycle/action"
	"xbatch/internal/node/lifecycle/event"
	"xbatch/internal/node/lifecycle/sweep"
	"xbatch/internal/node/wire"
	"xbatch/internal/plan"
	"xbatch/internal/record/news"
)

// core is what the parts of one machine share.
type core struct {
	plan plan.Plan
	now  time.Time
	out  action.List
	// node is set for a task, whose lines say where it runs.
	node string
}

func (c *core) do(actions ...action.Action) { c.out.Do(actions...) }

func (c *core) say(n news.News) { c.out.Say(n) }

// sayOnce has only one of the tasks on a node speak of a topic.
func (c *core) sayOnce(topic string, n news.News) { c.do(action.Say{News: n, Topic: topic}) }

func (c *core) setTimer(timer action.Timer, after time.Duration) {
	c.do(action.SetTimer{Timer: timer, After: after})
}

// signalOf is the signal that has ended a process, or its shell's last command.
func signalOf(status job.Status) syscall.Signal { return syscall.Signal(status.Number() - 128) }

// interrupts reports whether a signal is one with which people end things.
func interrupts(sig syscall.Signal) bool {
	return is(sig, syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP, syscall.SIGKILL)
}

// isHarmless reports whether a signal ends no program, even one that does not expect it.
func isHarmless(sig syscall.Signal) bool {
	return is(sig, syscall.SIGCONT, syscall.SIGTSTP, syscall.SIGWINCH)
}

// signalAhead returns the signal that has ended the guard's child, if it may be on its way to the
// guard too. Where Slurm signals every process, the child can be first.
func (c *core) signalAhead(status job.Status) syscall.Signal {
	if c.plan.Site.SignalsAll && is(signalOf(status), syscall.SIGTERM, wire.Abort, wire.Quit) {
		return signalOf(status)
	}
	return 0
}

// slurmsTeardown follows Slurm's final TERM.
func (c *core) slurmsTeardown(reach action.Reach) action.Teardown {
	return action.Teardown{Timeout: sweep.Full.Timeout(c.plan), Reach: reach, BySlurm: true}
}

func (c *core) reportStragglers(e event.Overdue) {
	c.sayOnce("overdue", news.Stragglers{Names: e.Stragglers, Node: c.node})
}

// reportCleared says what did not go quietly.
func (c *core) reportCleared(e event.Cleared) {
	switch {
	case len(e.Survivors) > 0: // each is a reason for the node to drain
		c.say(news.Survivors{Names: e.Survivors, Node: c.node})
	case len(e.Killed) > 0:
		c.sayOnce("killed", news.KilledLate{Names: e.Killed, Node: c.node})
	}
}

func (c *core) preempted(info job.Info) news.Preempted {
	if info.End.IsZero() {
		return news.Preempted{Node: c.node}
	}
	return news.Preempted{Node: c.node, Left: new(info.End.Sub(c.now))}
}
