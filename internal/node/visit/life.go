package visit

import (
	"cmp"
	"slices"

	"xbatch/internal/node/procfs"
	"xbatch/internal/node/proctree"
	"xbatch/internal/plan"
	"xbatch/internal/settings"
	"xbatch/internal/survey"
)

// busyShare is the part of a core, as one in that many, from which a daemon counts as busy.
const busyShare = 50

// processes are those of a job on this node.
type processes struct {
	work, monitors []*proctree.Process
	// daemons are the branches of work that daemon steps have started, and the keepers of such steps.
	daemons []*proctree.Process
}

func readProcesses(j procfs.Job, s settings.Settings) processes {
	trees := j.Trees()
	monitors := proctree.Monitors(trees, s)
	ps := processes{work: proctree.Without(trees, monitors), monitors: monitors}
	guards := slices.DeleteFunc(slices.Clone(j.TaskGuards), func(pid int) bool { return !guardsDaemon(pid) })
	ps.daemons = proctree.Keepers(ps.work)
	for _, top := range ps.work {
		if slices.Contains(guards, procfs.StateOf(top.PID).Parent) {
			ps.daemons = append(ps.daemons, top)
		}
	}
	return ps
}

// guardsDaemon takes the guard of a task.
func guardsDaemon(pid int) bool {
	p, _ := plan.Unpack(procfs.Environ(pid).Get(plan.TaskVariable)) // without one it counts as ordinary
	return p.Step.Token != ""
}

// addLife adds the numbers by which the stall watch goes.
func (ps processes) addLife(node *survey.Node, j procfs.Job, s settings.Settings) {
	node.Activity = procfs.Activity(j.Tops(), slices.Concat(ps.monitors, ps.daemons)...)
	node.Writes = procfs.Writes(proctree.Without(ps.work, ps.daemons))
	var pids []int
	for _, p := range ps.daemons {
		pids = append(pids, p.PID)
	}
	if len(pids) > 0 {
		node.Toil.Activity = procfs.Activity(pids, ps.monitors...)
		node.Toil.Effort = procfs.Effort(pids, cmp.Or(s.StallTimeout, s.StartupTimeout)/busyShare)
	}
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

// namesOf leaves out the steps, whose tasks are named on their nodes.
func namesOf(all []*proctree.Process) (names []string) {
	for _, p := range all {
		if !p.IsStep() {
			names = append(names, p.String())
		}
	}
	return names
}
