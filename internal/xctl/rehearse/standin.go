package rehearse

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"
	"time"

	"xbatch/internal/job"
	"xbatch/internal/linux"
	"xbatch/internal/node/ipc"
	"xbatch/internal/slurm/options"
)

const socketVariable = "XBATCH_REHEARSAL"

var commands = []string{"srun", "sbatch", "squeue", "scontrol", "scancel"}

// Invoked reports whether this program was started as one of Slurm's commands in a rehearsal.
func Invoked() bool {
	return os.Getenv(socketVariable) != "" && slices.Contains(commands, filepath.Base(os.Args[0]))
}

// StandIn does as much of that command as a rehearsal needs.
func StandIn() job.Status {
	var (
		status job.Status
		err    error
	)
	name, args := filepath.Base(os.Args[0]), os.Args[1:]
	switch name {
	case "srun":
		status, err = runTask(args)
	case "sbatch":
		fmt.Fprintln(os.Stderr, "rehearsal: sbatch submits nothing here")
	default:
		var reply string
		reply, err = callController(name, args...)
		fmt.Print(reply)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "rehearsal:", err)
		return job.Status{Code: 1}
	}
	return status
}

func callController(name string, args ...string) (string, error) {
	return ipc.Call[string](os.Getenv(socketVariable), 5*time.Second, append([]string{name}, args...))
}

// runTask runs a step as one task.
func runTask(args []string) (job.Status, error) {
	line, err := options.Scanner{Command: options.Srun}.ScanLine(args)
	if err != nil || len(line.Operands()) == 0 {
		return job.Status{}, errors.Join(errors.New("srun needs a command, and knows no plugin's options here"), err)
	}
	signals, argv := make(chan os.Signal, 4), line.Operands()
	signal.Notify(signals, syscall.SIGUSR1, syscall.SIGUSR2)
	path := linux.Search(argv[0], ".", filepath.SplitList(os.Getenv("PATH"))...)
	pid, err := syscall.ForkExec(path, argv, &syscall.ProcAttr{
		Env:   job.Env(os.Environ()).With("SLURM_STEP_ID=" + strconv.Itoa(os.Getpid())),
		Files: []uintptr{0, 1, 2},
		Sys:   &syscall.SysProcAttr{Setpgid: true},
	})
	if err != nil {
		return job.Status{}, fmt.Errorf("cannot run %s: %w", argv[0], err)
	}
	defer linux.Relay(pid, signals, 0)()
	_, err = callController("srun", strconv.Itoa(pid))
	return job.Status{Code: linux.Wait(pid).Number()}, err
}
