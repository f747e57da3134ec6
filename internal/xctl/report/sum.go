package report

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"xbatch/internal/record"
)

// sum is a report in the making.
type sum struct {
	Report
	since moment
	rows  map[string]*Row
}

// Report adds up what has happened from since on.
func (t *Tally) Report(since time.Time, by By) Report {
	s := sum{since: momentOf(since), rows: map[string]*Row{}}
	s.Since, s.By, s.Files, s.Skipped, s.Total.Name = since, by, t.files, t.skippedFiles, "all"
	s.Rows, s.Finished, s.Restarts, s.Faults = []Row{}, []Job{}, []Restart{}, []Fault{} // JSON would have null
	against := charges{}
	for h := range t.histories() {
		s.addRecovery(h)
		s.addStop(h)
		s.addObserved(h)
		for _, a := range slices.Backward(h) {
			s.addRetry(a)
			s.addFault(a)
		}
		against.add(h, s.since)
	}
	for _, row := range s.rows {
		s.Rows = append(s.Rows, *row)
	}
	slices.SortFunc(s.Rows, func(a, b Row) int {
		return cmp.Or(cmp.Compare(b.WentOn.CPU, a.WentOn.CPU), b.Stopped-a.Stopped, strings.Compare(a.Name, b.Name))
	})
	latestFirst(s.Finished)
	latestFirst(s.Restarts)
	latestFirst(s.Faults)
	s.Nodes = against.nodes()
	return s.Report
}

func (j Job) when() time.Time { return j.Time }

func latestFirst[T interface{ when() time.Time }](list []T) {
	slices.SortStableFunc(list, func(a, b T) int { return b.when().Compare(a.when()) })
}

func (s *sum) addRecovery(h history) {
	retried := h.lastRetried()
	if retried != nil && h.hasFinished() && h.last().ended >= s.since {
		s.count(retried, retried.retry().cause, Row{Recovered: 1})
	}
}

// addStop passes over an attempt that was restarted in place, since its job has kept its nodes.
func (s *sum) addStop(h history) {
	for _, a := range h {
		if a.stop.at >= s.since && !a.observed && a.restart.at == 0 {
			s.count(a, a.stop.cause, Row{Stopped: 1})
			return
		}
	}
}

func (s *sum) addObserved(h history) {
	observed := slices.DeleteFunc(slices.Clone(h), func(a *attempt) bool { return a.stop.at < s.since || !a.observed })
	if len(observed) == 0 {
		return
	}
	first, row := observed[0], Row{WouldStop: 1}
	for _, a := range observed {
		hours, isKnown := a.wentOn()
		row.WentOn.add(hours)
		if !isKnown {
			row.Unknown++
		}
	}
	if h.hasFinished() {
		row.Finished, row.FinishedWentOn = 1, row.WentOn
		s.Finished = append(s.Finished, first.describe(first.stop))
	}
	s.count(first, first.stop.cause, row)
}

func (s *sum) addRetry(a *attempt) {
	retry := a.retry()
	switch {
	case retry.at < s.since:
	case a.restart.at == 0:
		s.count(a, retry.cause, Row{Requeues: 1})
	default:
		s.count(a, retry.cause, Row{Restarts: 1})
		s.Restarts = append(s.Restarts, Restart{a.describe(retry), a.number, a.firstSuspect()})
	}
}

func (s *sum) addFault(a *attempt) {
	if a.fault >= s.since {
		s.Faults = append(s.Faults, Fault{a.describe(happening{at: a.fault}), a.faultNode})
	}
}

// count adds to the total, and to the row in which that attempt belongs for that cause.
func (s *sum) count(a *attempt, cause record.Cause, more Row) {
	name := cmp.Or(a.rowName(s.By, cause), "unknown")
	if s.rows[name] == nil {
		s.rows[name] = &Row{Name: name}
	}
	s.rows[name].add(more)
	s.Total.add(more)
}

func (a *attempt) rowName(by By, cause record.Cause) string {
	switch by {
	case ByUser:
		return a.user
	case ByAccount:
		return a.account
	case ByPartition:
		return a.partition
	case ByNode:
		return cmp.Or(a.firstSuspect(), a.node)
	default:
		return string(cause)
	}
}

func (a *attempt) firstSuspect() string {
	if len(a.suspects) == 0 {
		return ""
	}
	return a.suspects[0].node
}

func (a *attempt) describe(h happening) Job { return Job{a.job, a.user, h.cause, h.at.time()} }
