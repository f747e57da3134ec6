package progress

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"xbatch/internal/bounded"
	"xbatch/internal/shell"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// enterDirWith changes to a new directory that holds those files, and returns its path.
func enterDirWith(t *testing.T, files ...string) string {
	t.Helper()
	dir := t.TempDir()
	t.Chdir(dir)
	for _, path := range files {
		must(t, os.MkdirAll(filepath.Dir(path), 0o700))
		must(t, os.WriteFile(path, nil, 0o600))
	}
	return dir
}

// grow changes a file's size, and leaves its time.
func grow(t *testing.T, path string) {
	t.Helper()
	info, err := os.Stat(path)
	must(t, err)
	must(t, os.Truncate(path, info.Size()+1))
	must(t, os.Chtimes(path, time.Time{}, info.ModTime()))
}

func TestWhichFilesTheDigestCovers(t *testing.T) {
	files := []string{"a.chk", "b.chk", "*.chk", "a.log", "run1/state", "run1/deep/state", "run2/state"}
	dir := enterDirWith(t, files...)
	for patterns, want := range map[string][]string{
		"a.chk":            {"a.chk"},
		"*.chk":            {"a.chk", "b.chk", "*.chk"},
		"a.???":            {"a.chk", "a.log"},
		"[!a].chk":         {"b.chk", "*.chk"},
		`\*.chk`:           {"*.chk"},
		`\a.chk`:           {"a.chk"},
		"run*/state":       {"run1/state", "run2/state"},
		"run1":             {"run1/state", "run1/deep/state"},
		"run1/":            {"run1/state", "run1/deep/state"},
		"run[!2]":          {"run1/state", "run1/deep/state"},
		"missing,b.*,run2": {"b.chk", "run2/state"},
		dir + "/a.chk":     {"a.chk"},
		dir + "/*/*/state": {"run1/deep/state"},
	} {
		var covered []string
		for _, path := range files {
			before := digestOf(strings.Split(patterns, ","))
			grow(t, path)
			if digestOf(strings.Split(patterns, ",")) != before {
				covered = append(covered, path)
			}
		}
		if !slices.Equal(covered, want) {
			t.Errorf("%s covers %q, want %q", patterns, covered, want)
		}
	}
}

func TestTheDigestChangesWithATime(t *testing.T) {
	enterDirWith(t, "state")
	before := digestOf(shell.Patterns{"state"})
	must(t, os.Chtimes("state", time.Time{}, time.Now().Add(time.Hour)))
	if digestOf(shell.Patterns{"state"}) == before {
		t.Error("it is the same")
	}
}

func TestTheDigestOfNothing(t *testing.T) {
	enterDirWith(t, "state")
	for _, patterns := range []shell.Patterns{nil, {"missing"}, {"*.chk"}, {"missing/*"}, {"state/*"}} {
		if digestOf(patterns) != NoFiles {
			t.Errorf("%q has matched", patterns)
		}
	}
}

func TestTheDigestDoesNotWaitForAFIFO(t *testing.T) {
	enterDirWith(t)
	must(t, syscall.Mkfifo("fifo", 0o600))
	for pattern, matches := range map[string]bool{"fifo": true, "*": true, "fifo/*": false} {
		digest, _ := bounded.Call(time.Minute, func() uint64 { return digestOf(shell.Patterns{pattern}) })
		if digest == 0 {
			t.Fatalf("%s hangs", pattern)
		}
		if (digest != NoFiles) != matches {
			t.Errorf("%s: got %d", pattern, digest)
		}
	}
}

// A file that was not read may have changed, and a job is stopped only on proof.
func TestTheDigestOfTooManyFilesAlwaysChanges(t *testing.T) {
	const limit = 20000
	enterDirWith(t, "0")
	for n := 1; n < limit; n++ {
		must(t, os.Link("0", strconv.Itoa(n))) // quicker than a new file
	}
	all := shell.Patterns{"*"}
	first, second := digestOf(all), digestOf(all)
	if first != second {
		t.Error("it changes at the limit")
	}
	must(t, os.WriteFile("one more", nil, 0o600))
	first, second = digestOf(all), digestOf(all)
	if first == second {
		t.Error("it stays the same beyond the limit")
	}
}
