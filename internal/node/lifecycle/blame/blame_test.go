package blame

import (
	"reflect"
	"strings"
	"syscall"
	"testing"

	"xbatch/internal/job"
	"xbatch/internal/record"
	"xbatch/internal/record/news"
	"xbatch/internal/survey"
)

func failure(rank int, sig syscall.Signal) record.Event {
	task := &record.Task{Node: []string{"n1", "n2"}[rank], Rank: rank}
	return record.Event{Kind: record.TaskFailed, Status: 1, Signal: int(sig), Task: task}
}

func withRank(name string, state survey.State) survey.Node {
	return survey.Node{Name: name, Groups: []survey.Group{{Kind: survey.Kind{Ranked: true, State: state}}}}
}

func TestBlame(t *testing.T) {
	var (
		n1, n2 = survey.Node{Name: "n1"}, survey.Node{Name: "n2"}
		both   = survey.Survey{n1, n2}
		waits  = survey.Survey{withRank("n1", survey.Sleeping), n2}
		alone  = Sight{Nodes: survey.Survey{n1}}
		more   = record.Event{Kind: record.MoreFailed}
	)
	seen := func(nodes survey.Survey, failures ...record.Event) Sight {
		return Sight{Nodes: nodes, Failures: failures}
	}
	on := func(nodes string, ground record.Ground) news.Blame {
		return news.Blame{Nodes: strings.Fields(nodes), Ground: ground}
	}
	for name, c := range map[string]struct {
		evidence Evidence
		want     news.Blame
	}{
		"a rank gives up":        {evidence: Evidence{Sight: seen(both, failure(1, 0))}},
		"or aborts":              {evidence: Evidence{Sight: seen(both, failure(1, syscall.SIGABRT))}},
		"all crash":              {evidence: Evidence{Sight: seen(both, failure(1, 11), failure(0, 11))}},
		"or may have":            {evidence: Evidence{Sight: seen(both, failure(1, 11), more)}},
		"a launcher fails":       {evidence: Evidence{Sight: seen(both), Status: job.Status{Code: 139}}},
		"the look has failed":    {evidence: Evidence{MovesAnyway: true}},
		"all nodes are draining": {evidence: Evidence{Sight: Sight{Nodes: both, Drained: []string{"n1", "n2"}}}},
		"a rank reads a disk": {
			evidence: Evidence{Sight: seen(survey.Survey{n1, withRank("n2", survey.Blocked)}, failure(0, 0))},
		},
		"one crashes, and its peer gives up first": {
			Evidence{Sight: seen(both, failure(0, 0), failure(1, 11))}, on("n2", record.DiedOfSignal),
		},
		"its peer is silent": {
			Evidence{Sight: seen(survey.Survey{n1, {Name: "n2", Fault: survey.NoAnswer}}, failure(0, 11))},
			on("n2", record.NoAnswer),
		},
		"or down": {Evidence{Sight: seen(survey.Survey{n1, {Name: "n2", Fault: survey.Lost}})}, on("n2", record.Down)},
		"or drained": {
			Evidence{Sight: Sight{Nodes: both, Drained: []string{"n2"}}}, on("n2", record.Drained),
		},
		"or stopped": {
			Evidence{Sight: seen(survey.Survey{n1, withRank("n2", survey.Stopped)})}, on("n2", record.StandsOut),
		},
		"the same node is first again": {
			Evidence{Sight: seen(waits, failure(1, 0)), FailedFirstBefore: "n2"}, on("n2", record.FailedFirstTwice),
		},
		"in a mistake that all make": {
			evidence: Evidence{Sight: seen(both, failure(1, 0), failure(0, 0)), FailedFirstBefore: "n2"},
		},
		"in a script that has worked": {
			Evidence{Sight: seen(both, failure(1, 0), failure(0, 0)), FailedFirstBefore: "n2", HasProgressed: true},
			on("n2", record.FailedFirstTwice),
		},
		"rank 0 is first again": {
			evidence: Evidence{Sight: seen(both, failure(0, 0)), FailedFirstBefore: "n1", HasProgressed: true},
		},
		"the only node, before a requeue": {Evidence{Sight: alone, MovesAnyway: true}, on("n1", record.OnlyNode)},
		"for a missing command": {
			evidence: Evidence{Sight: alone, MovesAnyway: true, Status: job.Status{Code: 127}},
		},
		"for a script that has never worked": {evidence: Evidence{Sight: alone}},
		"for a stall":                        {Evidence{Sight: alone, Cause: record.Stall}, on("n1", record.OnlyNode)},
	} {
		if got := c.evidence.Blame(); !reflect.DeepEqual(got, c.want) {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}
