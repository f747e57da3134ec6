// Package slurm finds Slurm's commands and calls them.
package slurm

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"xbatch/internal/job"
)

// ShimFile is the file that identifies a directory of our stand-ins for Slurm's commands.
const ShimFile = ".xbatch-shims"

// TrailPrefix starts the variables that list the programs which a call has passed through.
const TrailPrefix = "XBATCH_VIA_"

// Program is one of Slurm's commands, or a site's wrapper for it.
type Program struct {
	Name, Path string
	// Trail is a variable to run it with. A wrapper may call us again, and we must then go on
	// to the next candidate.
	Trail string
	// Again means that this has happened: the arguments are already rewritten.
	Again bool
}

// Find returns the command name: the one that XBATCH_NAME gives, or the first on PATH that is not ours.
func Find(name string, env job.Env) (Program, error) {
	variable := "XBATCH_" + strings.ToUpper(name)
	// The variable is exported to jobs and steps, where it must count for nothing.
	trailVariable := TrailPrefix + strings.ToUpper(name)
	context := env.Get("SLURM_JOB_ID") + "." + env.Get("SLURM_STEP_ID")
	trail := filepath.SplitList(env.Get(trailVariable))
	if len(trail) == 0 || trail[0] != context {
		trail = []string{context}
	}
	found := func(path string) (Program, error) {
		return Program{name, path, trailVariable + "=" + strings.Join(append(trail, path), ":"), len(trail) > 1}, nil
	}
	given := env.Get(variable)
	if given != "" && !slices.Contains(trail, given) {
		if !isExecutable(given) || isOurs(given) {
			return Program{}, fmt.Errorf("%s=%s is not Slurm's %s: give its full path, or unset the variable",
				variable, given, name)
		}
		return found(given)
	}
	var early []string
	passedOurs := false
	for _, dir := range filepath.SplitList(env.Get("PATH")) {
		path := filepath.Join(dir, name)
		switch {
		case !isExecutable(path) || slices.Contains(trail, path):
		case isOurs(path):
			passedOurs = true
		case passedOurs || filepath.Base(os.Args[0]) != name:
			return found(path)
		default: // called by Slurm's name, we were called by what stands before us
			early = append(early, path)
		}
	}
	if len(early) > 0 {
		return found(early[0])
	}
	return Program{}, fmt.Errorf("there is no %s on PATH: load Slurm's module, or set %s to its full path",
		name, variable)
}

// Exec becomes the program. It returns only an error.
func (p Program) Exec(args []string, env job.Env) error {
	err := syscall.Exec(p.Path, p.Argv(args), env.With(p.Trail))
	return fmt.Errorf("cannot run %s: %w", p.Path, err)
}

// Start runs the program as a child that dies with this process. Linux ties that to our thread,
// which Go ends only if a goroutine exits while locked to it.
func (p Program) Start(args []string, env job.Env, files []uintptr, ownGroup bool) (pid int, err error) {
	pid, err = syscall.ForkExec(p.Path, p.Argv(args), &syscall.ProcAttr{
		Env:   env.With(p.Trail),
		Files: files,
		Sys:   &syscall.SysProcAttr{Setpgid: ownGroup, Pdeathsig: syscall.SIGKILL},
	})
	if err != nil {
		return 0, fmt.Errorf("cannot run %s: %w", p.Path, err)
	}
	return pid, nil
}

// Argv puts the program's own name before args. Slurm 22.05 refuses --signal=B: under any other.
func (p Program) Argv(args []string) []string { return append([]string{p.Name}, args...) }

// IsScript reports whether the program is a site's wrapper, as far as that shows.
func (p Program) IsScript() bool {
	f, err := os.Open(p.Path)
	if err != nil {
		return false // no interpreter could read it either
	}
	defer f.Close()
	var start [2]byte
	_, _ = f.Read(start[:]) // what is shorter is no script
	return string(start[:]) == "#!"
}

func isExecutable(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0
}

func isOurs(path string) bool {
	if _, err := os.Lstat(filepath.Join(filepath.Dir(path), ShimFile)); err == nil {
		return true
	}
	target, err := filepath.EvalSymlinks(path)
	if err == nil && slices.Contains([]string{"xbatch", "xrun"}, filepath.Base(target)) {
		return true
	}
	self, _ := os.Stat("/proc/self/exe") // SameFile is false for a missing one
	other, _ := os.Stat(path)
	return os.SameFile(self, other)
}

// FindSrun is Find for a process in a job, which may not have the environment of its submission.
func FindSrun(srun, slurmDir string, env job.Env) (Program, error) {
	_, set := env.Lookup("XBATCH_SRUN")
	if !set && srun != "" {
		env = env.With("XBATCH_SRUN=" + srun)
	}
	if slurmDir != "" {
		// An empty item would be the working directory.
		env = env.With("PATH=" + strings.TrimPrefix(env.Get("PATH")+":"+slurmDir, ":"))
	}
	return Find("srun", env)
}
