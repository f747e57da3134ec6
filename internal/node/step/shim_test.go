package step

import (
	"os"
	"strconv"
	"strings"
	"testing"

	"xbatch/internal/job"
	"xbatch/internal/plan"
)

func TestWhichCallsMayShowAScriptsPath(t *testing.T) {
	for call, want := range map[string]bool{
		"scontrol show job 7":     true,
		"scontrol -o SH JobId=7":  true,
		"scontrol show node":      false,
		"scontrol requeue 7":      false,
		"scontrol":                false,
		"squeue":                  false,
		"squeue -o %i,%j":         false,
		"squeue -o %i,%.100o":     true,
		"squeue --format=%all":    true,
		"squeue -O JobID,Command": true,
		"squeue --json":           true,
	} {
		words := strings.Fields(call)
		if showsCommand(words[0], words[1:], nil) != want {
			t.Errorf("%s: want %t", call, want)
		}
	}
	if !showsCommand("squeue", nil, job.Env{"SQUEUE_FORMAT=%o"}) {
		t.Error("SQUEUE_FORMAT is missed")
	}
}

func TestAStepIsHandedToTheJobsSrunOnlyOnce(t *testing.T) {
	install := plan.Install{GuardDir: t.TempDir()}
	for pid, want := range map[int]string{os.Getpid(): "handed it back", os.Getppid(): "cannot run"} {
		err := execJobsSrun(install, nil, job.Env{"XBATCH_VIA_SHIM=" + strconv.Itoa(pid)})
		if !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
