package procfs

import (
	"os/exec"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

func TestASignalStopsAProcess(t *testing.T) {
	child := exec.Command("sleep", "600")
	if err := child.Start(); err != nil {
		t.Fatal(err)
	}
	defer func() {
		_ = child.Process.Kill()
		_ = child.Wait()
	}()
	pid := child.Process.Pid
	if Stopped([]int{pid})[pid] {
		t.Error("it is stopped from the start")
	}
	_ = child.Process.Signal(syscall.SIGSTOP)
	if err := unix.Waitid(unix.P_PID, pid, new(unix.Siginfo), unix.WSTOPPED, nil); err != nil {
		t.Fatal(err)
	}
	if !Stopped([]int{pid})[pid] {
		t.Error("it is not stopped")
	}
}

func TestTheFreezerStopsAProcess(t *testing.T) {
	for membership, want := range map[string]string{
		"6:freezer:/job_1/step_0\n0::/\n": mountPoint + "/freezer/job_1/step_0/freezer.state",
		"0::/job_1/step_0/user\n":         mountPoint + "/job_1/step_0/user/cgroup.events",
		"":                                "",
	} {
		got := freezerFile(membership)
		if got != want {
			t.Errorf("%q: got %q", membership, got)
		}
	}
	for state, want := range map[string]bool{
		"THAWED\n":                false,
		"FREEZING\n":              true,
		"FROZEN\n":                true,
		"populated 1\nfrozen 0\n": false,
		"populated 1\nfrozen 1\n": true,
	} {
		if isFrozen(state) != want {
			t.Errorf("%q: want %t", state, want)
		}
	}
}
