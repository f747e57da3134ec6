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
		got := job.In(env).Address
		if got != want {
			t.Errorf("%v: got %s", env, got)
		}
	}
}

func TestParseStatusOfComponents(t *testing.T) {
	got, err := ParseStatus("Welcome\nRUNNING|None|1|N/A|100|900|\nRUNNING|None|1|150|100|170|\n")
	want := job.Info{
		Running:   true,
		Restarts:  1,
		Preempted: time.Unix(150, 0),
		Start:     time.Unix(100, 0),
		End:       time.Unix(170, 0),
	}
	if err != nil || got != want {
		t.Errorf("got %+v, %v", got, err)
	}
	if _, err := ParseStatus(""); err == nil {
		t.Error("no answer passes for one")
	}
}

func TestACommandThatIsKilledCanBeRepeated(t *testing.T) {
	client := NewClient(os.Environ(), "")
	_, err := client.Run("sh", "-c", "kill -TERM $$")
	if !errors.Is(err, job.ErrAway) {
		t.Errorf("killed: got %v", err)
	}
	_, err = client.Run("sh", "-c", "exit 143")
	if err == nil || errors.Is(err, job.ErrAway) {
		t.Errorf("refused: got %v", err)
	}
}

// On a busy machine, the end of the output can be read long after the command has ended.
func TestAnAnswerThatIsReadLateCounts(t *testing.T) {
	client := NewClient(os.Environ(), "").Within(time.Minute)
	out, err := client.Run("sh", "-c", "(sleep 1; echo answer) &")
	if out != "answer\n" || err != nil {
		t.Errorf("got %q, %v", out, err)
	}
}

func TestReadSite(t *testing.T) {
	dir := t.TempDir()
	for name, text := range map[string]string{
		"slurm.conf":  "#KillWait=1\nInclude more.conf\nLaunchParameters=a,test_exec # why\n",
		"more.conf":   " killwait = 120\ninclude more.conf\n",
		"cgroup.conf": "SignalChildrenProcesses=Yes",
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	got := ReadSite(job.Env{"SLURM_CONF=" + dir + "/slurm.conf"}, "")
	want := job.Site{KillWait: 2 * time.Minute, SignalsAll: true, TestExec: true}
	if got != want {
		t.Errorf("got %+v", got)
	}
}

func TestUnstage(t *testing.T) {
	got := Unstage("/tmp/xbatch.0123456789ab/home/j.sh /dev/shm/xbatch-text.0123456789ab/wrap " +
		"/tmp/xbatch.mine/j.sh x=/proc/12/fd/3/xbatch.0123456789ab/a /a/xbatch.0123456789ab/b")
	if got != "/home/j.sh (null) /tmp/xbatch.mine/j.sh x=/a /a/xbatch.0123456789ab/b" {
		t.Errorf("got %s", got)
	}
}

func TestAnEmptyPathLeadsToNoSrunHere(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := os.WriteFile("srun", nil, 0o700); err != nil {
		t.Fatal(err)
	}
	srun, err := FindSrun("", "/missing", job.Env{"PATH="})
	if err == nil {
		t.Errorf("got %+v", srun)
	}
}
