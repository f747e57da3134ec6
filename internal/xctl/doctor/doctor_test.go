package doctor

import (
	"fmt"
	"strings"
	"testing"

	"xbatch/internal/slurm"
)

func TestABareClusterGetsItsLines(t *testing.T) {
	text := fmt.Sprint(Examine(slurm.Fields{
		"SLURM_VERSION":        "21.08.5",
		"TaskPlugin":           "task/affinity",
		"SelectTypeParameters": "CR_CORE",
		"KillWait":             "30 sec",
		"ProctrackType":        "proctrack/linuxproc",
		"PreemptType":          "preempt/partition_prio",
		"JobRequeue":           "0",
	}, []slurm.Fields{{"PartitionName": "low", "PreemptMode": "REQUEUE", "GraceTime": "0"}}))
	for _, want := range []string{
		"broken   Slurm: 21.08.5 is older", "off      stop at an out-of-memory kill",
		"TaskPlugin=task/cgroup", "CR_Core_Memory", "cgroup.conf: ConstrainRAMSpace=yes",
		"programs get 28s", "ProctrackType=proctrack/cgroup", "PartitionName=low ... GraceTime=120", "JobRequeue=1",
	} {
		if !strings.Contains(text, want) {
			t.Errorf("%q is not in:\n%s", want, text)
		}
	}
}
