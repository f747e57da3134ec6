package visit

import (
	"xbatch/internal/node/procfs"
	"xbatch/internal/node/proctree"
	"xbatch/internal/settings"
)

// processes are those of a job on this node.
type processes struct {
	work, monitors []*proctree.Process
}

func readProcesses(j procfs.Job, s settings.Settings) processes {
	trees := j.Trees()
	monitors := proctree.Monitors(trees, s)
	return processes{proctree.Without(trees, monitors), monitors}
}

// activities has a number for each process that is no monitor, which changes with its signs of life.
func (ps processes) activities() map[proctree.ID]uint64 {
	all := map[proctree.ID]uint64{}
	for _, p := range proctree.All(ps.work...) {
		all[p.ID] = procfs.ActivityOf(p)
	}
	return all
}

// activeSince names the processes that have shown a sign of life since those activities.
func (ps processes) activeSince(before map[proctree.ID]uint64) (names []string) {
	for _, p := range proctree.All(ps.work...) {
		if !p.IsStep() && !procfs.Lookup(p.ID).Ended && procfs.ActivityOf(p) != before[p.ID] {
			names = append(names, p.String())
		}
	}
	return names
}

// monitorNames leaves out the steps, whose tasks are named on their nodes.
func (ps processes) monitorNames() (names []string) {
	for _, p := range ps.monitors {
		if !p.IsStep() {
			names = append(names, p.String())
		}
	}
	return names
}
