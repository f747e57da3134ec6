package plan

import "testing"

func TestNothingIsNoPlan(t *testing.T) {
	if p, err := Unpack(""); err == nil {
		t.Errorf("got %+v", p)
	}
}

func TestAnotherBuildsPlanNamesItsJobAndGuard(t *testing.T) {
	p, err := FromLines([]string{"install.guard-dir=/guards/1", "install.format=2", "job.id=7"})
	if err != nil || p.Job.ID != "7" || p.Install.Shims() != "/guards/1/bin" {
		t.Errorf("got %+v, %v", p, err)
	}
}
