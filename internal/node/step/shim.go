package step

import (
	"bufio"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"xbatch/internal/job"
	"xbatch/internal/linux"
	"xbatch/internal/plan"
	"xbatch/internal/slurm"
)

// Shim is the srun, scontrol or squeue that a guarded job finds on its PATH.
func Shim(name string, args []string, env job.Env) job.Status {
	if name == "srun" {
		return Run(args, env, nil)
	}
	program, err := slurm.Find(name, env)
	status := job.Status{Code: 127}
	switch {
	case err != nil:
	case program.Again || !showsCommand(name, args, env):
		err = program.Exec(args, env)
	default:
		status, err = showUsersPaths(program, args, env)
	}
	say.Errors(err)
	return status
}

// execJobsSrun becomes the srun on the PATH of a guarded job. It returns only an error.
func execJobsSrun(install plan.Install, args []string, env job.Env) error {
	// If its guard cannot start, that script runs the next srun on PATH, which may be a link to us.
	const variable = slurm.TrailPrefix + "SHIM"
	path, pid := install.Shims()+"/srun", strconv.Itoa(os.Getpid())
	if env.Get(variable) == pid {
		return fmt.Errorf("%s has handed it back", path)
	}
	return slurm.Program{Name: "srun", Path: path, Trail: variable + "=" + pid}.Exec(args, env)
}

// showsCommand reports whether the call may print the path of a job's script.
func showsCommand(name string, args []string, env job.Env) bool {
	text := strings.ToLower(strings.Join(args, " "))
	if name == "scontrol" { // it takes any start of "show job"
		words := slices.DeleteFunc(strings.Fields(text), func(arg string) bool { return strings.HasPrefix(arg, "-") })
		return len(words) > 1 && strings.HasPrefix(words[0], "sh") && strings.HasPrefix(words[1], "j")
	}
	text += strings.ToLower(" " + env.Get("SQUEUE_FORMAT") + " " + env.Get("SQUEUE_FORMAT2"))
	for _, field := range strings.Split(text, "%")[1:] {
		field = strings.TrimLeft(field, ".0123456789")
		if strings.HasPrefix(field, "o") || strings.HasPrefix(field, "all") {
			return true
		}
	}
	return strings.Contains(text, "command") || strings.Contains(text, "--json") || strings.Contains(text, "--yaml")
}

// showUsersPaths runs the program, and names the users' files where it names our staged ones.
// Scripts find their own directory that way.
func showUsersPaths(program slurm.Program, args []string, env job.Env) (job.Status, error) {
	output, err := newPipe()
	if err != nil {
		return job.Status{Code: 1}, err
	}
	pid, err := program.Start(args, env, []uintptr{0, uintptr(output.write), 2}, false)
	unix.Close(output.write)
	if err != nil {
		return job.Status{Code: 127}, err
	}
	reader := bufio.NewReader(os.NewFile(uintptr(output.read), program.Name))
	for {
		line, readErr := reader.ReadString('\n')
		if strings.Contains(line, `\/xbatch`) { // JSON, which needs no such escape
			line = strings.ReplaceAll(line, `\/`, "/")
		}
		if _, err := os.Stdout.WriteString(slurm.Unstage(line)); err != nil {
			return job.Status{Code: 1}, err
		}
		if readErr != nil {
			return linux.Wait(pid), nil
		}
	}
}
