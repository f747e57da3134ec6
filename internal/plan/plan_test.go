package plan

import (
	"strings"
	"testing"

	"xbatch/internal/settings"
)

func noOrigin(string) string { return "" }

func TestTheLargestSettingsFitInAVariable(t *testing.T) {
	const linuxLimit = 128 << 10
	p := BuiltIn()
	p.Prelude = "x"
	p.Prelude += strings.Repeat("x", MaxSize-len(strings.Join(p.Lines(), "\n")))
	path := strings.Repeat("/directory", 100)
	p.Install = Install{GuardDir: path, RecordDir: path, SlurmDir: path, Srun: path}
	p.Step = Step{JobName: path, Output: path, Error: path}
	if err := p.CheckSize(noOrigin); err != nil {
		t.Error(err)
	}
	entry := TaskVariable + "=" + p.Pack()
	if len(entry) >= linuxLimit {
		t.Errorf("it takes %d bytes", len(entry))
	}
	p.Prelude += "x"
	if p.CheckSize(noOrigin) == nil {
		t.Error("one more byte is taken")
	}
}

func TestTheLargestPartIsNamedAsTheUserKnowsIt(t *testing.T) {
	long := strings.Repeat("x", 95_000)
	for want, job := range map[string]Job{
		"the environment: XBATCH_OPTIONS takes 95 kB": {Options: long},
		"the policy: srun takes 95 kB":                {SrunFlags: long},
	} {
		err := Plan{Settings: settings.Default(), Job: job}.CheckSize(noOrigin)
		if err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestNothingIsNoPlan(t *testing.T) {
	p, err := Unpack("")
	if err == nil {
		t.Errorf("got %+v", p)
	}
}

func TestAnotherBuildsPlanNamesItsJobAndGuard(t *testing.T) {
	p, err := FromLines([]string{"install.guard-dir=/guards/1", "install.format=2", "job.id=7"})
	if err != nil || p.Job.ID != "7" || p.Install.Shims() != "/guards/1/bin" {
		t.Errorf("got %+v, %v", p, err)
	}
}
