package ask

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"xbatch/internal/node/lifecycle"
	"xbatch/internal/node/proctree"
	"xbatch/internal/record"
	"xbatch/internal/settings"
)

func TestOnlyOurOwnFilesAreRemoved(t *testing.T) {
	t.Chdir(t.TempDir())
	var d lifecycle.Delivery
	for _, name := range []string{"ours", "users", "changed"} {
		d.Requests = append(d.Requests, lifecycle.Request{Process: &proctree.Process{ID: proctree.ID{PID: os.Getpid()}, Dir: "."}, Recipe: &settings.Recipe{File: name}})
	}
	for name, remove := range map[string]func(*Files, []record.Event){
		"by their maker":      func(f *Files, _ []record.Event) { f.Remove() },
		"by the next attempt": func(_ *Files, events []record.Event) { RemoveLeft(events) },
	} {
		var files Files
		err := os.WriteFile("users", nil, 0o600)
		events := files.Make(d)
		err = errors.Join(err, os.Chtimes("changed", time.Time{}, time.Now().Add(time.Hour)))
		remove(&files, events)
		if left, _ := filepath.Glob("*"); err != nil || len(events) != 2 || !slices.Equal(left, []string{"changed", "users"}) {
			t.Errorf("%s: %v are left after %v: %v", name, left, events, err)
		}
		_ = os.Remove("changed")
	}
}
