package proctree

import (
	"bytes"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"xbatch/internal/proc"
)

func file(pid int, name string) string { return "/proc/" + strconv.Itoa(pid) + "/" + name }

// read returns "" for a process that has gone.
func read(pid int, name string) string {
	text, _ := proc.ReadKernel(file(pid, name))
	return string(text)
}

// Own returns the children of this process's main thread. That is where the guard starts the
// job and where orphans arrive. Its own helpers belong to other threads.
func Own() []int { return threadChildren(os.Getpid(), strconv.Itoa(os.Getpid())) }

// Children returns the children of all threads of pid.
func Children(pid int) []int {
	dir, err := os.Open(file(pid, "task"))
	if err != nil {
		return nil
	}
	defer dir.Close()
	threads, _ := dir.Readdirnames(0) // it may end while we read
	var all []int
	for _, thread := range threads {
		all = append(all, threadChildren(pid, thread)...)
	}
	return all
}

func threadChildren(pid int, thread string) []int {
	var pids []int
	for field := range strings.FieldsSeq(read(pid, "task/"+thread+"/children")) {
		if child, err := strconv.Atoi(field); err == nil {
			pids = append(pids, child)
		}
	}
	return pids
}

// State is what /proc/PID/stat says. Reading it never waits for the process.
type State struct {
	ID
	Name  string
	Ended bool
	// Status is known only between its end and its parent's wait.
	Status proc.Status
}

// StateOf reads the state of pid, which has ended if it is gone.
func StateOf(pid int) State { return parseState(pid, read(pid, "stat")) }

func parseState(pid int, stat string) State {
	open, shut := strings.IndexByte(stat, '('), strings.LastIndexByte(stat, ')')
	fields := strings.Fields(stat[shut+1:])
	if open < 0 || len(fields) < 50 {
		return State{ID: ID{PID: pid}, Ended: true}
	}
	// A leader whose threads live on is a zombie too.
	s := State{ID: ID{PID: pid}, Name: stat[open+1 : shut], Ended: fields[0] == "X" || fields[0] == "Z" && fields[17] == "1"}
	s.Start, _ = strconv.ParseUint(fields[19], 10, 64)
	if status, err := strconv.Atoi(fields[49]); err == nil && s.Ended {
		s.Status = proc.StatusOf(syscall.WaitStatus(status))
	}
	return s
}

// State reads the state of the process that id names.
func (id ID) State() State {
	if s := StateOf(id.PID); s.ID == id {
		return s
	}
	return State{ID: id, Ended: true}
}

// Send signals the process, unless another has taken its pid.
func (id ID) Send(sig syscall.Signal) {
	if !id.State().Ended {
		proc.Send(id.PID, sig)
	}
}

// Read returns the living among pids, each with its descendants.
func Read(pids []int) []*Process {
	var trees []*Process
	for _, pid := range pids {
		state := StateOf(pid)
		if state.Ended {
			continue
		}
		status := read(pid, "status")
		stdin, _ := os.Readlink(file(pid, "fd/0")) // closed, or not ours to see
		p := &Process{
			ID: state.ID, Name: state.Name, ReadsPipe: strings.HasPrefix(stdin, "pipe:"),
			Argv:   strings.Split(strings.TrimSuffix(read(pid, "cmdline"), "\x00"), "\x00"),
			Caught: proc.ParseSignalSet(status, "SigCgt"), Ignored: proc.ParseSignalSet(status, "SigIgn"),
		}
		if !p.IsStep() { // below srun is only its own helper
			p.Children = Read(Children(pid))
		}
		if usual := proc.SetOf(syscall.SIGCHLD, syscall.SIGINT); p.IsShell() && p.Caught&^usual != 0 {
			p.Script = script(p)
		}
		trees = append(trees, p)
	}
	return trees
}

func script(p *Process) string {
	if i := slices.IndexFunc(p.Argv, func(arg string) bool {
		return strings.HasPrefix(arg, "-") && !strings.HasPrefix(arg, "--") && strings.Contains(arg, "c")
	}); i == 1 && len(p.Argv) > 2 {
		return p.Argv[2]
	}
	for _, fd := range []string{"fd/255", "fd/10", "fd/11"} { // where bash, dash and zsh keep it open
		if info, err := os.Stat(file(p.PID, fd)); err != nil || !info.Mode().IsRegular() {
			continue
		}
		if f, err := os.Open(file(p.PID, fd)); err == nil {
			var text bytes.Buffer
			_, _ = io.CopyN(&text, f, 1<<20) // nearly always shorter
			f.Close()
			return text.String()
		}
	}
	return ""
}

// Kill sends KILL to pids and their descendants, and returns those that were alive. A parent goes
// first, so that it cannot fork any more. With spareSteps, srun and its stand-ins live.
func Kill(pids []int, spareSteps bool) []State {
	var killed []State
	for queue := slices.Clone(pids); len(queue) > 0; queue = queue[1:] {
		state := StateOf(queue[0])
		if !state.Ended && (!spareSteps || !slices.Contains([]string{"srun", "xrun", "xguard"}, state.Name)) {
			children := Children(state.PID)
			proc.Send(state.PID, syscall.SIGKILL)
			killed, queue = append(killed, state), append(queue, children...)
		}
	}
	return killed
}
