package visit

import (
	"slices"
	"syscall"
	"time"

	"xbatch/internal/job"
	"xbatch/internal/node/procfs"
	"xbatch/internal/survey"
)

// killTime is how long processes have to die of KILL. One that holds much memory, or a GPU, takes seconds.
const killTime = 30 * time.Second

// tasksHere answers Tasks and AllTasks.
func tasksHere(purpose survey.Purpose, env job.Env) survey.Node {
	j := procfs.FindJob(env)
	if purpose == survey.Tasks {
		j.TaskGuards = slices.DeleteFunc(j.TaskGuards, guardsDaemon)
	}
	return nodeWith(slices.Concat(j.TaskGuards, j.Bare), env)
}

// Vacate kills all that runs for the job on this node, but for the batch guard and its helpers. It answers
// with what survives.
func Vacate(env job.Env) survey.Node {
	for end := time.Now().Add(killTime); ; time.Sleep(100 * time.Millisecond) {
		j := procfs.FindJob(env)
		tops := slices.Concat(j.Tops(), j.TaskGuards)
		node := nodeWith(tops, env)
		if len(node.Groups) == 0 || time.Now().After(end) {
			return node
		}
		for state := range procfs.Walk(tops) {
			procfs.Signal(state.ID, syscall.SIGKILL)
		}
	}
}

func nodeWith(pids []int, env job.Env) survey.Node {
	node := survey.Node{Name: env.Get("SLURMD_NODENAME")}
	var groups []survey.Group
	for _, pid := range pids {
		state := procfs.StateOf(pid)
		if !state.Ended {
			members := []survey.Member{{Node: node.Name, PID: pid}}
			groups = append(groups, survey.Group{Kind: survey.Kind{Program: state.Name}, Count: 1, Members: members})
		}
	}
	node.Groups = survey.Merge(groups)
	return node
}
