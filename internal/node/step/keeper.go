package step

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime"
	"strconv"
	"strings"
	"syscall"

	"github.com/mattn/go-isatty"
	"golang.org/x/sys/unix"

	"xbatch/internal/job"
	"xbatch/internal/linux"
	"xbatch/internal/node/wire"
	"xbatch/internal/plan"
	"xbatch/internal/slurm"
)

// The keeper's descriptors, after the caller's three.
const (
	callerFD = 3 // takes the status, and shows when the caller has gone
	logFD    = 4 // takes the output after that
)

// startKeeper leaves a daemon step to a process that outlives this one, and waits for its launch.
func startKeeper(srun slurm.Program, args []string, env job.Env, input string) (job.Status, error) {
	stdin, err := openInput(input)
	if err != nil {
		return job.Status{}, err
	}
	log := openLog(env)
	defer runtime.KeepAlive([]*os.File{stdin, log}) // they may be our own, and we are about to exit
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return job.Status{}, err
	}
	// It must hold none of the caller's pipes and locks.
	entries, _ := os.ReadDir("/proc/self/fd") // without /proc the next line fails anyway
	for _, entry := range entries {
		if fd, err := strconv.Atoi(entry.Name()); err == nil && fd > 2 {
			syscall.CloseOnExec(fd)
		}
	}
	_, err = syscall.ForkExec("/proc/self/exe", append([]string{"xguard", "keep", srun.Path}, args...), &syscall.ProcAttr{
		Env: env.With(srun.Trail), Files: []uintptr{stdin.Fd(), 1, 2, uintptr(pair[1]), log.Fd()}, Sys: &syscall.SysProcAttr{Setsid: true},
	})
	unix.Close(pair[1])
	if err != nil {
		return job.Status{}, fmt.Errorf("cannot start the keeper of the daemon step: %w", err)
	}
	var status job.Status
	if _, err := fmt.Fscanln(os.NewFile(uintptr(pair[0]), "keeper"), &status.Code); err != nil {
		return status, errors.New("the keeper of the daemon step ended before the launch did")
	}
	return status, nil
}

// openInput returns what the launcher reads. A terminal stays with the caller.
func openInput(input string) (*os.File, error) {
	switch {
	case strings.EqualFold(input, "none"):
	case strings.Trim(input, "0123456789-") != "" && !strings.EqualFold(input, "all"):
		return os.Open(input)
	case !isatty.IsTerminal(0):
		return os.Stdin, nil
	}
	return os.Open(os.DevNull)
}

// openLog returns the terminal, or else the job's log, or else the caller's own if that is a file.
func openLog(env job.Env) *os.File {
	for _, path := range []string{"/dev/tty", jobLogPath(env)} {
		if info, err := os.Stat(path); err != nil || path != "/dev/tty" && !info.Mode().IsRegular() {
			continue
		}
		if f, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|syscall.O_NOCTTY, 0); err == nil {
			return f
		}
	}
	// The caller may not be appending, so we must share its offset.
	if info, err := os.Stderr.Stat(); err == nil && info.Mode().IsRegular() {
		return os.Stderr
	}
	f, _ := os.OpenFile(os.DevNull, os.O_WRONLY, 0) // ForkExec reports a missing one
	return f
}

// Keep runs srun for a daemon step until the step ends, or TERM says to end it.
func Keep(srunPath string, args []string, env job.Env) job.Status {
	syscall.CloseOnExec(callerFD)
	syscall.CloseOnExec(logFD)
	p, err := plan.Unpack(env.Get(plan.TaskVariable))
	var pipes [3][2]int
	for i := range pipes {
		err = errors.Join(err, unix.Pipe2(pipes[i][:], unix.O_CLOEXEC))
	}
	if err != nil {
		say.Errors(err)
		return job.Status{Code: 1}
	}
	_ = unix.SetNonblock(pipes[0][1], true) // so that Close can interrupt a write
	k := &keeper{tally: tally{token: p.Step.Token}, control: os.NewFile(uintptr(pipes[0][1]), "control"), toSrun: make(chan os.Signal, 1)}
	srun := slurm.Program{Name: "srun", Path: srunPath, Trail: slurm.TrailPrefix + "SRUN=" + env.Get(slurm.TrailPrefix+"SRUN")}
	return k.keep(launch{srun: srun, args: args, env: env, plan: p}, pipes)
}

type keeper struct {
	tally
	control             *os.File // srun's stdin
	toSrun              chan os.Signal
	released, dismissed bool
}

