// Package blame finds the nodes that a failure or a stall may be put down to. In doubt it finds none, since
// the rank that fails first is often the healthy one, which has given up on a peer. It does no I/O.
package blame

import (
	"slices"
	"syscall"

	"xbatch/internal/job"
	"xbatch/internal/record"
	"xbatch/internal/record/news"
	"xbatch/internal/survey"
)

// Sight is what a look at a job's nodes has found. What could not be found out is empty.
type Sight struct {
	Nodes   survey.Survey
	Drained []string
	// Failures are the events of the attempt's tasks that have failed, in order.
	Failures []record.Event
}

// Evidence is all that is known of a fault.
type Evidence struct {
	Sight
	Cause record.Cause
	// Status is that of a failure, and StandOut are the nodes that the report of a stall has named.
	Status   job.Status
	StandOut []string
	// FailedFirstBefore is the node on which the last attempt has failed first.
	FailedFirstBefore string
	// HasProgressed means that some attempt has, so that the script itself is known to work.
	HasProgressed bool
	// MovesAnyway means that the job goes back to the queue, so that to leave a node out costs it little.
	MovesAnyway bool
}

// Blame takes the strongest ground that names any node.
func (e Evidence) Blame() news.Blame {
	all := []news.Blame{
		e.Dead(),
		{Nodes: e.someOf(e.Drained), Ground: record.Drained},
		{Nodes: e.standingOut(), Ground: record.StandsOut},
		{Nodes: e.diedOfSignal(), Ground: record.DiedOfSignal},
		{Nodes: e.failedFirstTwice(), Ground: record.FailedFirstTwice},
		{Nodes: e.onlyNode(), Ground: record.OnlyNode},
	}
	for _, b := range all {
		if len(b.Nodes) > 0 {
			return b
		}
	}
	return news.Blame{}
}

// Dead blames the nodes that are silent or that Slurm has taken away, if there are any.
func (s Sight) Dead() news.Blame {
	silent, lost := s.Nodes.With(survey.NoAnswer), s.Nodes.With(survey.Lost)
	switch {
	case len(silent) > 0:
		return news.Blame{Nodes: slices.Concat(silent, lost), Ground: record.NoAnswer}
	case len(lost) > 0:
		return news.Blame{Nodes: lost, Ground: record.Down}
	}
	return news.Blame{}
}

// someOf is empty if names are all of several nodes, as before a maintenance.
func (s Sight) someOf(names []string) []string {
	if len(s.Nodes) > 1 && len(names) >= len(s.Nodes) {
		return nil
	}
	return names
}

// standingOut goes by stopped ranks alone after a failure. The others were at work, and so differ by chance.
func (e Evidence) standingOut() (names []string) {
	if len(e.Nodes) == 1 {
		return nil
	}
	isStoppedRank := func(g survey.Group) bool { return g.Ranked && g.State == survey.Stopped }
	for _, node := range e.Nodes {
		if slices.Contains(e.StandOut, node.Name) || slices.ContainsFunc(node.Groups, isStoppedRank) {
			names = append(names, node.Name)
		}
	}
	return e.someOf(names)
}

// crashes leaves out ABRT and PIPE, of which a healthy rank dies when it gives up on a peer.
var crashes = job.SetOf(syscall.SIGSEGV, syscall.SIGBUS, syscall.SIGILL, syscall.SIGFPE, syscall.SIGKILL)

// diedOfSignal is empty if tasks have crashed on several nodes, or may have, which is the program's doing.
func (s Sight) diedOfSignal() (names []string) {
	allHave, hasMore := true, false
	for _, e := range s.Failures {
		switch {
		case e.Task == nil || e.Kind == record.MoreFailed:
			hasMore = true
		case !crashes.Has(e.Failure().Signal):
			allHave = false
		case !slices.Contains(names, e.Task.Node):
			names = append(names, e.Task.Node)
		}
	}
	if len(names) > 1 || allHave && hasMore {
		return nil
	}
	return names
}

// FailedFirst is the node of the first task to fail. Rank 0 has work of its own, and so proves nothing.
func FailedFirst(task *record.Task) string {
	if task == nil || task.Rank == 0 {
		return ""
	}
	return task.Node
}

// FailedFirst is the same for the attempt.
func (s Sight) FailedFirst() string {
	if len(s.Failures) == 0 {
		return ""
	}
	return FailedFirst(s.Failures[0].Task)
}

// failedFirstTwice needs more, since one of the nodes on which a typo fails must be the first.
func (e Evidence) failedFirstTwice() []string {
	first := e.FailedFirst()
	if first == "" || first != e.FailedFirstBefore || e.isTypo() {
		return nil
	}
	hasFailed := func(node survey.Node) bool {
		isThere := func(f record.Event) bool { return f.Task != nil && f.Task.Node == node.Name }
		return slices.ContainsFunc(e.Failures, isThere)
	}
	worksOn := func(node survey.Node) bool {
		return !hasFailed(node) && slices.ContainsFunc(node.Groups, func(g survey.Group) bool { return g.Ranked })
	}
	if !e.HasProgressed && !slices.ContainsFunc(e.Nodes, worksOn) {
		return nil
	}
	return []string{first}
}

// onlyNode spares a job that may never have worked the queue, unless it goes there anyway.
func (e Evidence) onlyNode() []string {
	isLikely := e.Cause == record.Stall || e.HasProgressed || e.MovesAnyway
	if len(e.Nodes) != 1 || e.isTypo() || !isLikely {
		return nil
	}
	return []string{e.Nodes[0].Name}
}

// isTypo knows the statuses of a shell that cannot parse a line, or find or run a command. Slurm's for a
// missing program is the first too.
func (e Evidence) isTypo() bool {
	return !e.HasProgressed && slices.Contains([]int{2, 126, 127}, e.Status.Code)
}
