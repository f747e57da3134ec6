package partial

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"xbatch/internal/node/proctree"
	"xbatch/internal/record"
)

var epoch = time.Unix(1_000_000, 0)

// opens is a process that has one file open, which may be none.
func opens(pid, parent int, stdin, stdout string) sight {
	s := sight{
		ID:     proctree.ID{PID: pid},
		parent: parent,
		inputs: strings.Fields(stdin),
		stdout: stdout,
		isOpen: func(path string) bool { return path == stdout },
	}
	if filepath.IsAbs(stdout) {
		s.opened = stdout
	}
	return s
}

func TestWhichFilesAreCut(t *testing.T) {
	victim := opens(2, 1, "", "pipe:1")
	for name, c := range map[string]struct {
		before, after []sight
		want          []string
	}{
		"its own": {
			before: []sight{opens(2, 1, "", "/out"), opens(3, 1, "", "/other")},
			want:   []string{"/out"},
		},
		"the end of its pipeline": {
			before: []sight{victim, opens(3, 1, "pipe:1", "pipe:2"), opens(4, 1, "pipe:2", "/out")},
			want:   []string{"/out"},
		},
		"not another pipeline":         {before: []sight{victim, opens(3, 1, "pipe:2", "/other")}},
		"not one that it has finished": {before: []sight{opens(2, 1, "", "/first"), opens(2, 1, "", "log")}},
		"not the commands of a loop":   {before: []sight{victim, opens(4, 3, "pipe:1", "/item")}},
		"nor its item in dash": {
			before: []sight{victim, opens(3, 1, "pipe:1", "/item")},
			after:  []sight{opens(3, 1, "pipe:1", "log")},
		},
		"not one that is made again": {
			before: []sight{opens(2, 1, "", "/out")},
			after:  []sight{opens(3, 1, "", "/out")},
		},
		"even after a pipeline": {
			before: []sight{victim, opens(3, 1, "pipe:1", "/out")},
			after:  []sight{opens(4, 1, "", "/out")},
		},
	} {
		l := newLedger()
		for _, s := range c.before {
			l.note(epoch, s)
		}
		l.cutShort(l.commands[2])
		for _, s := range c.after {
			l.note(epoch, s)
		}
		got := l.cutFiles()
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

func TestEndedCommandsAreForgotten(t *testing.T) {
	l := newLedger()
	for second := range 1000 {
		now := epoch.Add(time.Duration(second) * time.Second)
		l.prune(now, func(id proctree.ID) bool { return id.PID == 0 })
		l.note(now, opens(second, 1, "", "/out"))
	}
	if len(l.commands) > 10 || l.commands[0] == nil || l.commands[997] == nil {
		t.Errorf("%d are left", len(l.commands))
	}
}

func TestOnlyTheSameFileOfTheLastAttemptIsMoved(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, name := range []string{"cut", "replaced", "new"} {
		if err := os.WriteFile(name, nil, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	events := []record.Event{Lists{cut: []string{"cut", "missing", "replaced"}}.News()[0].Event()}
	events[0].Attempt = 2
	if err := os.Rename("new", "replaced"); err != nil {
		t.Fatal(err)
	}
	for attempt, want := range [][]string{1: {"cut", "replaced"}, 2: {"cut.partial", "replaced"}} {
		MoveAside(events, attempt)
		got, _ := filepath.Glob("*")
		if attempt > 0 && !slices.Equal(got, want) {
			t.Errorf("after attempt %d: got %v", attempt, got)
		}
	}
}
