// Package cluster runs scenarios on real Slurm, each on a cluster of its own.
//
// A scenario is a testscript. Comments at its top say how to run it:
//
//	# lab: -n 3 -c KillWait=30   arguments for slurm-lab
//	# needs: root memory         what slurm-lab -q must print, or history for the earlier releases
//	# also: linuxproc v2         the labs that run it, beside those that run every scenario
//	# user: nobody               who starts the lab; only one without root lets jobs make containers
//	# takes: 90s                 about how long it runs, if that is over half a minute
package cluster

import (
	"bytes"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

var (
	on       = flag.String("lab.on", "host", "the labs to use, with commas between them, or all")
	only     = flag.String("lab.only", "", "run only the scenarios whose name matches this regular expression")
	conf     = flag.String("lab.conf", "", "one more line of slurm.conf")
	dir      = flag.String("lab.dir", "scenarios", "the directory of scenarios")
	cache    = flag.String("lab.cache", "/var/tmp/xbatch-lab-cache", "where set-up keeps the roots and clients")
	patience = flag.Duration("lab.patience", 6*time.Minute, "the longest that a scenario waits for anything")
	emulated = flag.String("lab.emulated", "", "use this prepared directory, from inside an emulated machine")
	inside   = flag.String("lab.inside", "", "play this scenario, in the lab that this process is in")
)

// failures holds what the scenarios that failed have printed.
var failures struct {
	sync.Mutex
	strings.Builder
}

func TestMain(m *testing.M) {
	// Scenarios mostly wait for Slurm, so more can run at once than there are cores.
	if err := flag.Set("test.parallel", "32"); err != nil {
		panic(err)
	}
	m.Run()
	// With -v a failure is printed as it happens, far from the end of the log, where people look.
	if testing.Verbose() {
		fmt.Print(failures.String())
	}
}

func TestScenarios(t *testing.T) {
	switch {
	case *inside != "":
		play(t, *inside)
	case *emulated != "":
		runPool(t, turns(t, *emulated, chosenLabs(t)))
	default:
		labs := chosenLabs(t)
		for _, l := range labs {
			l.fetch(t)
		}
		runPool(t, turns(t, prepare(t), labs))
	}
}

// prepare installs xbatch, with all that scenarios need, where the lab's user can read it.
func prepare(t *testing.T) string {
	top, err := os.MkdirTemp("/var/tmp", "xbatch-test.")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { os.RemoveAll(top) })
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	output(t, "../../install.sh", "--prefix", top+"/prefix")
	output(t, "cp", "-r", *dir, "programs", "twins", "../lab", "../../examples", top)
	output(t, "cp", self, top+"/cluster.test")
	output(t, "./prepare", *dir, top)
	needsHistory := func(s scenario) bool { return slices.Contains(s.needs, "history") }
	if slices.ContainsFunc(chosenScenarios(t, top), needsHistory) {
		output(t, "./prepare", "releases", top)
	}
	output(t, "chmod", "-R", "u+w,go=rX", top)
	return top
}

func output(t *testing.T, argv ...string) string {
	out, err := exec.Command(argv[0], argv[1:]...).CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", strings.Join(argv, " "), err, out)
	}
	return string(out)
}

// run starts a lab or a machine, with nothing of our environment, and returns what it has printed.
func run(t *testing.T, argv ...string) string {
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Dir = "/"
	cmd.Env = []string{"PATH=/usr/bin:/bin:/usr/sbin:/sbin", "CI=" + os.Getenv("CI")}
	var out bytes.Buffer
	cmd.Stdout, cmd.Stderr = &out, &out
	if err := cmd.Run(); err != nil {
		failures.Lock()
		defer failures.Unlock()
		fmt.Fprintf(&failures, "%s failed:\n%s", t.Name(), &out)
		t.Fatalf("%v\n%s", err, &out)
	}
	return out.String()
}
