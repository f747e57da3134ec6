package daemon

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"xbatch/internal/job"
	"xbatch/internal/linux"
	"xbatch/internal/node/wire"
	"xbatch/internal/plan"
	"xbatch/internal/slurm/options"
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
// Where the user gave --output, stdout is
// already that file. Slurm cannot do the same for --error, since the frames need stderr.
func (s *Streams) Open(dismissed func()) ([]uintptr, error) {
	step, files := s.step, []int{0, 1, 1}
	var faults [3]error
	files[0], faults[0] = s.openStdin(dismissed)
	switch {
	case step.OpensOutput:
		files[1], faults[1] = s.openFile(step.Output, s.outputMode())
		files[2] = files[1]
	case !namesFile(step.Output):
		files[1], faults[1] = s.openStream(wire.Stdout)
	}
	switch {
	case namesFile(step.Error):
		files[2], faults[2] = s.openFile(step.Error, 0)
	case step.Error != "" || !namesFile(step.Output):
		files[2], faults[2] = s.openStream(wire.Stderr)
	}
	return []uintptr{uintptr(files[0]), uintptr(files[1]), uintptr(files[2])}, errors.Join(faults[:]...)
}

// outputMode empties the file as Slurm would, in one of the tasks that share it.
func (s *Streams) outputMode() int {
	if s.env.Get("SLURM_OPEN_MODE") != "a" && (s.env.Get("SLURM_LOCALID") == "0" || options.PatternUses(s.step.Output, "t")) {
		return unix.O_TRUNC
	}
	return 0
}

func namesFile(stream string) bool {
	return stream != "" && stream != "-" && !strings.EqualFold(stream, "all")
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
		lines := bufio.NewScanner(os.Stdin)
		for open := true; open && lines.Scan(); {
			f, _, _ := wire.ParseFrame(s.step.Token, lines.Text()) // damage ends the input
			select {
			case chunks <- f.Data:
			case <-time.After(stdinTimeout):
				open = false
				s.Log("xbatch: the daemon step on " + s.env.Get("SLURMD_NODENAME") + " has stopped reading its input, and does not get the rest\n")
			}
		}
		close(chunks)
		_, _ = io.Copy(io.Discard, os.Stdin) // any end of it means to stop
		dismissed()
	})
	return pipe[0], nil
}

func (s *Streams) openFile(pattern string, mode int) (int, error) {
	variables := map[byte]string{
		'j': "SLURM_JOB_ID", 's': "SLURM_STEP_ID", 't': "SLURM_PROCID", 'n': "SLURM_NODEID", 'N': "SLURMD_NODENAME",
		'x': "SLURM_JOB_NAME", 'u': "SLURM_JOB_USER", 'A': "SLURM_ARRAY_JOB_ID", 'a': "SLURM_ARRAY_TASK_ID",
	}
	env := s.env
	path := options.ExpandPattern(pattern, func(letter byte) (string, bool) {
		if letter == 'J' {
			return env.Get("SLURM_JOB_ID") + "." + env.Get("SLURM_STEP_ID"), true
		}
		return env.Lookup(variables[letter])
	})
	if strings.EqualFold(pattern, "none") {
		path = os.DevNull
	}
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
	s.ends, s.streams[kind] = append(s.ends, pipe[1]), pipe[0]
	s.spawn(func() {
		for ready := []unix.PollFd{{Fd: int32(pipe[0]), Events: unix.POLLIN}}; ; {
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
		for reads := 0; reads < 4 && s.copy(kind, fd) > 0; {
			reads++
		}
	}
}

func (s *Streams) send(kind wire.Kind, data []byte) {
	if s.released {
		kind = wire.Late
	}
	for line := range bytes.Lines(data) {
		for len(line) > 0 {
			n := min(len(line), wire.MaxData)
			s.write(wire.Frame{Kind: kind, Data: line[:n]})
			line = line[n:]
		}
	}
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
