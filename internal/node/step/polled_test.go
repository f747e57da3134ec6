package step

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const notice = "slurmstepd-n1: error: Exceeded job memory limit\n"

func TestOnlySlurmsLinesTellOfAMemoryKill(t *testing.T) {
	for log, want := range map[string]bool{
		notice: true,
		"[2026-11-01T10:00:00.000] error: Exceeded job memory limit\n": true,
		"step 7 of 9" + notice: true,
		"slurmstepd: error: StepId=1.0 exceeded memory limit (149 > 104), being killed\n": true,
		"slurmstepd: error: *** STEP 1.0 ON n2 CANCELLED AT 2026-11-01T10:00:00 ***\n":    false,
		"srun: error: n2: task 0: Killed\n":                                               false,
		"solver: error: the cache exceeded memory limit (2 > 1)\n":                        false,
		"Exceeded job memory limit\n":                                                     false,
		"error: StepId=1.0 exceeded virtual memory limit (149 > 104), being killed\n":     false,
	} {
		if tellsOfMemoryKill(log) != want {
			t.Errorf("%q: want %t", log, want)
		}
	}
}

func TestAnEarlierStepsKillDoesNotCount(t *testing.T) {
	path := filepath.Join(t.TempDir(), "log")
	write := func(text string) {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	write(notice)
	log := followLog(path)
	if log.awaitMemoryKill(0) {
		t.Error("the earlier notice counts")
	}
	write(notice + strings.Repeat("output\n", noticeWindow) + notice)
	if !log.awaitMemoryKill(0) {
		t.Error("the notice after much output is missed")
	}
}
