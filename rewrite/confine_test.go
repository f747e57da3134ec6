package rewrite

import (
	"strings"
	"testing"

	"xbatch/internal/plan"
	"xbatch/internal/slurm/options"
)

func TestConfine(t *testing.T) {
	noEnv := func(string) (string, bool) { return "", false }
	for _, c := range []struct {
		line      string
		isCrowded bool
		want      string
	}{
		{"-l prog -x", false, "--label --exclude=n[8-9] prog -x"},
		{"-x n2 -N1 prog", false, "--nodes=1 --exclude=n2,n[8-9] prog"},
		{"-w n2 -N1 prog", false, "--nodelist=n2 --nodes=1 --exclude=n[8-9] prog"},
		{"-N1 prog", false, "--nodes=1 --nodelist=chosen prog"},
		{"-n2 prog", false, "--ntasks=2 --nodelist=chosen prog"},
		{"-n8 prog", false, "--ntasks=8 --exclude=n[8-9] prog"},
		{"-lr1 -N3 prog", false, "--label --nodes=3 --nodelist=chosen prog"},
		{"-N1 a : -N1 b", false, "--nodes=1 --exclude=n[8-9] a : --nodes=1 --exclude=n[8-9] b"},
		{"--exclusive --mem-per-cpu=1G prog", true, "--exclude=n[8-9] --exact --overlap --mem=0 prog"},
	} {
		line, err := options.Scanner{Command: options.Srun}.ScanLine(strings.Fields(c.line))
		if err != nil {
			t.Fatal(err)
		}
		var chosen []string
		if PlacementOf(line, noEnv, 4).IsOpen {
			chosen = []string{"chosen"}
		}
		got := strings.Join(Confine(line, plan.Job{Hidden: "n[8-9]", IsCrowded: c.isCrowded}, chosen), " ")
		if got != c.want {
			t.Errorf("%s: got %s, want %s", c.line, got, c.want)
		}
	}
}
