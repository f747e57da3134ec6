package partial

import (
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"xbatch/internal/node/procfs"
	"xbatch/internal/node/proctree"
)

// Outputs follows where the commands below one guard write. Its methods look only at /proc, and those
// that take news do nothing on a nil Outputs.
type Outputs struct {
	ledger
	// programs and steps are what the last checkpoint may end, and sealed the files of the pipelines after
	// those that it has.
	programs, steps asked
	sealed          []string
	failure         failure
}

// asked is commands that were asked to save, with the later ones of their pipelines.
type asked struct{ commands, readers []*command }

// failure is the last command that has failed, with those below it whose status it has passed on.
type failure struct {
	status, parent int
	commands       []*command
}

// New returns an Outputs that knows of no command.
func New() *Outputs { return &Outputs{ledger: newLedger()} }

func sightOf(pid int, arguments []string) sight {
	state := procfs.StateOf(pid)
	return sight{
		ID:     state.ID,
		parent: state.Parent,
		inputs: inputsOf(state, arguments),
		stdout: procfs.DescriptorOf(pid, 1).Target,
		isOpen: func(path string) bool {
			isPath := func(d procfs.Descriptor) bool { return d.Target == path }
			return slices.ContainsFunc(procfs.Descriptors(pid), isPath)
		},
	}
}

func inputsOf(p procfs.State, arguments []string) (inputs []string) {
	stdin := procfs.DescriptorOf(p.PID, 0)
	if (stdin.IsFile() || proctree.IsPipe(stdin.Target)) && stdin.Target != procfs.DescriptorOf(p.Parent, 0).Target {
		inputs = append(inputs, stdin.Target)
	}
	for _, argument := range arguments { // as with <(prog)
		fd, err := strconv.Atoi(strings.TrimPrefix(argument, "/dev/fd/"))
		if err != nil || !strings.HasPrefix(argument, "/") {
			continue
		}
		d := procfs.DescriptorOf(p.PID, fd)
		if proctree.IsPipe(d.Target) && !d.Writes() {
			inputs = append(inputs, d.Target)
		}
	}
	return inputs
}

func isAlive(id proctree.ID) bool { return !procfs.Lookup(id).Ended }

func (o *Outputs) see(s sight) {
	now := time.Now()
	o.prune(now, isAlive)
	c := o.commands[s.PID]
	if filepath.IsAbs(s.stdout) && (c == nil || c.stdout != s.stdout) {
		o.dropReaders(s.stdout, isAlive)
	}
	o.note(now, s)
}

// Starts takes word that a process is about to become a program with those arguments.
func (o *Outputs) Starts(pid int, arguments []string) {
	if o == nil {
		return
	}
	s, dir := sightOf(pid, arguments), procfs.Dir(pid)
	for _, argument := range arguments {
		_, value, isOption := strings.Cut(argument, "=")
		if isOption {
			argument = value
		}
		if !filepath.IsAbs(argument) {
			argument = filepath.Join(dir, argument)
		}
		s.arguments = append(s.arguments, argument)
	}
	o.see(s)
}

// Redirected takes word that a shell has changed its standard output, and whether to a file that it has just opened.
func (o *Outputs) Redirected(pid int, opened bool) {
	if o == nil {
		return
	}
	s := sightOf(pid, nil)
	output := procfs.DescriptorOf(pid, 1)
	if opened && output.Overwrites() && !output.IsLog() {
		s.opened = output.Target
	}
	o.see(s)
}

// Adopt takes in commands that have begun while nobody listened.
func (o *Outputs) Adopt(trees []*proctree.Process) {
	for _, p := range trees {
		o.Redirected(p.PID, p.IsShell())
	}
	for _, parent := range proctree.All(trees...) {
		for _, p := range parent.Children {
			o.Redirected(p.PID, parent.IsShell() && p.Stdout != parent.Stdout)
		}
	}
}

func (o *Outputs) child(pid, parent int) *command {
	c := o.commands[pid]
	if c != nil && c.parent == parent {
		return c
	}
	return nil
}

// Killed notes that a child of that parent has ended without finishing.
func (o *Outputs) Killed(child, parent int) {
	if o != nil {
		o.cutShort(o.child(child, parent))
	}
}

// Failed notes that a child has ended with that status, which may mean nothing. dash opens a command's
// file itself, which parentOpens says.
func (o *Outputs) Failed(child, parent, status int, parentOpens bool) {
	if o == nil {
		return
	}
	if o.failure.parent != child || o.failure.status != status {
		o.failure.commands = nil
	}
	o.failure.parent, o.failure.status = parent, status
	o.failure.commands = append(o.failure.commands, o.child(child, parent))
	shell := o.commands[parent]
	if shell != nil && parentOpens {
		o.failure.commands = append(o.failure.commands, &command{files: slices.Clone(shell.files)})
	}
}

// EndedWith takes the status of the guard's own child. If that is the last failure's, that has ended it.
func (o *Outputs) EndedWith(status int) {
	if o == nil || status != o.failure.status {
		return
	}
	for _, c := range o.failure.commands {
		o.cutShort(c)
	}
}

// Cut notes that a process which still runs will not finish.
func (o *Outputs) Cut(pid int) {
	if o != nil {
		o.cutShort(o.refresh(pid))
		o.nameOpenFiles(pid)
	}
}

// refresh keeps what was known of a process that has ended meanwhile.
func (o *Outputs) refresh(pid int) *command {
	s := sightOf(pid, procfs.Argv(pid))
	if s.stdout != "" {
		o.see(s)
	}
	return o.commands[pid]
}

func (o *Outputs) nameOpenFiles(pid int) {
	for _, d := range procfs.Descriptors(pid) {
		if d.IsFile() && d.Writes() && !d.IsLog() {
			o.name([]string{d.Target}, time.Time{})
		}
	}
}

// Asked notes who is about to be asked to save.
func (o *Outputs) Asked(programs, steps []*proctree.Process) {
	o.programs, o.steps = o.ask(programs), o.ask(steps)
}

// ask finds the pipelines now, since they may be forgotten by the time a slow save ends. A program may have
// its output from the shell that has started it.
func (o *Outputs) ask(processes []*proctree.Process) (a asked) {
	for _, p := range processes {
		for c := o.refresh(p.PID); c != nil && c.stdout == p.Stdout; c = o.commands[c.parent] {
			a.commands, a.readers = append(a.commands, c), append(a.readers, o.pipelineAfter(c)...)
		}
	}
	return a
}

// Saved notes that the programs have ended for that, and the steps if they were told too. What they have
// opened themselves is their save.
func (o *Outputs) Saved(steps bool) {
	if o == nil {
		return
	}
	ended := []asked{o.programs}
	if steps {
		ended = append(ended, o.steps)
	}
	for _, a := range ended {
		for _, c := range a.commands {
			o.cutShort(&command{files: c.files})
		}
		for _, reader := range a.readers {
			o.name(reader.arguments, reader.began)
			o.sealed = append(o.sealed, reader.files...)
		}
	}
}

// Lists is what an attempt has left unfinished, as far as the guard can tell without a file system.
type Lists struct {
	cut, sealed []string
	named       map[string]time.Time
}

// Lists returns a copy, which can be looked into off the guard's loop.
func (o *Outputs) Lists() Lists {
	return Lists{o.cutFiles(), slices.Clone(o.sealed), maps.Clone(o.named)}
}
