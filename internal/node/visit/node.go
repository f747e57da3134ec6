package visit

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"time"

	"xbatch/internal/job"
	"xbatch/internal/linux"
	"xbatch/internal/node/procfs"
	"xbatch/internal/node/proctree"
	"xbatch/internal/plan"
	"xbatch/internal/record"
	"xbatch/internal/settings"
	"xbatch/internal/survey"
)

// Serve is a visit's task. It always succeeds, so that it leaves no mark on the job's exit code.
func Serve(token string, env job.Env) job.Status {
	origin, _ := linux.Restore(env) // at worst the environment is as bash left it
	var r survey.Request
	p, err := plan.Unpack(origin.Env.Get(plan.TaskVariable))
	if err = cmp.Or(err, json.Unmarshal([]byte(origin.Env.Get(requestVariable)), &r)); err == nil {
		env = origin.Env.Without(requestVariable, plan.TaskVariable, plan.LauncherVariable)
		answer := func(node survey.Node) { err = writeAnswer(os.Stdout, token, node) }
		if r.Purpose == survey.Save {
			askBareSteps(r, p.Settings, env, answer)
		} else {
			answer(Here(r, p.Settings, env))
		}
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "xbatch:", err)
	}
	return job.Status{}
}

// Here answers any request but a Save on this node, for the job that has env.
func Here(r survey.Request, s settings.Settings, env job.Env) survey.Node {
	node := survey.Node{Name: env.Get("SLURMD_NODENAME")}
	deadline := time.Now().Add(commandTime(r.Purpose, s))
	switch r.Purpose {
	case survey.Health:
		node.Outputs = []survey.Output{run(deadline, env, s.HealthCommand)}
	case survey.Stacks:
		for _, pid := range r.PIDs[node.Name] {
			out := run(deadline, env, s.StackCommand+" "+strconv.Itoa(pid))
			out.PID = pid
			node.Outputs = append(node.Outputs, out)
		}
	case survey.Order:
		node.Events = []record.Event{order(r.Cause, env)}
	case survey.Watch:
		look(&node, procfs.FindJob(env), s)
	case survey.Status:
		describe(&node, procfs.FindJob(env), s, env)
	}
	return node
}

func run(deadline time.Time, env job.Env, command string) survey.Output {
	const maxLines = 40
	lines, err := linux.Command{Argv: linux.Shell(command), Env: env, Limit: time.Until(deadline)}.Run()
	out := survey.Output{Lines: lines[:min(len(lines), maxLines)]}
	if err != nil {
		failure, _ := errors.AsType[linux.Failure](err)
		out.Failure, out.Unrunnable = err.Error(), failure.Code == 126 || failure.Code == 127
	}
	return out
}

// look returns the processes that it has described.
func look(node *survey.Node, j procfs.Job, s settings.Settings) []*proctree.Process {
	trees := procfs.Read(j.Tops())
	node.Activity, node.Kills = procfs.Activity(j.Tops()), procfs.StepKills(j.Bare)
	if p := proctree.Supervisor(trees, s); p != nil {
		node.Supervisor = p.Name
	}
	for _, p := range proctree.Programs(trees, s) {
		node.Groups = append(node.Groups, groupOf(p, node.Name))
	}
	slices.SortStableFunc(node.Groups, func(a, b survey.Group) int { return a.Members[0].Rank - b.Members[0].Rank })
	node.Groups = survey.Merge(node.Groups)
	return trees
}

func groupOf(p *proctree.Process, node string) survey.Group {
	kind := survey.Kind{Program: p.Name, State: survey.Sleeping, Wait: procfs.WaitChannel(p.PID)}
	switch procfs.Lookup(p.ID).Code {
	case 'R':
		kind.State, kind.Wait = survey.Running, ""
	case 'D':
		kind.State = survey.Blocked
	case 'T', 't':
		kind.State, kind.Wait = survey.Stopped, ""
	}
	member := survey.Member{Node: node, PID: p.PID}
	member.Rank, kind.Ranked = job.Rank(procfs.Environ(p.PID))
	return survey.Group{Kind: kind, Count: 1, Members: []survey.Member{member}}
}
