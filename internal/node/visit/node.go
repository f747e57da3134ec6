package visit

import (
	"errors"
	"slices"
	"strconv"
	"time"

	"xbatch/internal/job"
	"xbatch/internal/linux"
	"xbatch/internal/node/procfs"
	"xbatch/internal/node/proctree"
	"xbatch/internal/settings"
	"xbatch/internal/survey"
)

// Here answers any request but a Save or an Order on this node, for the job that has env.
func Here(r survey.Request, s settings.Settings, env job.Env) survey.Node {
	node := survey.Node{Name: env.Get("SLURMD_NODENAME")}
	deadline := time.Now().Add(commandTime(r.Purpose, s))
	switch r.Purpose {
	case survey.Health:
		node.Outputs = []survey.Output{runCommand(s.HealthCommand, env, deadline)}
	case survey.Stacks:
		for _, pid := range r.PIDs[node.Name] {
			out := runCommand(s.StackCommand+" "+strconv.Itoa(pid), env, deadline)
			out.PID = pid
			node.Outputs = append(node.Outputs, out)
		}
	case survey.Watch:
		j := procfs.FindJob(env)
		found := readProcesses(j, s)
		addProcesses(&node, j, found.work, s)
		found.addLife(&node, j, s)
	case survey.Status:
		addStatus(&node, procfs.FindJob(env), s, env)
	}
	return node
}

func runCommand(command string, env job.Env, deadline time.Time) survey.Output {
	const maxLines = 40
	lines, err := linux.Command{Argv: linux.Shell(command), Env: env, Limit: time.Until(deadline)}.Run()
	out := survey.Output{Lines: lines[:min(len(lines), maxLines)]}
	if err != nil {
		failure, _ := errors.AsType[linux.Failure](err)
		out.Failure = err.Error()
		out.Unrunnable = failure.Code == 126 || failure.Code == 127
	}
	return out
}

// addProcesses describes trees, which are the processes of j without its monitors.
func addProcesses(node *survey.Node, j procfs.Job, trees []*proctree.Process, s settings.Settings) {
	node.Kills = procfs.StepKills(j.Bare)
	stopped := procfs.Stopped(slices.Concat(j.Tops(), j.TaskGuards))
	node.Stopped = len(stopped)
	supervisor := proctree.Supervisor(trees, s)
	if supervisor != nil {
		node.Supervisor = supervisor.Name
	}
	var groups []survey.Group
	for _, p := range proctree.Programs(trees, s) {
		groups = append(groups, groupOf(p, node.Name, stopped[p.PID]))
	}
	slices.SortStableFunc(groups, func(a, b survey.Group) int { return a.Members[0].Rank - b.Members[0].Rank })
	node.Groups = survey.Merge(groups)
}

// groupOf returns a group of one.
func groupOf(p *proctree.Process, node string, stopped bool) survey.Group {
	kind := survey.Kind{Program: p.Name}
	code := procfs.Lookup(p.ID).Code
	switch {
	case stopped:
		kind.State = survey.Stopped
	case code == 'R':
		kind.State = survey.Running
	case code == 'D':
		kind.State, kind.Wait = survey.Blocked, procfs.WaitChannel(p.PID)
	default:
		kind.State, kind.Wait = survey.Sleeping, procfs.WaitChannel(p.PID)
	}
	member := survey.Member{Node: node, PID: p.PID}
	member.Rank, kind.Ranked = job.Rank(procfs.Environ(p.PID))
	return survey.Group{Kind: kind, Count: 1, Members: []survey.Member{member}}
}
