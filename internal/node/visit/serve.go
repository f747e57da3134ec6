package visit

import (
	"encoding/json"
	"fmt"
	"os"

	"xbatch/internal/job"
	"xbatch/internal/linux"
	"xbatch/internal/plan"
	"xbatch/internal/survey"
)

// Serve is a visit's task. It always succeeds, so that it does not change the job's exit code.
func Serve(token string, env job.Env) job.Status {
	origin, _ := linux.Restore(env) // at worst the environment is as bash left it
	if err := serve(token, origin.Env); err != nil {
		fmt.Fprintln(os.Stderr, "xbatch:", err)
	}
	return job.Status{}
}

func serve(token string, env job.Env) error {
	p, err := plan.Unpack(env.Get(plan.TaskVariable))
	if err != nil {
		return err
	}
	var r survey.Request
	if err := json.Unmarshal([]byte(env.Get(requestVariable)), &r); err != nil {
		return err
	}
	env = env.Without(requestVariable, plan.TaskVariable, plan.LauncherVariable)
	send := func(node survey.Node) {
		err = writeAnswer(os.Stdout, token, answer{Node: node, GPUs: len(stepGPUs(env))})
	}
	switch r.Purpose {
	case survey.Save:
		askBareSteps(r, p.Settings, env, send)
	case survey.Order:
		receipt := order(r.Cause, p.Install, env)
		send(survey.Node{Name: env.Get("SLURMD_NODENAME"), Receipt: &receipt})
	case survey.Tasks, survey.AllTasks:
		send(tasksHere(r.Purpose, env))
	case survey.Vacate:
		send(Vacate(env))
	default:
		send(Here(r, p.Settings, env))
	}
	return err
}
