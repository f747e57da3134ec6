package guard

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"xbatch/internal/frame"
	"xbatch/internal/lifecycle"
	"xbatch/internal/proc"
	"xbatch/internal/settings"
	"xbatch/internal/slurmopt"
)

// stdinPatience is how long a task may leave megabytes of its input unread.
const stdinPatience = 10 * time.Second

// daemon stands between a daemon step's task and srun, and turns its streams into frames.
type daemon struct {
	task *task
	ends []int // the child's, to close once it has them

	mutex    sync.Mutex // orders the frames
	streams  map[frame.Kind]int
	released bool
	buffer   [32 << 10]byte
}

func newDaemon(t *task) *daemon {
	d := &daemon{task: t, streams: map[frame.Kind]int{}}
	t.child.names = true
	t.log = func(line string) {
		d.drain() // what led to it comes first
		d.mutex.Lock()
		defer d.mutex.Unlock()
		d.send(frame.Stderr, []byte(line))
	}
	return d
}

// open returns the child's first three descriptors. Where the user gave --output, stdout is
// already that file. Slurm cannot do the same for --error, since the frames need stderr.
func (d *daemon) open() ([]uintptr, error) {
	step, files := d.task.plan.Step, []int{0, 1, 1}
	var faults [3]error
	files[0], faults[0] = d.openStdin()
	if !namesFile(step.Output) {
		files[1], faults[1] = d.openStream(frame.Stdout)
	}
	switch {
	case namesFile(step.Error):
		files[2], faults[2] = d.openFile(step.Error)
	case step.Error != "" || !namesFile(step.Output):
		files[2], faults[2] = d.openStream(frame.Stderr)
	}
	return []uintptr{uintptr(files[0]), uintptr(files[1]), uintptr(files[2])}, errors.Join(faults[:]...)
}

func namesFile(stream string) bool {
	return stream != "" && stream != "-" && !strings.EqualFold(stream, "all")
}

func (d *daemon) closeEnds() {
	for _, fd := range d.ends {
		unix.Close(fd)
	}
}

func (d *daemon) openStdin() (int, error) {
	var pipe [2]int
	if err := unix.Pipe2(pipe[:], unix.O_CLOEXEC); err != nil {
		return 0, err
	}
	d.ends = append(d.ends, pipe[0])
	// A child that does not read must not keep us from seeing the end.
	chunks := make(chan []byte, 4096)
	d.task.beside(func() {
		defer unix.Close(pipe[1])
		for chunk := <-chunks; len(chunk) > 0; chunk = <-chunks {
			proc.WriteAll(pipe[1], chunk)
		}
	})
	d.task.await(func() lifecycle.Event {
		lines := bufio.NewScanner(os.Stdin)
		for open := true; open && lines.Scan(); {
			chunk, _ := frame.Decode(lines.Text()) // damage ends the input
			select {
			case chunks <- chunk:
			case <-time.After(stdinPatience):
				open = false
				d.task.log("xbatch: the daemon step on " + d.task.env.Get("SLURMD_NODENAME") + " has stopped reading its input, and does not get the rest\n")
			}
		}
		close(chunks)
		_, _ = io.Copy(io.Discard, os.Stdin) // any end of it means to stop
		return lifecycle.Dismissed{}
	})
	return pipe[0], nil
}

func (d *daemon) openFile(pattern string) (int, error) {
	variables := map[byte]string{
		'j': "SLURM_JOB_ID", 's': "SLURM_STEP_ID", 't': "SLURM_PROCID", 'n': "SLURM_NODEID", 'N': "SLURMD_NODENAME",
		'x': "SLURM_JOB_NAME", 'u': "SLURM_JOB_USER", 'A': "SLURM_ARRAY_JOB_ID", 'a': "SLURM_ARRAY_TASK_ID",
	}
	env := d.task.env
	path := slurmopt.ExpandPattern(pattern, func(letter byte) (string, bool) {
		if letter == 'J' {
			return env.Get("SLURM_JOB_ID") + "." + env.Get("SLURM_STEP_ID"), true
		}
		return env.Lookup(variables[letter])
	})
	if strings.EqualFold(pattern, "none") {
		path = os.DevNull
	}
	fd, err := unix.Open(path, unix.O_WRONLY|unix.O_CREAT|unix.O_APPEND|unix.O_CLOEXEC, 0o666)
	if err != nil {
		return 0, fmt.Errorf("cannot open %s: %w", path, err)
	}
	d.ends = append(d.ends, fd)
	return fd, nil
}

