package proctree

import (
	"strings"
	"testing"
)

func TestIsInFinale(t *testing.T) {
	for script, want := range map[string]bool{
		"gmx grompp\ngmx mdrun -v $NAME >log\necho done; date": true,
		"$GMX mdrun -v x | tee log":                            true,
		"gmx mdrun -v x\ngmx trjconv":                          false,
		"gmx mdrun -v x\necho done >marker":                    false,
		"gmx mdrun -v $FIRST\ngmx mdrun -v $SECOND":            false,
		"for n in x y; do gmx mdrun -v $n; done":               false,
		"gmx mdrun -v x && cp result home":                     false,
		"run() { gmx mdrun -v x; cp result home; }\nrun":       false,
	} {
		program := &Process{Name: "gmx", Argv: strings.Fields("gmx mdrun -v x")}
		shell := &Process{Name: "bash", Script: script, Children: []*Process{program}}
		if got := shell.IsInFinale(); got != want {
			t.Errorf("%q: got %v", script, got)
		}
	}
}
