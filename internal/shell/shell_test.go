package shell

import (
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"

	"xbatch/internal/dev/mutate"
)

func FuzzQuote(f *testing.F) {
	seeds := mutate.Seeds(
		"", "plain", "it's", "$(reboot) `id` $HOME", "a\n#SBATCH -x\r\n#PBS",
		"\xff\x81\x01\x7f", "~", "*", `\`, "-n", "a=b", "!!", "{a,b}",
	)
	for _, seed := range seeds {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if strings.Contains(text, "\x00") || len(text) > 10000 {
			return
		}
		quoted := Quote(text)
		if strings.Contains(quoted, "\n#") || strings.Contains(quoted, "\r\n") {
			t.Fatalf("sbatch would misread %q", quoted)
		}
		for _, shell := range []string{"bash", "sh"} {
			out, err := exec.Command(shell, "-c", "printf %s. "+quoted).Output()
			if err != nil || string(out) != text+"." {
				t.Fatalf("%s reads %q as %q, %v", shell, quoted, out, err)
			}
		}
	})
}

func TestPatterns(t *testing.T) {
	for _, c := range []struct {
		pattern, text string
		want          bool
	}{
		{"sshfs *", "sshfs host:/data /mnt", true}, {"scav*", "scavenge", true}, {"scav", "scavenge", false},
		{"gpu[!0-4]", "gpu5", true}, {"gpu[!0-4]", "gpu4", false}, {`a\,b`, "a,b", true}, {"R", "r", false},
	} {
		got := (Patterns{c.pattern}).Match(c.text)
		if got != c.want {
			t.Errorf("%q on %q: got %v", c.pattern, c.text, got)
		}
	}
	if (Patterns{"ok", "a[b"}).Check() == nil {
		t.Error("an open bracket passes")
	}
}

func TestLanguage(t *testing.T) {
	for line, want := range map[string][]string{
		"#!/bin/bash": {"bash"}, "#! /bin/sh -eu ": {"sh", "-eu"}, "#!/usr/bin/env bash": {"bash"},
		"#!/usr/bin/env -S A=1 bash -l": {"bash", "-l"}, "#!": {""}, "date": {""},
	} {
		name, options := Language([]byte(line + "\nrest"))
		if !slices.Equal(append([]string{name}, options...), want) {
			t.Errorf("%s: got %q %q", line, name, options)
		}
	}
}

func TestTraps(t *testing.T) {
	for script, want := range map[string]bool{
		"trap save USR1": true, "trap 'a; b' TERM SIGUSR1": true, "trap save 10": true, "x && trap save usr1; y": true,
		"trap '\n  save\n' USR1": true, "trap 'kill -USR1 $pid' EXIT": false, "# trap save USR1": false,
		"#SBATCH --signal=USR1\ntrap clean EXIT\nkill -USR1 1": false, "trap clean EXIT; sleep 10": false,
	} {
		got := Traps(script, syscall.SIGUSR1)
		if got != want {
			t.Errorf("%q: got %v", script, got)
		}
	}
}
