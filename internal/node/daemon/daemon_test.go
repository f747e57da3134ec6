package daemon

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"xbatch/internal/job"
	"xbatch/internal/node/wire"
	"xbatch/internal/plan"
	"xbatch/internal/settings"
)

func TestStreamsGoWhereSrunWouldSendThem(t *testing.T) {
	for _, c := range []struct {
		step           plan.Step
		stdout, stderr route
	}{
		{plan.Step{}, inFrames, inFrames},
		{plan.Step{Output: "ALL", Error: "-"}, inFrames, inFrames},
		{plan.Step{Output: "log"}, toSlurmsFile, withStdout},
		{plan.Step{Output: "log", Error: "all"}, toSlurmsFile, inFrames},
		{plan.Step{Output: "log", Error: "errors"}, toSlurmsFile, toOwnFile},
		{plan.Step{Error: "errors"}, inFrames, toOwnFile},
		{plan.Step{Output: "log.%t", OpensOutput: true}, toOwnFile, withStdout},
	} {
		stdout, stderr := routesOf(c.step)
		if stdout != c.stdout || stderr != c.stderr {
			t.Errorf("%+v: stdout goes %s, and stderr %s", c.step, stdout, stderr)
		}
	}
}

func TestNoTaskEmptiesWhatAnotherHasWritten(t *testing.T) {
	for _, c := range []struct {
		pattern, localID, mode string
		want                   bool
	}{
		{"log.%N", "0", "", true},
		{"log.%N", "1", "", false},
		{"log.%t", "1", "", true},
		{"log.%t", "0", "a", false},
	} {
		env := job.Env{"SLURM_LOCALID=" + c.localID, "SLURM_OPEN_MODE=" + c.mode}
		if emptiesOutput(c.pattern, env) != c.want {
			t.Errorf("%+v", c)
		}
	}
}

func TestAPatternNamesTheTasksFile(t *testing.T) {
	env := job.Env{
		"SLURM_JOB_ID=70", "SLURM_STEP_ID=2", "SLURM_PROCID=5", "SLURM_NODEID=1", "SLURMD_NODENAME=n2",
		"SLURM_JOB_NAME=ray", "SLURM_JOB_USER=al", "SLURM_ARRAY_JOB_ID=68", "SLURM_ARRAY_TASK_ID=3",
	}
	for pattern, want := range map[string]string{
		"%u/%x-%J.log":   "al/ray-70.2.log",
		"%j.%s.%n.%N.%t": "70.2.1.n2.5",
		"%A_%a.%3t":      "68_3.005",
		"None":           "/dev/null",
	} {
		got := pathOf(pattern, env)
		if got != want {
			t.Errorf("%s: got %s", pattern, got)
		}
	}
}

func TestOutputIsCutAtLinesAndAtAFramesSize(t *testing.T) {
	full := strings.Repeat("x", wire.MaxData)
	var got []string
	for _, piece := range pieces([]byte("a\n\n" + full + "y\nprompt")) {
		got = append(got, string(piece))
	}
	if !slices.Equal(got, []string{"a\n", "\n", full, "y\n", "prompt"}) {
		t.Errorf("got %q", got)
	}
}

func TestReadyCommandIsTriedUntilItSucceeds(t *testing.T) {
	s := settings.Settings{ReadyTimeout: time.Minute}
	s.ReadyCommand = `echo >>"$TRIES"; { read -r _ && read -r _ && read -r _; } <"$TRIES"`
	if err := Probe(s, job.Env{"TRIES=" + t.TempDir() + "/tries"}); err != nil {
		t.Error(err)
	}
}

func TestReadyCommandsLastWordsAreGiven(t *testing.T) {
	s := settings.Settings{ReadyTimeout: 5 * time.Second, ReadyCommand: "echo trying; echo refused >&2; false"}
	got := fmt.Sprint(Probe(s, nil))
	if got != "ready-command still fails after 5s, and last said: refused" {
		t.Errorf("got %s", got)
	}
}
