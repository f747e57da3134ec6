package visit

import (
	"strings"
	"testing"

	"xbatch/internal/job"
	"xbatch/internal/survey"
)

func TestOptionsToTry(t *testing.T) {
	for _, c := range []struct {
		release     job.Release
		purpose     survey.Purpose
		hasGPUs     bool
		first, last string
	}{
		{0, survey.Watch, false, "--gres=none --mem=0", "--gres=none"},
		{2205, survey.Save, true, "--gres=none --mem=0", "--gres=none"},
		{2205, survey.Health, false, "--mem=0", "--gres=none"},
		{2205, survey.Health, true, "--gpus-per-socket=1 --sockets-per-node=1 --mem=0", "--gres=none"},
		{2302, survey.Status, true, "--network=no_vni --gpus-per-socket=1 --sockets-per-node=1 --mem=0", "--gres=none"},
		{2311, survey.Health, true, "--network=no_vni --external-launcher --mem=0", "--gres=none"},
	} {
		all := optionsToTry(c.release, c.purpose, c.hasGPUs)
		first, last := strings.Join(all[0], " "), strings.Join(all[len(all)-1], " ")
		if first != c.first || last != c.last {
			t.Errorf("%d, %s: got from %q to %q", c.release, c.purpose, first, last)
		}
	}
}
