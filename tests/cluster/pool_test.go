package cluster

import (
	"cmp"
	"flag"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"
)

// fewestLabs run even on a machine that others keep busy.
const fewestLabs = 4

// turn holds one place in the pool: a scenario on a lab, or an emulated machine with all of its own.
type turn struct {
	name  string
	takes time.Duration
	play  func(*testing.T)
}

// runPool starts the longest first, so that none is left to run alone at the end, and each when the
// cores have time for it. t.Parallel would keep no order.
func runPool(t *testing.T, all []turn) {
	if len(all) == 0 {
		t.Fatalf("no scenario in %s matches %q and runs on %s", *dir, *only, *on)
	}
	places, err := strconv.Atoi(flag.Lookup("test.parallel").Value.String())
	if err != nil {
		t.Fatal(err)
	}
	slices.SortStableFunc(all, func(a, b turn) int { return cmp.Compare(b.takes, a.takes) })
	taken := make(chan struct{}, places)
	var running sync.WaitGroup
	for _, next := range all {
		taken <- struct{}{}
		for len(taken) > fewestLabs && !coresHaveTime(t) {
			continue
		}
		running.Go(func() {
			defer func() { <-taken }()
			t.Run(next.name, next.play)
		})
	}
	running.Wait()
}

func turns(t *testing.T, top string, labs []lab) (all []turn) {
	scenarios := chosenScenarios(t, top)
	for _, l := range labs {
		var own []turn
		for _, s := range scenarios {
			if l.runs(s) {
				own = append(own, labTurn(top, l, s))
			}
		}
		if l.machine != "" && *emulated == "" && len(own) > 0 {
			own = []turn{machineTurn(top, l)}
		}
		all = append(all, own...)
	}
	return all
}

func labTurn(top string, l lab, s scenario) turn {
	return turn{s.name + "@" + l.name, s.takes, func(t *testing.T) {
		start := slurmLab(top, cmp.Or(s.user, l.user))
		require(t, top, start, l, s)
		player := []string{top + "/cluster.test", "-test.run=TestScenarios", "-lab.inside=" + s.file}
		run(t, slices.Concat(start, labOptions(top, l, s), player, sharedFlags())...)
	}}
}

// machineTurn runs the lab's scenarios one by one, since emulation keeps the cores busy.
func machineTurn(top string, l lab) turn {
	return turn{l.name, time.Hour, func(t *testing.T) {
		machine := []string{top + "/lab/vm", *cache + "/" + l.machine, top}
		pool := []string{top + "/cluster.test", "-test.run=TestScenarios", "-test.v", "-test.parallel=1"}
		choice := []string{"-lab.emulated=" + top, "-lab.on=" + l.name, "-lab.only=" + *only, "-lab.conf=" + *conf}
		t.Log(run(t, slices.Concat(machine, pool, choice, sharedFlags())...))
	}}
}

func sharedFlags() []string {
	return []string{"-lab.cache=" + *cache, "-lab.patience=" + patience.String()}
}

func slurmLab(top, user string) []string {
	if user == "" || os.Geteuid() != 0 {
		return []string{top + "/lab/slurm-lab"}
	}
	return []string{"setpriv", "--reuid=" + user, "--regid=65534", "--clear-groups", top + "/lab/slurm-lab"}
}

func labOptions(top string, l lab, s scenario) []string {
	args := slices.Concat([]string{"-s", top}, l.options(), s.options)
	if *conf != "" {
		args = append(args, "-c", *conf)
	}
	// Slurm's KILL then neither cuts a slow save short, nor ends what the guard should have.
	if !slices.ContainsFunc(args, func(arg string) bool { return strings.HasPrefix(arg, "KillWait=") }) {
		args = append(args, "-c", "KillWait=600")
	}
	return args
}

// require skips a scenario that this machine cannot run, or in CI fails it.
func require(t *testing.T, top string, start []string, l lab, s scenario) {
	have := strings.Fields(output(t, append(start, "-q")...))
	if l.root != "" {
		have = append(have, "slurm")
	}
	_, err := os.Stat(top + "/releases")
	if err == nil {
		have = append(have, "history")
	}
	for _, need := range slices.Concat(s.needs, []string{"slurm"}) {
		switch {
		case slices.Contains(have, need):
		case os.Getenv("CI") != "":
			t.Fatalf("the lab has no %s here, and in CI nothing is skipped", need)
		default:
			t.Skipf("the lab has no %s on this machine", need)
		}
	}
}
