package visit

import (
	"slices"
	"testing"

	"xbatch/internal/job"
	"xbatch/internal/survey"
)

func TestOnlyTheJobsGPUsAreShown(t *testing.T) {
	own := stepGPUs(job.Env{"SLURM_STEP_GPUS=1,3"})
	for name, c := range map[string]struct{ listed, want []survey.GPU }{
		"a cgroup numbers them anew": {
			listed: []survey.GPU{{Index: 0}, {Index: 1}},
			want:   []survey.GPU{{Index: 0}, {Index: 1}},
		},
		"those of others are listed": {
			listed: []survey.GPU{{Index: 0}, {Index: 1}, {Index: 2}, {Index: 3}},
			want:   []survey.GPU{{Index: 1}, {Index: 3}},
		},
	} {
		got := keepOwn(c.listed, own)
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: got %+v", name, got)
		}
	}
	if len(stepGPUs(nil)) != 0 {
		t.Error("a step without GPUs has one")
	}
}
