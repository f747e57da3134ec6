package guard

import (
	"slices"

	"xbatch/internal/job"
	"xbatch/internal/node/lifecycle/event"
	"xbatch/internal/node/lifecycle/restart"
	"xbatch/internal/node/procfs"
	"xbatch/internal/node/proctree"
	"xbatch/internal/node/wire"
	"xbatch/internal/slurm"
)

// nodes are those of a job with spares, in Slurm's order.
type nodes struct{ all, working []string }

// findNodes gives the zero Roster for a job without spares.
func (b *batch) findNodes() (roster restart.Roster, err error) {
	if b.plan.Job.Nodes == 0 {
		return roster, nil
	}
	b.nodes.all, err = b.client.Hosts(b.origin.Env.Get("SLURM_JOB_NODELIST"))
	if len(b.nodes.all) > b.plan.Job.Nodes {
		roster = restart.NewRoster(b.nodes.all, b.plan.Job.Node, b.plan.Job.Nodes)
	}
	return roster, err
}

// show returns env as it would be with the working nodes alone, and a list of the others.
func (n *nodes) show(env job.Env, working []string, client slurm.Client) (narrowed job.Env, hidden string) {
	var others []string
	n.working = nil
	for _, name := range n.all {
		if slices.Contains(working, name) {
			n.working = append(n.working, name)
		} else {
			others = append(others, name)
		}
	}
	return env.OnNodes(n.all, n.working, client.List(n.working)), client.List(others)
}

// placement is a step that holds some of the working nodes. Where it has chosen for itself, only their
// number is known.
type placement struct {
	srun  proctree.ID
	count int
	nodes []string
}

// place chooses the nodes of a step, if that is open.
func (b *batch) place(r wire.Placement) (chosen []string) {
	b.steps.placed = slices.DeleteFunc(b.steps.placed, func(p placement) bool { return hasEnded(p.srun) })
	if r.IsOpen {
		isSilent := func(name string) bool { return slices.Contains(b.silent, name) }
		chosen = choose(r, slices.DeleteFunc(slices.Clone(b.nodes.working), isSilent), b.steps.placed)
	}
	if r.Overlaps {
		return chosen
	}
	b.steps.placed = append(b.steps.placed, placement{procfs.StateOf(r.PID).ID, r.Nodes, chosen})
	taken := 0
	for _, p := range b.steps.placed {
		taken += p.count
	}
	if taken > len(b.nodes.working) {
		b.emit(event.StepsShare{})
	}
	return chosen
}

// choose takes the nodes with the fewest steps, as Slurm takes those that are idle.
func choose(d wire.Placement, working []string, placed []placement) []string {
	if d.Relative != nil {
		rest := working[min(*d.Relative, len(working)):]
		return rest[:min(d.Nodes, len(rest))]
	}
	steps := map[string]int{}
	for _, p := range placed {
		for _, name := range p.nodes {
			steps[name]++
		}
	}
	byLoad := slices.SortedStableFunc(slices.Values(working), func(a, b string) int { return steps[a] - steps[b] })
	return byLoad[:min(d.Nodes, len(byLoad))]
}
