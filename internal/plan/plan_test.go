package plan

import "testing"

func TestNothingIsNoPlan(t *testing.T) {
	if p, err := Unpack(""); err == nil {
		t.Errorf("got %+v", p)
	}
}

func TestALaterBuildsLinesArePassedOver(t *testing.T) {
	if p, err := FromLines([]string{"step.new=true", "job.id=7"}); err != nil || p.Job.ID != "7" {
		t.Errorf("got %+v, %v", p, err)
	}
}