func (d *daemon) openStream(kind frame.Kind) (int, error) {
	var pipe [2]int
	if err := unix.Pipe2(pipe[:], unix.O_CLOEXEC); err != nil {
		return 0, err
	}
	d.mutex.Lock()
	defer d.mutex.Unlock()
	d.ends, d.streams[kind] = append(d.ends, pipe[1]), pipe[0]
	d.task.beside(func() {
		for ready := []unix.PollFd{{Fd: int32(pipe[0]), Events: unix.POLLIN}}; ; {
			_, _ = unix.Poll(ready, -1) // the read tells
			if d.copy(kind, pipe[0]) == 0 {
				return
			}
		}
	})
	return pipe[1], unix.SetNonblock(pipe[0], true)
}

// copy frames what a stream has ready. It returns 0 at the stream's end, and -1 if it is empty.
func (d *daemon) copy(kind frame.Kind, fd int) int {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	n, _ := unix.Read(fd, d.buffer[:])
	d.send(kind, d.buffer[:max(n, 0)])
	return n
}

// drain frames what the streams hold now. A daemon may never stop writing, hence the bound.
func (d *daemon) drain() {
	for kind, fd := range d.streams {
		for reads := 0; reads < 4 && d.copy(kind, fd) > 0; {
			reads++
		}
	}
}

func (d *daemon) send(kind frame.Kind, data []byte) {
	if d.released {
		kind = frame.Late
	}
	for line := range bytes.Lines(data) {
		for len(line) > 0 {
			n := min(len(line), frame.MaxData)
			d.write(frame.Frame{Kind: kind, Data: line[:n]})
			line = line[n:]
		}
	}
}

func (d *daemon) write(f frame.Frame) {
	f.Rank, _ = strconv.Atoi(d.task.env.Get("SLURM_PROCID")) // Slurm sets both
	f.Tasks, _ = strconv.Atoi(d.task.env.Get("SLURM_NTASKS"))
	proc.WriteAll(2, []byte(f.Line(d.task.plan.Step.Token)))
}

func (d *daemon) release(status proc.Status) {
	d.drain()
	d.mutex.Lock()
	defer d.mutex.Unlock()
	d.write(frame.Frame{Kind: frame.Launched, Status: status.Number()})
	d.released = status.OK()
}

// probe tries ready-command until it succeeds or ready-timeout has passed.
func (t *task) probe() error {
	ctx, cancel := context.WithTimeout(context.Background(), t.plan.ReadyTimeout)
	defer cancel()
	var said []byte
	for pause := 20 * time.Millisecond; ctx.Err() == nil; pause = min(2*pause, time.Second) {
		cmd := exec.CommandContext(ctx, "/bin/sh", "-c", t.plan.ReadyCommand)
		cmd.Env, cmd.SysProcAttr, cmd.WaitDelay = t.env, &syscall.SysProcAttr{Setpgid: true}, 100*time.Millisecond
		cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
		out, err := cmd.CombinedOutput()
		if err == nil || errors.Is(err, exec.ErrWaitDelay) {
			return nil
		}
		if out = bytes.TrimSpace(out); len(out) > 0 {
			said = append([]byte(", and last said: "), out[bytes.LastIndexByte(out, '\n')+1:]...)
		}
		select {
		case <-ctx.Done():
		case <-time.After(pause):
		}
	}
	return fmt.Errorf("ready-command still fails after %s%s", settings.FormatDuration(t.plan.ReadyTimeout), said)
}
