package step

import (
	"errors"
	"io"
	"os"
	"slices"
	"strconv"

	"golang.org/x/sys/unix"

	"xbatch/internal/job"
	"xbatch/internal/linux"
	"xbatch/internal/node/partial"
	"xbatch/internal/node/procfs"
	"xbatch/internal/node/proctree"
	"xbatch/internal/record/news"
)

// streams is where a step's input and output stood at its start. To run it again from anywhere else would
// give a result that looks whole, and is not.
type streams struct {
	input, output stream
}

type stream struct {
	procfs.Descriptor
	handling handling
	offset   int64
}

// handling is what a stream needs before the step runs again.
type handling uint8

const (
	goesOn handling = iota // as a log or a terminal does
	rewinds
	forbids
)

func markStreams(env job.Env) streams {
	s := streams{input: mark(os.Stdin), output: mark(os.Stdout)}
	if s.input.handling == forbids && hasEndedEmpty(os.Stdin) {
		s.input.handling = goesOn
	}
	switch {
	case isLog(s.output.Descriptor, env) || s.output.handling == rewinds && !s.output.Overwrites():
		s.output.handling = goesOn
	case s.output.handling == rewinds && isShared(s.output.Target):
		s.output.handling = forbids
	}
	return s
}

func mark(f *os.File) stream {
	s := stream{Descriptor: procfs.DescriptorOf(os.Getpid(), int(f.Fd()))}
	info, err := f.Stat()
	switch {
	case err != nil || info.Mode()&os.ModeCharDevice != 0:
	case info.Mode().IsRegular():
		s.handling = rewinds
		s.offset, _ = f.Seek(0, io.SeekCurrent) // a regular file has one
	default:
		s.handling = forbids
	}
	return s
}

// hasEndedEmpty reports whether a pipe has neither data nor a writer.
func hasEndedEmpty(f *os.File) bool {
	fds := []unix.PollFd{{Fd: int32(f.Fd()), Events: unix.POLLIN}}
	_, err := unix.Poll(fds, 0)
	return err == nil && fds[0].Revents == unix.POLLHUP
}

// isLog reports whether d is the output of the job, or a pipe for that of its whole script. Slurm itself opens a
// log to append to it, so one that is not known here goes on all the same.
func isLog(d procfs.Descriptor, env job.Env) bool {
	first := aboveScript(env)
	if first == 0 {
		return false
	}
	isScriptsPipe := procfs.StateOf(os.Getppid()).Parent == first && proctree.IsPipe(d.Target) && isParents(d)
	return d.Target == procfs.DescriptorOf(first, 1).Target || isScriptsPipe
}

// aboveScript is the batch guard or salloc, whose output no script has redirected. It is 0 without either.
func aboveScript(env job.Env) int {
	pid, _ := strconv.Atoi(env.Get("SLURM_TASK_PID")) // no process has the id 0
	if (&proctree.Process{Argv: procfs.Argv(pid)}).IsGuard("batch") {
		return pid
	}
	p := procfs.StateOf(os.Getppid())
	for p.Name != "salloc" && p.Parent != 0 {
		p = procfs.StateOf(p.Parent)
	}
	if p.Name != "salloc" {
		return 0
	}
	return p.PID
}

func isParents(d procfs.Descriptor) bool {
	return d.Target == procfs.DescriptorOf(os.Getppid(), 1).Target
}

// isShared reports whether other commands may write to that file while the step runs. They cannot if each
// process above that has it only waits for the one below.
func isShared(target string) bool {
	hasFile := func(p *proctree.Process) bool { return p.Stdout == target || p.Stderr == target }
	for pid := os.Getpid(); ; {
		above := procfs.Read([]int{procfs.StateOf(pid).Parent})
		if len(above) == 0 || above[0].Stdout != target {
			return false
		}
		parent := above[0]
		mayWrite := func(p *proctree.Process) bool {
			if p.PID == pid {
				return p.InBackground()
			}
			return slices.ContainsFunc(proctree.All(p), hasFile)
		}
		if !parent.IsShell() && parent.Name != "timeout" || slices.ContainsFunc(parent.Children, mayWrite) {
			return true
		}
		pid = parent.PID
	}
}

// rewind returns nil if it has succeeded.
func (s streams) rewind() news.Obstacle {
	switch {
	case s.input.handling == forbids:
		return news.CannotRewind{Stream: "input"}
	case s.output.handling == forbids:
		return news.CannotRewind{Stream: "output"}
	}
	var err error
	if s.input.handling == rewinds {
		_, err = os.Stdin.Seek(s.input.offset, io.SeekStart)
	}
	if s.output.handling == rewinds && err == nil {
		err = s.output.takeBack(os.Stdout)
	}
	if err != nil {
		return news.Refused{Err: err}
	}
	return nil
}

// takeBack keeps a copy, since the file may hold the only word of the failure.
func (s stream) takeBack(f *os.File) error {
	end, err := f.Seek(0, io.SeekCurrent)
	if err != nil || end == s.offset {
		return err
	}
	if err := linux.CopyFile(s.Path(), linux.FreePath(s.Target+partial.Suffix)); err != nil {
		return err
	}
	_, err = f.Seek(s.offset, io.SeekStart)
	return errors.Join(err, f.Truncate(s.offset))
}
