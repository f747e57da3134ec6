package daemon

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"xbatch/internal/job"
	"xbatch/internal/linux"
	"xbatch/internal/node/wire"
	"xbatch/internal/plan"
)

// stdinTimeout is how long a task may leave megabytes of its input unread.
const stdinTimeout = 10 * time.Second

// Streams stands between a daemon step's task and srun, and turns what the task prints into frames.
type Streams struct {
	step plan.Step
	env  job.Env
	// spawn starts a goroutine.
	spawn func(func())
	ends  []int // the child's, to close once it has them

	mutex    sync.Mutex // orders the frames
	streams  map[wire.Kind]int
	released bool
	buffer   [32 << 10]byte
}

// NewStreams returns the streams of the task that has env.
func NewStreams(step plan.Step, env job.Env, spawn func(func())) *Streams {
	return &Streams{step: step, env: env, spawn: spawn, streams: map[wire.Kind]int{}}
}

// Log sends a line of the guard's own, after the output that led to it.
func (s *Streams) Log(line string) {
	s.Drain()
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.send(wire.Stderr, []byte(line))
}

// Open returns the child's first three descriptors, and calls dismissed when the step is to end.
func (s *Streams) Open(dismissed func()) ([]uintptr, error) {
	stdin, stdinErr := s.openStdin(dismissed)
	stdoutRoute, stderrRoute := routesOf(s.step)
	stdout, stdoutErr := s.openStdout(stdoutRoute)
	stderr, stderrErr := s.openStderr(stderrRoute, stdout)
	return []uintptr{uintptr(stdin), uintptr(stdout), uintptr(stderr)}, errors.Join(stdinErr, stdoutErr, stderrErr)
}

func (s *Streams) openStdout(to route) (int, error) {
	switch {
	case to == toSlurmsFile:
		return 1, nil
	case to == inFrames:
		return s.openStream(wire.Stdout)
	case emptiesOutput(s.step.Output, s.env):
		return s.openFile(s.step.Output, unix.O_TRUNC)
	}
	return s.openFile(s.step.Output, 0)
}

func (s *Streams) openStderr(to route, stdout int) (int, error) {
	switch to {
	case withStdout:
		return stdout, nil
	case inFrames:
		return s.openStream(wire.Stderr)
	default:
		return s.openFile(s.step.Error, 0)
	}
}

// CloseEnds follows the start of the child.
func (s *Streams) CloseEnds() {
	for _, fd := range s.ends {
		unix.Close(fd)
	}
}

func (s *Streams) openStdin(dismissed func()) (int, error) {
	var pipe [2]int
	if err := unix.Pipe2(pipe[:], unix.O_CLOEXEC); err != nil {
		return 0, err
	}
	s.ends = append(s.ends, pipe[0])
	// A child that does not read must not keep us from seeing the end.
	chunks := make(chan []byte, 4096)
	s.spawn(func() {
		defer unix.Close(pipe[1])
		for chunk := <-chunks; len(chunk) > 0; chunk = <-chunks {
			linux.WriteAll(pipe[1], chunk)
		}
	})
	s.spawn(func() {
		s.readInput(chunks)
		_, _ = io.Copy(io.Discard, os.Stdin) // any end of it means to stop
		dismissed()
	})
	return pipe[0], nil
}

// readInput passes on what the frames on our stdin hold, for as long as the task takes it.
func (s *Streams) readInput(chunks chan<- []byte) {
	defer close(chunks)
	lines := bufio.NewScanner(os.Stdin)
	for lines.Scan() {
		f, _, _ := wire.ParseFrame(s.step.Token, lines.Text()) // damage ends the input
		select {
		case chunks <- f.Data:
		case <-time.After(stdinTimeout):
			s.Log("xbatch: the daemon step on " + s.env.Get("SLURMD_NODENAME") +
				" has stopped reading its input, and does not get the rest\n")
			return
		}
	}
}

func (s *Streams) openFile(pattern string, mode int) (int, error) {
	path := pathOf(pattern, s.env)
	fd, err := unix.Open(path, mode|unix.O_WRONLY|unix.O_CREAT|unix.O_APPEND|unix.O_CLOEXEC, 0o666)
	if err != nil {
		return 0, fmt.Errorf("cannot open %s: %w", path, err)
	}
	s.ends = append(s.ends, fd)
	return fd, nil
}

func (s *Streams) openStream(kind wire.Kind) (int, error) {
	var pipe [2]int
	if err := unix.Pipe2(pipe[:], unix.O_CLOEXEC); err != nil {
		return 0, err
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.ends = append(s.ends, pipe[1])
	s.streams[kind] = pipe[0]
	s.spawn(func() {
		ready := []unix.PollFd{{Fd: int32(pipe[0]), Events: unix.POLLIN}}
		for {
			_, _ = unix.Poll(ready, -1) // the read tells
			if s.copy(kind, pipe[0]) == 0 {
				return
			}
		}
	})
	return pipe[1], unix.SetNonblock(pipe[0], true)
}

// copy frames what a stream has ready. It returns 0 at the stream's end, and -1 if it is empty.
func (s *Streams) copy(kind wire.Kind, fd int) int {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	n, _ := unix.Read(fd, s.buffer[:])
	s.send(kind, s.buffer[:max(n, 0)])
	return n
}

// Drain frames what the streams hold now. A daemon may never stop writing, hence the bound.
func (s *Streams) Drain() {
	for kind, fd := range s.streams {
		for range 4 {
			if s.copy(kind, fd) <= 0 {
				break
			}
		}
	}
}

func (s *Streams) send(kind wire.Kind, data []byte) {
	if s.released {
		kind = wire.Late
	}
	for _, piece := range pieces(data) {
		s.write(wire.Frame{Kind: kind, Data: piece})
	}
}

// pieces cuts output into what frames hold. None goes past the end of a line, so that each line gets its label.
func pieces(data []byte) (all [][]byte) {
	for line := range bytes.Lines(data) {
		all = slices.AppendSeq(all, slices.Chunk(line, wire.MaxData))
	}
	return all
}

func (s *Streams) write(f wire.Frame) {
	f.Rank, _ = strconv.Atoi(s.env.Get("SLURM_PROCID")) // Slurm sets both
	f.Tasks, _ = strconv.Atoi(s.env.Get("SLURM_NTASKS"))
	linux.WriteAll(2, []byte(f.Line(s.step.Token)))
}

// Release tells the caller of the step how this task's launch went.
func (s *Streams) Release(status job.Status) {
	s.Drain()
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.write(wire.Frame{Kind: wire.Done, Status: status.Number()})
	s.released = status.OK()
}
