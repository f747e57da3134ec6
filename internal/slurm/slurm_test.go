package slurm

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"xbatch/internal/plan"
	"xbatch/internal/proc"
)

func TestJobIn(t *testing.T) {
	for want, env := range map[string]proc.Env{
		"7":   {"SLURM_JOB_ID=7"},
		"7_3": {"SLURM_JOB_ID=7", "SLURM_ARRAY_JOB_ID=7", "SLURM_ARRAY_TASK_ID=3"},
		"9":   {"SLURM_JOB_ID=9", "SLURM_ARRAY_JOB_ID=7", "SLURM_ARRAY_TASK_ID=3"},
	} {
		if got := JobIn(env).Address; got != want {
			t.Errorf("%v: got %s", env, got)
		}
	}
}

func TestParseStatusOfComponents(t *testing.T) {
	got, err := ParseStatus("Welcome\nRUNNING|None|1|N/A|100|900|\nRUNNING|None|1|150|100|170|\n")
	if want := (Status{Running: true, Restarts: 1, Preempted: time.Unix(150, 0), Start: time.Unix(100, 0), End: time.Unix(170, 0)}); err != nil || got != want {
		t.Errorf("got %+v, %v", got, err)
	}
	if _, err := ParseStatus(""); err == nil {
		t.Error("no answer passes for one")
	}
}

func TestMemoryOf(t *testing.T) {
	nodes := []Fields{{"RealMemory": "9000", "MemSpecLimit": "1000"}, {"RealMemory": "20000"}}
	for _, c := range []struct {
		job, partition Fields
		want           Memory
	}{
		{Fields{"MinMemoryNode": "1.50G", "NumCPUs": "8"}, Fields{"MaxMemPerNode": "UNLIMITED"}, Memory{"MinMemoryNode", 1536, 1, 8000}},
		{Fields{"MinMemoryCPU": "100M", "NumCPUs": "8"}, Fields{"MaxMemPerCPU": "500"}, Memory{"MinMemoryCPU", 100, 4, 500}},
	} {
		if got, err := memoryOf(c.job, c.partition, nodes); err != nil || got != c.want {
			t.Errorf("%v: got %+v, %v", c.job, got, err)
		}
	}
	if _, err := memoryOf(Fields{"MinMemoryNode": "0"}, nil, nodes); err == nil {
		t.Error("--mem=0 can grow")
	}
}

func TestReadSite(t *testing.T) {
	dir := t.TempDir()
	for name, text := range map[string]string{
		"slurm.conf": "#KillWait=1\nInclude more.conf\nLaunchParameters=a,test_exec # why\n", "more.conf": " killwait = 120\ninclude more.conf\n", "cgroup.conf": "SignalChildrenProcesses=Yes",
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if got, want := ReadSite(proc.Env{"SLURM_CONF=" + dir + "/slurm.conf"}, ""), (plan.Site{KillWait: 2 * time.Minute, SignalsAll: true, TestExec: true}); got != want {
		t.Errorf("got %+v", got)
	}
}

func TestUnstage(t *testing.T) {
	got := Unstage("/tmp/xbatch.0123456789ab/home/j.sh /dev/shm/xbatch-text.0123456789ab/wrap /tmp/xbatch.mine/j.sh")
	if got != "/home/j.sh (null) /tmp/xbatch.mine/j.sh" {
		t.Errorf("got %s", got)
	}
}
