package procfs

import (
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"xbatch/internal/job"
	"xbatch/internal/node/proctree"
)

// Job is the top processes of a job on this node.
type Job struct {
	// Guarded are the children of its guards, and Bare the tops of its steps without one.
	Guarded, Bare []int
	// Others are those of a script without a guard, and of the user's logins to the node.
	Others     []int
	TaskGuards []int
	// Script is the top process of the batch step, or 0 if that is on another node.
	Script        int
	HasBatchGuard bool
	// ofScript are the tops that no srun has started.
	ofScript []int
}

// Tops lists all but the guards.
func (j Job) Tops() []int { return slices.Concat(j.Guarded, j.Bare, j.Others) }

// FindJob finds the job that this process runs in, with env. It goes by the job's cgroup, or
// without one by the variables that Slurm has set.
func FindJob(env job.Env) Job {
	stepOf := stepByCgroup()
	if stepOf == nil {
		stepOf = stepByEnvironment(env)
	}
	daemon := findStepd(env)
	steps := map[int]string{}
	states := map[int]State{}
	for _, pid := range All() {
		step := stepOf(pid)
		if step == "" || step == "extern" && !isOwn(pid) { // Slurm keeps a sleep of its own there
			continue
		}
		state := StateOf(pid)
		if !state.Ended && !daemon.isLike(state) {
			steps[pid], states[pid] = step, state
		}
	}
	var j Job
	for _, pid := range slices.Sorted(maps.Keys(steps)) {
		if _, below := steps[states[pid].Parent]; below {
			continue
		}
		if steps[pid] == "batch" && (j.Script == 0 || states[pid].Start < states[j.Script].Start) {
			j.Script = pid
		}
		j.add(pid, steps[pid])
	}
	return j
}

// add takes in a top process. A guard's helpers belong to its other threads, and are left out.
func (j *Job) add(pid int, step string) {
	p := proctree.Process{Argv: Argv(pid)}
	switch {
	case p.IsGuard("batch"):
		children := threadChildren(pid, strconv.Itoa(pid))
		j.Guarded, j.ofScript = append(j.Guarded, children...), append(j.ofScript, children...)
		j.HasBatchGuard = true
	case p.IsGuard("task"):
		j.Guarded = append(j.Guarded, threadChildren(pid, strconv.Itoa(pid))...)
		j.TaskGuards = append(j.TaskGuards, pid)
	case p.IsGuard("visit") || p.IsGuard("listen") || p.IsGuard("watch") || p.StartsGuard():
	case step == "batch" || step == "extern":
		j.Others = append(j.Others, pid)
		j.ofScript = append(j.ofScript, pid)
	default:
		j.Bare = append(j.Bare, pid)
	}
}

// stepByCgroup returns a function that names the step of a process in this job, or gives "".
func stepByCgroup() func(pid int) string {
	for line := range strings.Lines(read(os.Getpid(), "cgroup")) {
		if dir, _, found := strings.Cut(line, "/step_"); found {
			return func(pid int) string {
				_, rest, _ := strings.Cut("\n"+read(pid, "cgroup"), "\n"+dir+"/step_")
				return rest[:max(strings.IndexAny(rest, "/\n"), 0)]
			}
		}
	}
	return nil
}

func stepByEnvironment(own job.Env) func(pid int) string {
	return func(pid int) string {
		if !isOwn(pid) {
			return ""
		}
		env := Environ(pid)
		for _, name := range []string{"SLURM_JOB_ID", "SLURMD_NODENAME"} {
			value := env.Get(name)
			if value == "" || value != own.Get(name) {
				return ""
			}
		}
		return job.Step(env)
	}
}

func isOwn(pid int) bool {
	var stat unix.Stat_t
	return unix.Stat(file(pid, ""), &stat) == nil && int(stat.Uid) == os.Getuid()
}

// Environ returns the variables that a process was started with, or none if they cannot be read.
func Environ(pid int) job.Env {
	return strings.Split(unlessStuck(pid, func() string { return read(pid, "environ") }), "\x00")
}

// WaitChannel names the kernel's function in which a process sleeps, or is "".
func WaitChannel(pid int) string {
	name, _, _ := strings.Cut(read(pid, "wchan"), ".") // the compiler adds such ends as .constprop.0
	return strings.TrimPrefix(name, "0")
}

// Output returns the file that takes a process's stdout, and when it was last written. It is called
// on the writer's node, where no cache is stale.
func Output(pid int) (path string, written time.Time, ok bool) {
	text := unlessStuck(pid, func() string {
		info, err := os.Stat(file(pid, "fd/1"))
		switch {
		case err != nil || !info.Mode().IsRegular():
			return ""
		case info.Size() == 0:
			return time.Time{}.Format(time.RFC3339)
		default:
			return info.ModTime().Format(time.RFC3339)
		}
	})
	written, err := time.Parse(time.RFC3339, text)
	path, _ = os.Readlink(file(pid, "fd/1")) // without it the time is missing too
	return path, written, err == nil
}
