package ask

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"xbatch/internal/node/lifecycle/save"
	"xbatch/internal/node/proctree"
	"xbatch/internal/record"
	"xbatch/internal/record/news"
	"xbatch/internal/settings"
)

func TestOnlyOurOwnFilesAreRemoved(t *testing.T) {
	t.Chdir(t.TempDir())
	var requests []save.Request
	for _, name := range []string{"nowhere/ours", "ours", "users", "changed"} {
		self := &proctree.Process{ID: proctree.ID{PID: os.Getpid()}, Dir: "."}
		request := news.Request{Recipe: &settings.Recipe{File: name}}
		requests = append(requests, save.Request{Process: self, Request: request})
	}
	for name, remove := range map[string]func(*stopFiles, []record.Event){
		"by their maker":      func(f *stopFiles, _ []record.Event) { f.remove() },
		"by the next attempt": func(_ *stopFiles, events []record.Event) { RemoveLeft(events) },
	} {
		var made stopFiles
		var events []record.Event
		err := os.WriteFile("users", nil, 0o600)
		failed := made.make(requests, func(n news.News) { events = append(events, n.Event()) })
		err = errors.Join(err, os.Chtimes("changed", time.Time{}, time.Now().Add(time.Hour)))
		if err != nil || !slices.Equal(failed, requests[:1]) || !slices.Equal(Left(events), []string{"ours"}) {
			t.Fatalf("%s: %v have failed, after %v: %v", name, failed, events, err)
		}
		remove(&made, events)
		left, _ := filepath.Glob("*")
		if !slices.Equal(left, []string{"changed", "users"}) {
			t.Errorf("%s: %v are left after %v", name, left, events)
		}
		_ = os.Remove("changed")
	}
}
