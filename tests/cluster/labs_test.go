package cluster

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// lab is one configuration of Slurm and its machine.
type lab struct {
	name string
	// whole says that it runs every scenario. The others run those that name them under also.
	whole bool
	// root is the Debian root that it takes Slurm and bash from, or "" for this machine.
	root string
	// conf is one more line of slurm.conf.
	conf string
	// user starts it, in place of root.
	user string
	// machine is the root of an emulated machine in which it runs.
	machine string
}

var labs = []lab{
	{name: "host", whole: true},
	{name: "26.05", whole: true, root: "forky"},
	{name: "24.11", root: "trixie"},
	{name: "linuxproc", conf: "ProctrackType=proctrack/linuxproc"},
	{name: "old-bash", root: "old-bash"},
	{name: "rootless", user: "nobody"},
	{name: "v2", machine: "forky"},
}

func chosenLabs(t *testing.T) []lab {
	if *on == "all" {
		return labs
	}
	return labsNamed(t, "-lab.on", strings.Split(*on, ","))
}

func labsNamed(t *testing.T, where string, names []string) (found []lab) {
	for _, name := range names {
		i := slices.IndexFunc(labs, func(l lab) bool { return l.name == name })
		if i < 0 {
			t.Fatalf("%s: there is no lab %q: labs_test.go lists them", where, name)
		}
		found = append(found, labs[i])
	}
	return found
}

func (l lab) runs(s scenario) bool { return l.whole || slices.Contains(s.also, l) }

// fetch gets the root that the lab needs, unless that is there already.
func (l lab) fetch(t *testing.T) {
	root := l.root + l.machine
	if root != "" {
		output(t, "../lab/set-up", "root", root, *cache)
	}
}

// options are those of slurm-lab.
func (l lab) options() (args []string) {
	if l.root != "" {
		args = append(args, "-r", filepath.Join(*cache, l.root))
	}
	if l.conf != "" {
		args = append(args, "-c", l.conf)
	}
	return args
}
