package step

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime"
	"slices"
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
	closeInheritedOnExec()
	argv := append([]string{"xguard", "keep", srun.Path}, args...)
	_, err = syscall.ForkExec("/proc/self/exe", argv, &syscall.ProcAttr{
		Env:   env.With(srun.Trail),
		Files: []uintptr{stdin.Fd(), 1, 2, uintptr(pair[1]), log.Fd()},
		Sys:   &syscall.SysProcAttr{Setsid: true},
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

// closeInheritedOnExec keeps the caller's pipes and locks from the keeper.
func closeInheritedOnExec() {
	entries, _ := os.ReadDir("/proc/self/fd") // without /proc no keeper starts anyway
	for _, entry := range entries {
		fd, err := strconv.Atoi(entry.Name())
		if err == nil && fd > 2 {
			syscall.CloseOnExec(fd)
		}
	}
}

// openInput returns what the launcher reads, given srun's --input. A terminal stays with the caller.
func openInput(input string) (*os.File, error) {
	switch {
	case namesInputFile(input):
		return os.Open(input)
	case strings.EqualFold(input, "none") || isatty.IsTerminal(0):
		return os.Open(os.DevNull)
	}
	return os.Stdin, nil
}

// namesInputFile is false for a task's number and for Slurm's own words.
func namesInputFile(input string) bool {
	isWord := strings.EqualFold(input, "none") || strings.EqualFold(input, "all")
	return !isWord && strings.Trim(input, "0123456789-") != ""
}

// openLog returns the terminal, or else the job's log, or else the caller's own if that is a file.
func openLog(env job.Env) *os.File {
	for _, path := range []string{"/dev/tty", jobLogPath(env)} {
		info, err := os.Stat(path)
		if err != nil || path != "/dev/tty" && !info.Mode().IsRegular() {
			continue
		}
		if f, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|syscall.O_NOCTTY, 0); err == nil {
			return f
		}
	}
	// The caller may not be appending, so we must share its offset.
	info, err := os.Stderr.Stat()
	if err == nil && info.Mode().IsRegular() {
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
	stdin, stdinErr := newPipe()
	stdout, stdoutErr := newPipe()
	stderr, stderrErr := newPipe()
	if err := errors.Join(err, stdinErr, stdoutErr, stderrErr); err != nil {
		say.Errors(err)
		return job.Status{Code: 1}
	}
	_ = unix.SetNonblock(stdin.write, true) // so that Close can interrupt a write
	const trail = slurm.TrailPrefix + "SRUN"
	srun := slurm.Program{Name: "srun", Path: srunPath, Trail: trail + "=" + env.Get(trail)}
	k := &keeper{
		tally:   tally{token: p.Step.Token},
		launch:  launch{srun: srun, args: args, env: env, plan: p},
		control: os.NewFile(uintptr(stdin.write), "control"),
		toSrun:  make(chan os.Signal, 1),
	}
	k.keep(stdin, stdout, stderr)
	return job.Status{}
}

type pipe struct{ read, write int }

func newPipe() (pipe, error) {
	var ends [2]int
	err := unix.Pipe2(ends[:], unix.O_CLOEXEC)
	return pipe{ends[0], ends[1]}, err
}

type keeper struct {
	tally
	launch  launch
	control *os.File // srun's stdin
	toSrun  chan os.Signal
	// released means that the caller has its status, and dismissed that the step was told to end.
	released, dismissed bool
}

// keep runs srun on those pipes, and passes on what it prints until it has ended.
func (k *keeper) keep(stdin, stdout, stderr pipe) {
	stop := make(chan os.Signal, 2)
	signal.Notify(stop, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGINT)
	callerGone := watchCaller()
	ended := make(chan job.Status, 1)
	go func() { ended <- k.runSrun(stdin.read, stdout.write, stderr.write) }()
	released := make(chan struct{})
	go k.feed(released)
	outLines, errLines := lines(stdout.read), lines(stderr.read)
	for outLines != nil || errLines != nil {
		select {
		case line, open := <-outLines: // only a task without a guard writes here
			k.write(1, []byte(line))
			if !open {
				outLines = nil
			}
		case line, open := <-errLines:
			k.route(line)
			if !open {
				errLines = nil
			}
			if !k.released && k.launched() {
				k.launch.tell(wire.Launched)
				k.release(0)
				close(released)
			}
		case <-callerGone:
			callerGone = nil
			if !k.released {
				k.dismiss()
			}
		case <-stop:
			k.dismiss()
		}
	}
	status := <-ended
	k.release(cmp.Or(k.failure, status.Number()))
}

// runSrun closes the ends of srun's output when no more can come.
func (k *keeper) runSrun(stdin, stdout, stderr int) job.Status {
	defer unix.Close(stdout)
	defer unix.Close(stderr)
	status, _, err := k.launch.run([]uintptr{uintptr(stdin), uintptr(stdout), uintptr(stderr)}, k.toSrun)
	if err != nil {
		say.Errors(err)
		status.Code = 1
	}
	return status
}

// watchCaller returns a channel that is closed when the caller has gone.
func watchCaller() <-chan struct{} {
	gone := make(chan struct{})
	go func() {
		_, _ = io.Copy(io.Discard, os.NewFile(callerFD, "caller")) // any end is the caller's
		close(gone)
	}()
	return gone
}

func lines(fd int) <-chan string {
	out := make(chan string, 64)
	go func() {
		defer close(out)
		reader := bufio.NewReader(os.NewFile(uintptr(fd), "srun"))
		for {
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
	defer k.sendInput(nil)
	buffer := make([]byte, wire.MaxData)
	for {
		select {
		case <-released:
			return
		default:
		}
		ready, _ := unix.Poll([]unix.PollFd{{Fd: 0, Events: unix.POLLIN}}, 100)
		if ready <= 0 {
			continue
		}
		n, _ := unix.Read(0, buffer)
		if n <= 0 || !k.sendInput(buffer[:n]) {
			return
		}
	}
}

// sendInput reports whether srun still takes any. No data is the end of the input.
func (k *keeper) sendInput(data []byte) bool {
	_, err := k.control.WriteString(wire.Frame{Kind: wire.Stdin, Data: data}.Line(k.token))
	return err == nil
}

func (k *keeper) route(line string) {
	to, text := k.take(line)
	switch {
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
	phrases := []string{" CANCELLED AT ", "Job step aborted", "Force Terminated"}
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(line, phrase) })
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
