package procfs

import (
	"os"
	"os/exec"
	"testing"

	"xbatch/internal/node/proctree"
)

// Without its command line, a visit's own launcher would pass for a program of the job, and for a sign of life.
func TestAProcessInAnExecHasACommandLine(t *testing.T) {
	const again = `exec sh -c "$0" "$0"`
	shell := exec.CommandContext(t.Context(), "sh", "-c", again, again)
	if err := shell.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = shell.Wait() }) // it has been killed
	for i := range 2000 {
		if len(Argv(shell.Process.Pid)) == 0 {
			t.Fatalf("read %d has found none", i)
		}
	}
}

func TestTheWritesOfAGuardThatExitsDoNotCount(t *testing.T) {
	if err := os.WriteFile(os.DevNull, []byte("x"), 0); err != nil {
		t.Fatal(err)
	}
	for name, counts := range map[string]bool{"solver": true, "xguard": false} {
		self := &proctree.Process{ID: proctree.ID{PID: os.Getpid()}, Name: name}
		if got := Writes([]*proctree.Process{self}); got > 0 != counts {
			t.Errorf("%s has %d writes", name, got)
		}
	}
}
