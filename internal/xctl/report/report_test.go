package report

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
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

func TestAJobThatFailsEverywhereBlamesNoNode(t *testing.T) {
	tally := Tally{attempts: map[attemptKey]*attempt{}}
	for job, nodes := range map[string][]string{"1": {"bad"}, "2": {"bad"}, "3": {"n1", "n2"}, "4": {"n1", "n2"}} {
		for i, node := range nodes {
			tally.add(record.Event{
				Job:        job,
				Attempt:    i + 1,
				Time:       time.Now(),
				Kind:       record.Failed,
				Cause:      record.Failure,
				Suspects:   []string{node},
				Allocation: new(record.Allocation),
			})
		}
	}
	r := tally.Report(time.Time{}, ByNode)
	want := []Node{{"bad", 2, 1}}
	if !slices.Equal(r.Nodes, want) || len(r.Rows) != 3 {
		t.Errorf("got %v and %v", r.Nodes, r.Rows)
	}
}
