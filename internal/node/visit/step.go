package visit

import (
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"sync"
	"syscall"
	"time"

	"xbatch/internal/job"
	"xbatch/internal/linux"
	"xbatch/internal/node/ipc"
	"xbatch/internal/plan"
	"xbatch/internal/slurm"
	"xbatch/internal/survey"
	"xbatch/rewrite"
)

// requestVariable carries the survey.Request.
const requestVariable = "SLURM_XBATCH_VISIT"

// nodeSet is where a step runs. Slurm's short form of the list fits a command line however many they are.
type nodeSet struct {
	list  string
	count int
}

// runStep runs one srun, and returns the answers by node. It fails only if there is none.
func (c component) runStep(nodes nodeSet, options []string) (map[string]answer, error) {
	token := ipc.NewName()
	srun, err := c.command(nodes, options, token)
	if err != nil {
		return nil, err
	}
	output, err := startWithOutput(srun)
	if err != nil {
		return nil, err
	}
	_ = output.SetReadDeadline(c.deadline) // a pipe takes one
	heard := readAnswers(output, token, nodes.count)
	if len(heard.answers) == 0 && heard.ended {
		output.Close()
		_ = srun.Wait() // the exit code says all
		return nil, heard.failure(srun.ProcessState.ExitCode())
	}
	// The tasks of a Save stay on, and have shells to thaw.
	tasksStay := c.request.Purpose == survey.Save && len(heard.answers) > 0
	if len(heard.answers) < nodes.count && !tasksStay {
		linux.Send(srun.Process.Pid, syscall.SIGTERM)
	}
	cmp.Or(c.Running, new(sync.WaitGroup)).Go(func() {
		defer output.Close()
		_ = output.SetReadDeadline(time.Time{})
		_, _ = io.Copy(io.Discard, output)
		_ = srun.Wait() // the answers say all
	})
	if len(heard.answers) == 0 {
		return nil, errors.New(heard.complaintsOr("no node has answered in time"))
	}
	return heard.answers, nil
}

func (c component) command(nodes nodeSet, options []string, token string) (*exec.Cmd, error) {
	srun, err := slurm.FindSrun(c.Plan.Install.Srun, c.Plan.Install.SlurmDir, c.Env)
	if err != nil {
		return nil, err
	}
	request, err := requestEnv(c.request, c.Plan.Pack())
	if err != nil {
		return nil, err
	}
	args := []string{
		"--nodelist=" + nodes.list,
		"--immediate=1", "--input=none", "--kill-on-bad-exit=0", "--wait=0", "--cpu-bind=none",
	}
	if c.Heterogeneous {
		args = append(args, "--het-group="+strconv.Itoa(c.offset))
	}
	task := rewrite.Visitor(c.Plan, rewrite.Guest, token)
	args = slices.Concat(args, options, task.Args)
	cmd := slurm.SideStep(srun, c.Env, c.JobID, "xbatch-visit", nodes.count, args...)
	cmd.Env = job.Env(cmd.Env).With(task.Env...).With(request...)
	return cmd, nil
}

// requestEnv returns the variables from which Serve learns what to do.
func requestEnv(r survey.Request, packedPlan string) ([]string, error) {
	request, err := json.Marshal(r)
	return []string{requestVariable + "=" + string(request), plan.TaskVariable + "=" + packedPlan}, err
}

// startWithOutput joins both streams in one pipe, so that srun's complaints come among the answers.
func startWithOutput(cmd *exec.Cmd) (*os.File, error) {
	output, input, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer input.Close()
	cmd.Stdout, cmd.Stderr = input, input
	if err := cmd.Start(); err != nil {
		output.Close()
		return nil, err
	}
	return output, nil
}
