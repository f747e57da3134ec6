package slurm

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"

	"xbatch/internal/job"
)

func TestJobIn(t *testing.T) {
	for want, env := range map[string]job.Env{
		"7":   {"SLURM_JOB_ID=7"},
		"7_3": {"SLURM_JOB_ID=7", "SLURM_ARRAY_JOB_ID=7", "SLURM_ARRAY_TASK_ID=3"},
		"9":   {"SLURM_JOB_ID=9", "SLURM_ARRAY_JOB_ID=7", "SLURM_ARRAY_TASK_ID=3"},
	} {
		if got := job.In(env).Address; got != want {
			t.Errorf("%v: got %s", env, got)
		}
	}
}

func TestParseStatusOfComponents(t *testing.T) {
	got, err := ParseStatus("Welcome\nRUNNING|None|1|N/A|100|900|\nRUNNING|None|1|150|100|170|\n")
	if want := (job.Info{Running: true, Restarts: 1, Preempted: time.Unix(150, 0), Start: time.Unix(100, 0), End: time.Unix(170, 0)}); err != nil || got != want {
		t.Errorf("got %+v, %v", got, err)
	}
	if _, err := ParseStatus(""); err == nil {
		t.Error("no answer passes for one")
	}
}

func TestACommandThatIsKilledCanBeRepeated(t *testing.T) {
	client := NewClient(os.Environ(), "")
	if _, err := client.Run("sh", "-c", "kill -TERM $$"); !errors.Is(err, job.ErrAway) {
		t.Errorf("killed: got %v", err)
	}
	if _, err := client.Run("sh", "-c", "exit 143"); err == nil || errors.Is(err, job.ErrAway) {
		t.Errorf("refused: got %v", err)
	}
}

// On a busy machine, the end of the output can be read long after the command has ended.
func TestAnAnswerThatIsReadLateCounts(t *testing.T) {
	client := NewClient(os.Environ(), "").Within(time.Minute)
	if out, err := client.Run("sh", "-c", "(sleep 1; echo answer) &"); out != "answer\n" || err != nil {
		t.Errorf("got %q, %v", out, err)
	}
}

func TestMemoryOf(t *testing.T) {
	nodes := []Fields{{"RealMemory": "9000", "MemSpecLimit": "1000"}, {"RealMemory": "20000"}}
	for _, c := range []struct {
		job, partition Fields
		want           job.Memory
	}{
		{Fields{"MinMemoryNode": "1.50G", "NumCPUs": "8"}, Fields{"MaxMemPerNode": "UNLIMITED"}, job.Memory{Field: "MinMemoryNode", Size: 1536, Units: 1, Ceiling: 8000}},
		{Fields{"MinMemoryCPU": "100M", "NumCPUs": "8"}, Fields{"MaxMemPerCPU": "500"}, job.Memory{Field: "MinMemoryCPU", Size: 100, Units: 4, Ceiling: 500}},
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
	if got, want := ReadSite(job.Env{"SLURM_CONF=" + dir + "/slurm.conf"}, ""), (job.Site{KillWait: 2 * time.Minute, SignalsAll: true, TestExec: true}); got != want {
		t.Errorf("got %+v", got)
	}
}

func TestUnstage(t *testing.T) {
	got := Unstage("/tmp/xbatch.0123456789ab/home/j.sh /dev/shm/xbatch-text.0123456789ab/wrap /tmp/xbatch.mine/j.sh x=/proc/12/fd/3/xbatch.0123456789ab/a /a/xbatch.0123456789ab/b")
	if got != "/home/j.sh (null) /tmp/xbatch.mine/j.sh x=/a /a/xbatch.0123456789ab/b" {
		t.Errorf("got %s", got)
	}
}

func TestAnEmptyPathLeadsToNoSrunHere(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := os.WriteFile("srun", nil, 0o700); err != nil {
		t.Fatal(err)
	}
	if srun, err := FindSrun("", "/missing", job.Env{"PATH="}); err == nil {
		t.Errorf("got %+v", srun)
	}
}

func TestCanStart(t *testing.T) {
	nodes := parseNodes(`g1|alloc|8|4000|a100|gpu:4
g2|drain|8|4000|a100|gpu:4
c1|idle|8|4000|(null)|(null)
c2|mix|4|1000|(null)|(null)
c3|idle*|8|4000|(null)|(null)
`)
	for name, c := range map[string]struct {
		job      Fields
		excluded []string
		want     bool
	}{
		"any node":            {Fields{"NumNodes": "2", "NumCPUs": "2"}, nil, true},
		"too many":            {Fields{"NumNodes": "3", "NumCPUs": "3"}, nil, false},
		"the user's list":     {Fields{"NumNodes": "2", "NumCPUs": "2"}, []string{"c2"}, false},
		"too small":           {Fields{"NumNodes": "2", "NumCPUs": "16"}, nil, false},
		"too little memory":   {Fields{"NumNodes": "2", "NumCPUs": "4", "MinMemoryCPU": "1G"}, nil, false},
		"no other with a GPU": {Fields{"NumNodes": "1", "TresPerNode": "gres:gpu:1"}, nil, false},
		"nor the feature":     {Fields{"NumNodes": "1", "Features": "a100"}, nil, false},
	} {
		if got := canStart(c.job, nodes, []string{"g1"}, c.excluded); got != c.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

func TestAJobsNameStaysText(t *testing.T) {
	got := parseFields("JobId=7 JobName=my JobState=FAILED UserId=x UserId=me(1) JobState=RUNNING StdOut=/a b/log Power=\n")
	if got["JobName"] != "my JobState=FAILED UserId=x" || got["JobState"] != "RUNNING" || got["UserId"] != "me(1)" || got["StdOut"] != "/a b/log" {
		t.Errorf("got %q", got)
	}
}