func (k *keeper) keep(l launch, pipes [3][2]int) job.Status {
	stop := make(chan os.Signal, 2)
	signal.Notify(stop, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGINT)
	callerGone, ended := make(chan struct{}), make(chan job.Status, 1)
	go func() {
		_, _ = io.Copy(io.Discard, os.NewFile(callerFD, "caller")) // any end is the caller's
		close(callerGone)
	}()
	go func() {
		status, err := l.run([]uintptr{uintptr(pipes[0][0]), uintptr(pipes[1][1]), uintptr(pipes[2][1])}, k.toSrun)
		if err != nil {
			say.Errors(err)
			status.Code = 1
		}
		unix.Close(pipes[1][1])
		unix.Close(pipes[2][1])
		ended <- status
	}()
	released := make(chan struct{})
	go k.feed(released)
	for stdout, stderr := lines(pipes[1][0]), lines(pipes[2][0]); stdout != nil || stderr != nil; {
		select {
		case line, open := <-stdout: // only a task without a guard writes here
			if k.write(1, []byte(line)); !open {
				stdout = nil
			}
		case line, open := <-stderr:
			if k.route(line); !open {
				stderr = nil
			}
			if !k.released && k.launched() {
				l.tell(wire.Launched)
				k.release(0)
				close(released)
			}
		case <-callerGone:
			if callerGone = nil; !k.released {
				k.dismiss()
			}
		case <-stop:
			k.dismiss()
		}
	}
	status := <-ended
	if k.failure != 0 {
		status = job.Status{Code: k.failure}
	}
	k.release(status.Number())
	return job.Status{}
}

func lines(fd int) <-chan string {
	out := make(chan string, 64)
	go func() {
		defer close(out)
		for reader := bufio.NewReader(os.NewFile(uintptr(fd), "srun")); ; {
			line, err := reader.ReadSlice('\n')
			if len(line) > 0 {
				out <- string(line)
			}
			if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
				return
			}
		}
	}()
	return out
}

// feed passes the caller's stdin on until the launch is over. It polls, since a blocked read
// would keep the caller's pipe open.
func (k *keeper) feed(released <-chan struct{}) {
	defer k.control.WriteString(wire.Frame{Kind: wire.Stdin}.Line(k.token)) //nolint:errcheck // a closed pipe has the same effect
	buffer := make([]byte, wire.MaxData)
	for {
		select {
		case <-released:
			return
		default:
		}
		if ready, _ := unix.Poll([]unix.PollFd{{Fd: 0, Events: unix.POLLIN}}, 100); ready <= 0 {
			continue
		}
		n, _ := unix.Read(0, buffer)
		if n <= 0 {
			return
		}
		if _, err := k.control.WriteString(wire.Frame{Kind: wire.Stdin, Data: buffer[:n]}.Line(k.token)); err != nil {
			return
		}
	}
}

func (k *keeper) route(line string) {
	switch to, text := k.take(line); {
	case to != fromSlurm:
		k.write(int(to), text)
	case !k.dismissed && (!k.released || !endsAllocation(line)):
		k.write(2, text)
	}
	if k.failure != 0 { // the other tasks stop theirs
		k.control.Close()
	}
}

// endsAllocation reports whether Slurm is taking the end of a job for an accident to its daemons.
func endsAllocation(line string) bool {
	return strings.Contains(line, " CANCELLED AT ") || strings.Contains(line, "Job step aborted") || strings.Contains(line, "Force Terminated")
}

func (k *keeper) write(fd int, text []byte) {
	if k.released {
		fd = logFD
	}
	linux.WriteAll(fd, text)
}

// dismiss ends the step. Tasks take the end of their stdin for that, which costs no request.
func (k *keeper) dismiss() {
	k.control.Close()
	if !k.dismissed && (!k.heard || k.unguarded) {
		k.toSrun <- syscall.SIGTERM
	}
	k.dismissed = true
}

// release lets the caller go, with its pipes.
func (k *keeper) release(status int) {
	if k.released {
		return
	}
	k.released = true
	if null, err := unix.Open(os.DevNull, unix.O_RDWR|unix.O_CLOEXEC, 0); err == nil {
		for fd := range 3 {
			_ = unix.Dup3(null, fd, 0) // at worst the caller's pipe stays open
		}
		unix.Close(null)
	}
	linux.WriteAll(callerFD, []byte(strconv.Itoa(status)+"\n"))
}
