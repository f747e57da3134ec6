package report

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"xbatch/internal/record"
)

func TestOnlyTheOwnerOfAFileSaysWhoseItIs(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("only root can give a file away")
	}
	box := t.TempDir()
	path := filepath.Join(box, "7.x.jsonl")
	line := `{"v":1,"time":"2026-11-01T10:00:00Z","job":"7","attempt":1,"kind":"oom","cause":"oom","user":"victim"}`
	err := errors.Join(
		os.Chmod(box, 0o733),
		os.WriteFile(path, []byte("syslog: "+line), 0o600),
		os.Chown(path, 54321, 0),
	)
	if err != nil {
		t.Fatal(err)
	}
	for _, source := range []Source{{path, true}, {path, false}} {
		user := ""
		new(Reader).Read(source, func(e record.Event) { user = e.User })
		if user != "54321" {
			t.Errorf("%v: got %q", source, user)
		}
	}
}

// tallyOf reads jobs such as "al 2: n1 signal; n2 end", of a user and a number of nodes. Each attempt has a first
// node and its events. A ground blames that node.
func tallyOf(jobs ...string) *Tally {
	tally, now := &Tally{attempts: map[attemptKey]*attempt{}}, time.Now()
	for id, text := range jobs {
		head, attempts, _ := strings.Cut(text, ": ")
		user, size, _ := strings.Cut(head, " ")
		nodes, _ := strconv.Atoi(size)
		for i, attempt := range strings.Split(attempts, "; ") {
			words := strings.Fields(attempt)
			for _, word := range words[1:] {
				e := eventOf(word, words[0])
				now = now.Add(time.Second)
				e.Job, e.Attempt, e.Time = strconv.Itoa(id), i+1, now
				e.Allocation = &record.Allocation{User: user, Node: words[0], Nodes: nodes}
				tally.add(e)
			}
		}
	}
	return tally
}

func eventOf(word, node string) record.Event {
	e, isKnown := map[string]record.Event{
		"start":     {Kind: record.Started},
		"end":       {Kind: record.Ended},
		"end-1":     {Kind: record.Ended, Status: 1},
		"cancelled": {Kind: record.Ended, Cause: record.Cancel},
		"oom":       {Kind: record.OutOfMemory, Cause: record.Memory},
		"task":      {Kind: record.TaskFailed, Cause: record.Failure, Task: &record.Task{Node: node}},
		"failure":   {Kind: record.Failed, Cause: record.Failure, Suspects: []string{node}},
		"stall":     {Kind: record.Stalled, Cause: record.Stall, Suspects: []string{node}},
		"warning":   {Kind: record.Stalled, Suspects: []string{node}},
		"health":    {Kind: record.Unhealthy, Suspects: []string{node}},
		"all-fail":  {Kind: record.Unhealthy, Suspects: []string{node, "n9"}},
		"requeue":   {Kind: record.Requeued, Cause: record.Failure},
		"restart":   {Kind: record.Restarted, Cause: record.Failure},
		"give-up":   {Kind: record.GaveUp, Cause: record.Failure},
	}[word]
	if !isKnown {
		return record.Event{Kind: record.Blamed, Ground: record.Ground(word), Suspects: []string{node}}
	}
	return e
}

func TestANodeIsNamedOnlyOnEvidence(t *testing.T) {
	for _, c := range []struct {
		name, job     string
		ofOne, ofBoth bool
	}{
		{"a task has failed there", "2: n1 task failure end-1", false, false},
		{"a job of one node has stalled", "1: n1 stall end-1", false, false},
		{"its ranks stand out", "2: n1 stall end-1", false, true},
		{"they have stood out, and the job has gone on", "2: n1 warning end", false, false},
		{"all of the job's nodes fail a check", "2: n1 all-fail end", false, false},
		{"a task has crashed", "2: n1 signal requeue; n2 start", false, true},
		{"the job crashes everywhere", "2: n1 signal requeue; n2 signal give-up", false, false},
		{"the job has yet to do better", "1: n1 only-node requeue; n2 start", false, false},
		{"it has done better on that node", "1: n1 only-node restart; n1 end", false, false},
		{"it has done better elsewhere", "1: n1 only-node requeue; n2 end", false, true},
		{"it has failed a check that another passes", "1: n1 health requeue; n2 start", true, true},
		{"no other has been checked yet", "1: n1 health requeue", false, false},
		{"the check fails everywhere", "1: n1 health requeue; n2 health requeue; n3 start", false, false},
		{"it was dead, in a job with other faults", "2: n1 down restart; n2 signal restart; n3 signal", true, true},
	} {
		for other, want := range map[string]bool{"al ": c.ofOne, "bo ": c.ofBoth} {
			var names []string
			for _, node := range tallyOf("al "+c.job, other+c.job).Report(time.Time{}, ByNode).Nodes {
				names = append(names, node.Name)
			}
			if slices.Equal(names, []string{"n1"}) != want || !want && names != nil {
				t.Errorf("%s, for al and %s: got %v", c.name, other, names)
			}
		}
	}
}

func TestAJobCountsForWhatWasSeen(t *testing.T) {
	for job, want := range map[string]Row{
		"n1 failure requeue end-1; n2 start end":                 {Recovered: 1, Stopped: 1, Requeues: 1},
		"n1 failure restart; n1 stall restart; n1 end":           {Recovered: 1, Restarts: 2},
		"n1 failure requeue end-1; n2 failure give-up end-1":     {Stopped: 1, Requeues: 1},
		"n1 oom requeue end-1; n2 stall requeue end-1; n3 start": {Stopped: 1, Requeues: 2},
		"n1 requeue; n2 start cancelled":                         {Requeues: 1},
		"n1 requeue end":                                         {Requeues: 1},
		"n1 requeue give-up end":                                 {},
		"n1 requeue give-up requeue requeue":                     {Requeues: 1},
		"n1 start; n2 start end":                                 {}, // Slurm has requeued it
	} {
		r := tallyOf("al 1: "+job).Report(time.Time{}, ByCause)
		sum := Row{Name: "all"}
		for _, row := range r.Rows {
			sum.add(row)
		}
		want.Name = "all"
		if r.Total != want || sum != want {
			t.Errorf("%s: got %+v, and in the rows %+v", job, r.Total, sum)
		}
	}
}
