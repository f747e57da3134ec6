package rerun

import (
	"strings"
	"testing"
	"time"

	"xbatch/internal/slurm/options"
	"xbatch/internal/usage"
)

func given(t *testing.T, words string) options.Flags {
	t.Helper()
	line, err := options.Offline(options.Sbatch).ScanLine(strings.Fields(words))
	if err != nil {
		t.Fatal(err)
	}
	return line.Flags()
}

func (r raise) String() string {
	switch {
	case r.atCeiling:
		return "no more"
	case r.flag.Name == "":
		return "as asked"
	}
	return r.flag.Word()
}

func TestMoreMemory(t *testing.T) {
	byNode := usage.Usage{Option: "--mem", RequestMB: 400, LimitMB: 400}
	byCPU := usage.Usage{Option: "--mem-per-cpu", RequestMB: 200, LimitMB: 800}
	for name, c := range map[string]struct {
		had         usage.Usage
		asked, want string
	}{
		"it is doubled":                    {byNode, "--mem=400", "--mem=800M"},
		"retries had raised it":            {byNode, "--mem=100", "--mem=800M"},
		"its owner has raised it":          {byNode, "--mem=500", "as asked"},
		"a default, up to the node's size": {byCPU, "", "--mem-per-cpu=250M"},
		"the accounts know no option":      {byNode, "--mem-per-gpu=300", "--mem-per-gpu=600M"},
		"it has had the whole node":        {byNode, "--mem=0", "no more"},
		"nothing is known":                 {usage.Usage{Option: "--mem"}, "", "as asked"},
	} {
		if got := moreMemory(c.had, given(t, c.asked), 1000).String(); got != c.want {
			t.Errorf("%s: got %s", name, got)
		}
	}
}

func TestMoreTime(t *testing.T) {
	for name, c := range map[string]struct {
		had         usage.Usage
		asked, want string
	}{
		"it is doubled":           {usage.Usage{LimitSeconds: 600}, "-t10", "--time=0:20:00"},
		"its owner has raised it": {usage.Usage{LimitSeconds: 600}, "-t15", "as asked"},
		"only the record knows":   {usage.Usage{Seconds: 628}, "", "--time=0:20:00"},
		"up to the ceiling":       {usage.Usage{LimitSeconds: 2400}, "", "--time=1:00:00"},
		"at the ceiling":          {usage.Usage{LimitSeconds: 3600}, "-t60", "no more"},
	} {
		if got := moreTime(c.had, given(t, c.asked), time.Hour).String(); got != c.want {
			t.Errorf("%s: got %s", name, got)
		}
	}
}
