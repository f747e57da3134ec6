package step

import (
	"slices"
	"testing"
	"time"

	"xbatch/internal/job"
	"xbatch/internal/plan"
	"xbatch/rewrite"
)

func TestRetries(t *testing.T) {
	away := func(times int) []launchFailure { return slices.Repeat([]launchFailure{controllerAway}, times) }
	for name, c := range map[string]struct {
		timeout  time.Duration
		failures []launchFailure
		// pauses are in seconds, and end where no more is tried.
		pauses []int
	}{
		"a refusal is final":         {time.Hour, []launchFailure{refused}, nil},
		"even after an absence":      {time.Hour, append(away(1), refused), []int{1}},
		"the pause grows to a bound": {time.Hour, away(6), []int{1, 2, 4, 8, 15, 15}},
		"none ends past the timeout": {7 * time.Second, away(6), []int{1, 2, 4}},
		"no timeout, no retry":       {0, away(1), nil},
		"one doubt is worth a try": {
			time.Hour, []launchFailure{unexplained, controllerAway, unexplained}, []int{1, 2},
		},
	} {
		now := time.Unix(0, 0)
		tries := retries{deadline: now.Add(c.timeout)}
		var pauses []int
		for _, failure := range c.failures {
			pause, again := tries.after(failure, now)
			if !again {
				break
			}
			pauses = append(pauses, int(pause/time.Second))
			now = now.Add(pause)
		}
		if !slices.Equal(pauses, c.pauses) {
			t.Errorf("%s: got %v", name, pauses)
		}
	}
}

func TestOurExitCodeNeverShowsUnlessARankGaveIt(t *testing.T) {
	const ours = rewrite.LaunchFailed
	for _, c := range []struct {
		step       plan.Step
		srun, want int
	}{
		{plan.Step{OurExitCode: true}, ours, 1},
		{plan.Step{OurExitCode: true}, 7, 7},
		{plan.Step{OurExitCode: true, MayAbort: true}, ours, ours},
		{plan.Step{}, ours, ours},
	} {
		got := statusOfStep(c.step, job.Status{Code: c.srun})
		if got.Code != c.want {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}
