package report

import (
	"cmp"
	"slices"
	"time"

	"xbatch/internal/record"
)

// moment is in milliseconds since 1970, and 0 for what has not happened. A report may hold millions.
type moment int64

func momentOf(t time.Time) moment { return moment(max(t.UnixMilli(), 1)) }

func (m moment) time() time.Time { return time.UnixMilli(int64(m)).Truncate(time.Second) }

// attempt is all that a report needs of one.
type attempt struct {
	attemptKey
	account, partition, node string
	nodes, cpus, gpus        int
	// stop is its first. With observed the job went on.
	stop     happening
	observed bool
	// restart and requeue are the guard's own. Slurm has refused a requeue that is followed by gaveUp.
	restart, requeue happening
	gaveUp, ended    moment
	// succeeded means that the script has ended by itself, with 0.
	succeeded bool
	suspects  []suspect
	// fault is the first failure of one of its guards, on faultNode.
	fault     moment
	faultNode string
}

type happening struct {
	at    moment
	cause record.Cause
}

func isCounted(e record.Event) bool {
	kinds := []record.Kind{
		record.Started, record.Ended, record.Requeued, record.GaveUp,
		record.GuardFailed, record.Blamed, record.Unhealthy,
	}
	return e.Matters() || slices.Contains(kinds, e.Kind)
}

// add takes the attempt's events in any order.
func (a *attempt) add(e record.Event) {
	if e.Nodes > 0 && (a.nodes == 0 || e.Task == nil) { // a task sees only its own component
		a.account, a.partition, a.node = short(e.Account), short(e.Partition), short(e.Node)
		a.nodes, a.cpus, a.gpus = e.Nodes, e.CPUs, e.GPUs
	}
	for _, s := range suspectsIn(e) {
		a.addSuspect(s)
	}
	at := momentOf(e.Time)
	now := func(cause record.Cause) happening { return happening{at, record.Cause(short(string(cause)))} }
	cause := cmp.Or(e.Stop(), e.Would)
	if cause != "" && (a.stop.at == 0 || at < a.stop.at) {
		a.stop, a.observed = now(cause), e.Would != ""
	}
	switch {
	case e.Kind == record.Restarted:
		a.restart = now(e.Cause)
	case e.Kind == record.Requeued && at > a.requeue.at:
		a.requeue = now(e.Cause)
	case e.Kind == record.GaveUp:
		a.gaveUp = max(a.gaveUp, at)
	case e.Kind == record.Ended:
		a.ended, a.succeeded = at, e.Cause == "" && e.Status == 0
	case e.Kind == record.GuardFailed && (a.fault == 0 || at < a.fault):
		a.fault, a.faultNode = at, short(cmp.Or(e.Task, &record.Task{Node: e.Node}).Node)
	}
}

// retry is the restart or requeue that has followed the attempt, if any has.
func (a *attempt) retry() happening {
	if a.restart.at == 0 && a.requeue.at > a.gaveUp {
		return a.requeue
	}
	return a.restart
}

// wentOn is what an observed attempt has used after the moment at which it would have been stopped.
func (a *attempt) wentOn() (hours Hours, isKnown bool) {
	const year = 365 * 24 * time.Hour // more is no job's
	length := time.Duration(max(a.ended-a.stop.at, 0)) * time.Millisecond
	if a.ended == 0 || length > year {
		return Hours{}, false
	}
	h := length.Hours()
	return Hours{h * float64(a.nodes), h * float64(a.cpus), h * float64(a.gpus)}, true
}

// history is the known attempts of one job, in order.
type history []*attempt

func (h history) last() *attempt { return h[len(h)-1] }

func (h history) hasFinished() bool { return h.last().succeeded && h.last().retry().at == 0 }

// lastRetried is the last attempt that the guard has had another follow, or nil.
func (h history) lastRetried() *attempt {
	for _, a := range slices.Backward(h) {
		if a.retry().at != 0 {
			return a
		}
	}
	return nil
}
