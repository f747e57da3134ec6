package procfs

import (
	"strings"
	"testing"
)

func TestOnlySlurmsOwnCgroupsCount(t *testing.T) {
	for _, c := range []struct{ membership, want string }{
		{"4:memory:/job_2/step_batch\n0::/other/step_0\n", "/memory/job_2/step_batch/memory.oom_control"},
		{"0::/s/job_2/step_0/user\n", "/s/job_2/step_0/user/memory.events /s/job_2/step_0/memory.events"},
		{"0::/system.slice/slurmd.service\n", ""},
		{"3:cpu,memory:/system.slice\n0::/\n", ""},
	} {
		paths, _ := candidates(c.membership)
		got := strings.ReplaceAll(strings.Join(paths, " "), mountPoint, "")
		if got != c.want {
			t.Errorf("%q: got %q", c.membership, got)
		}
	}
}
