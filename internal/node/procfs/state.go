// Package procfs reads the processes below a guard and their cgroup, and signals them.
package procfs

import (
	"errors"
	"iter"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"xbatch/internal/job"
	"xbatch/internal/linux"
	"xbatch/internal/node/proctree"
)

func file(pid int, name string) string { return "/proc/" + strconv.Itoa(pid) + "/" + name }

// read returns "" for a process that has gone or is hidden.
func read(pid int, name string) string {
	text, _ := linux.ReadKernel(file(pid, name))
	return string(text)
}

// Own returns the children of this process's main thread. That is where the guard starts the
// job and where orphans arrive. Its own helpers belong to other threads.
func Own() []int { return threadChildren(os.Getpid(), strconv.Itoa(os.Getpid())) }

// Children returns the children of all threads of pid.
func Children(pid int) []int {
	threads, err := list(file(pid, "task"))
	if err != nil && exists(pid) {
		return searchChildren(pid)
	}
	var all []int
	for _, thread := range threads {
		all = append(all, threadChildren(pid, thread)...)
	}
	return all
}

func list(path string) ([]string, error) {
	dir, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	return dir.Readdirnames(0)
}

func threadChildren(pid int, thread string) []int {
	return numbers(strings.Fields(read(pid, "task/"+thread+"/children")))
}

// All returns every process that this user can see.
func All() []int {
	names, _ := list("/proc") // without /proc no guard starts
	return numbers(names)
}

// searchChildren is for a parent that hidepid hides, as it does any that is not dumpable.
func searchChildren(parent int) []int {
	return slices.DeleteFunc(All(), func(pid int) bool { return StateOf(pid).Parent != parent })
}

func numbers(words []string) []int {
	var all []int
	for _, word := range words {
		if n, err := strconv.Atoi(word); err == nil {
			all = append(all, n)
		}
	}
	return all
}

func exists(pid int) bool { return !errors.Is(syscall.Kill(pid, 0), syscall.ESRCH) }

// State is what /proc/PID/stat says. Reading it never waits for the process.
type State struct {
	proctree.ID
	Name   string
	Parent int
	Ended  bool
	// Forked means that it still runs the program from which it was forked.
	Forked bool
	// Code is the kernel's letter for what it is doing, such as R or D.
	Code byte
	// Ticks is its CPU time, with that of its children that have ended.
	Ticks uint64
	// Status is known from the start of its exit until its parent's wait.
	Status job.Status
}

// StateOf reads the state of pid, which has ended if it is gone. Of a hidden process only the pid
// is known.
func StateOf(pid int) State {
	if s, ok := parseState(pid, read(pid, "stat")); ok {
		return s
	}
	return State{ID: proctree.ID{PID: pid}, Name: "a hidden process", Ended: !exists(pid)}
}

func parseState(pid int, stat string) (s State, ok bool) {
	open, shut := strings.IndexByte(stat, '('), strings.LastIndexByte(stat, ')')
	fields := strings.Fields(stat[shut+1:])
	if open < 0 || len(fields) < 50 {
		return s, false
	}
	s.PID, s.Name = pid, stat[open+1:shut]
	// A leader whose threads live on is a zombie too.
	s.Ended = fields[0] == "X" || fields[0] == "Z" && fields[17] == "1"
	// The kernel writes numbers there.
	s.Parent, _ = strconv.Atoi(fields[1])
	s.Start, _ = strconv.ParseUint(fields[19], 10, 64)
	s.Code = fields[0][0]
	const forkedWithoutExec = 0x40
	flags, _ := strconv.ParseUint(fields[6], 10, 64)
	s.Forked = flags&forkedWithoutExec != 0
	for _, field := range fields[11:15] {
		ticks, _ := strconv.ParseUint(field, 10, 64)
		s.Ticks += ticks
	}
	status, _ := strconv.Atoi(fields[49])
	s.Status = linux.StatusOf(syscall.WaitStatus(status))
	return s, true
}

// Lookup reads the state of the process that id names, which has ended if another has its pid.
func Lookup(id proctree.ID) State {
	s := StateOf(id.PID)
	hidden := s.Start == 0 || id.Start == 0
	if s.ID != id && !hidden {
		return State{ID: id, Ended: true}
	}
	s.ID = id
	return s
}

// Age returns how long ago a process has started.
func Age(id proctree.ID) time.Duration {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_BOOTTIME, &now) // it fails only for a wrong argument
	return time.Duration(now.Nano()) - time.Duration(id.Start)*tick
}

// Signal signals a process, unless another has taken its pid.
func Signal(id proctree.ID, sig syscall.Signal) {
	if !Lookup(id).Ended {
		linux.Send(id.PID, sig)
	}
}

// Walk yields the living among pids and their descendants, parents first. It lists the children of
// each before it yields it, so the caller may kill it.
func Walk(pids []int) iter.Seq[State] { return walkExcept(pids, nil) }

// walkExcept leaves out the branches that have those tops.
func walkExcept(pids, tops []int) iter.Seq[State] {
	return func(yield func(State) bool) {
		for queue := slices.Clone(pids); len(queue) > 0; queue = queue[1:] {
			state := StateOf(queue[0])
			if state.Ended || slices.Contains(tops, state.PID) {
				continue
			}
			queue = append(queue, Children(state.PID)...)
			if !yield(state) {
				return
			}
		}
	}
}

// Victims lists the processes below this one that have died of KILL and are not yet reaped, with their
// parents. This one counts as 0.
func Victims() map[int]int {
	victims := map[int]int{}
	addKilled := func(parent int, children []int) {
		for _, pid := range children {
			if StateOf(pid).Status.Signal == syscall.SIGKILL {
				victims[pid] = parent
			}
		}
	}
	addKilled(0, Own())
	for p := range Walk(Own()) {
		addKilled(p.PID, Children(p.PID))
	}
	return victims
}
