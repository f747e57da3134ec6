package gate

import (
	"debug/elf"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"

	"xbatch/internal/record/news"
)

func TestPlace(t *testing.T) {
	const script = "#!/bin/bash\necho one\n  ./hog | tee log\nfor i in 1 2; do\n  a | sort -n\ndone\necho one\n"
	for _, c := range []struct {
		line    int
		command string
		killed  bool
		want    news.Place
	}{
		{3, "tee log", true, news.Place{File: "f", Line: 3, Text: "./hog | tee log", Killed: true}},
		{4, "sort -n", false, news.Place{File: "f", Line: 5, Text: "a | sort -n"}},
		{99, "echo one", true, news.Place{Text: "echo one", Killed: true}},
		{2, "./sourced", false, news.Place{Text: "./sourced"}},
		{0, "", true, news.Place{}},
	} {
		var q Question
		q.Line, q.Command = c.line, c.command
		got := q.Place("f", script, c.killed)
		if got != c.want {
			t.Errorf("%+v: got %+v", c, got)
		}
	}
}

func TestServes(t *testing.T) {
	dir, launchers := t.TempDir(), LaunchersIn([]string{"parallel", "nice", "c*"})
	for _, c := range []struct {
		name, text string
		want       bool
	}{
		{"script", "#! /bin/bash -e\n", true},
		{"through-env", "#!/usr/bin/env bash\n", true},
		{"parallel", "#!/bin/cat\n", true},
		{"other", "#!/bin/cat\n", false},
		{"bash", "#!/usr/bin/python3\n", false},
		{"sh", "\x7fELF\x02", false},
		{"lost", "#!/missing/bash\n", false},
		{"dash", "", false},
	} {
		path := filepath.Join(dir, c.name)
		if err := os.WriteFile(path, []byte(c.text), 0o700); err != nil {
			t.Fatal(err)
		}
		got := Serves(path, launchers)
		if got != c.want {
			t.Errorf("%s: got %v", c.name, got)
		}
	}
	if !Serves("/bin/sh", nil) || !Serves("/usr/bin/nice", launchers) {
		t.Error("a shell or a launcher is not served")
	}
	if Serves("/bin/cat", launchers) || Serves(dir, nil) {
		t.Error("a shell is not told from other files")
	}
}

// One build must load beside any C library, so it may name none, and no version of a symbol.
func TestTheLibraryNeedsNoOther(t *testing.T) {
	guards := t.TempDir()
	build := exec.Command("make", "-C", "../../..", "gate-"+runtime.GOARCH, "GUARDS="+guards, "NEED_GATES=yes")
	out, err := build.CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	f, err := elf.Open(filepath.Join(guards, runtime.GOARCH, Library))
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = f.Close() }()
	libraries, err := f.ImportedLibraries()
	if err != nil || len(libraries) > 0 || f.Section(".gnu.version_r") != nil {
		t.Errorf("it needs %v, or versions: %v", libraries, err)
	}
}
