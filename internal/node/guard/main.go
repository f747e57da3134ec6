// Package guard runs a job's script or a step's task, and carries out what lifecycle decides.
package guard

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"

	"xbatch/internal/job"
	"xbatch/internal/linux"
	"xbatch/internal/node/step"
	"xbatch/internal/node/visit"
)

// The job's processes and the guard's own helpers differ by the thread that they belong to, so
// the loop must own the main thread. Only an init function can see to that.
func init() {
	if Invoked() && len(os.Args) > 1 && (os.Args[1] == "batch" || os.Args[1] == "task") {
		runtime.LockOSThread()
	}
}

// Invoked reports whether this program was started as the guard. xbatch and xrun may be.
func Invoked() bool { return len(os.Args) > 0 && filepath.Base(os.Args[0]) == "xguard" }

// Main runs the role that args name.
func Main(args []string) job.Status {
	env := job.Env(os.Environ())
	role, args := first(args)
	switch {
	case role == "probe" && len(args) == 1:
		linux.ReserveThreads(linux.SpareThreads + 2) // os/signal takes two more
		answer, err := linux.Probe(args[0])
		if err == nil {
			_, err = fmt.Println(answer)
		}
		return result(err)
	case role == "batch" && len(args) > 0:
		return runBatch(args[0], args[1:], env)
	case role == "off" && len(args) == 1:
		return standAside(args[0], env)
	case role == "task" && len(args) > 0:
		return runTask(args, env)
	case role == "shim" && len(args) > 0:
		origin, _ := linux.Restore(env) // at worst the environment is as bash left it
		return step.Shim(args[0], args[1:], origin.Env)
	case role == "keep" && len(args) > 0:
		return step.Keep(args[0], args[1:], env)
	case role == "visit" && len(args) == 1:
		return visit.Serve(args[0], env)
	case role == "watch":
		return runWatcher(env)
	case role == "listen":
		return listen()
	}
	fmt.Fprintln(os.Stderr, "xguard: this program is started by the scripts that xbatch generates")
	return job.Status{Code: 2}
}

func first(args []string) (string, []string) {
	if len(args) == 0 {
		return "", nil
	}
	return args[0], args[1:]
}

func result(err error) job.Status {
	if err != nil {
		fmt.Fprintln(os.Stderr, "xbatch:", err)
		return job.Status{Code: 1}
	}
	return job.Status{}
}
