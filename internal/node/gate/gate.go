// Package gate stops a job's shells before their next command.
//
// The shells preload the library in lib/gate.c. While all is well it only reads two files whenever
// a command starts or ends. After a kill, or while the gate is raised, it sends the guard a question:
// whether to go on. Launchers preload it too, so that it reaches their shells.
//
// This package is all that the rest of the guard knows of that.
package gate

import (
	_ "embed" // for stopCode
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"xbatch/internal/job"
	"xbatch/internal/node/ipc"
	"xbatch/internal/node/procfs"
	"xbatch/internal/node/proctree"
)

// Library is the name of the library's file, which lies beside the guard.
const Library = "xbatch-gate.so"

// stopSignal is STOP_SIGNAL in gate.c.
const stopSignal = syscall.SIGVTALRM

// stopCode is what the script's trap runs. Its %d is the status.
//
//go:embed stop.sh
var stopCode string

// Gate serves the shells below one guard. A nil Gate serves none.
//
// The shells reach its two files through the guard's descriptors in /proc. Such a path has no space
// or colon, at which LD_PRELOAD would split it, and no script can remove it.
type Gate struct {
	library *os.File
	// notice is empty while the gate is down. It holds the stopCode once a shell is told to stop.
	notice  *os.File
	raised  bool
	socket  ipc.Listener
	options Options
	// variable is the entry in the environment from which the library learns of the above.
	variable string
}

// Options say what a gate watches.
type Options struct {
	// Counter is the file that counts the step's kills, or "" to ignore those.
	Counter   string
	Launchers Launchers
	// Outputs makes the shells send a question whenever they start a program or redirect to a file.
	Outputs bool
}

// String spells the options as gate.c reads them.
func (o Options) String() string {
	outputs := ""
	if o.Outputs {
		outputs = "outputs"
	}
	return outputs + ":/" + strings.Join(o.Launchers, "/") + "/:" + o.Counter
}

// Open makes a gate.
func Open(o Options) (*Gate, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	g := &Gate{options: o}
	g.library, err = os.Open(filepath.Join(filepath.Dir(self), Library))
	if err != nil {
		return nil, err
	}
	fd, err := unix.MemfdCreate("xbatch-notice", unix.MFD_CLOEXEC)
	if err != nil {
		return nil, err
	}
	g.notice = os.NewFile(uintptr(fd), "notice")
	// A library that a shell cannot load would bring a warning, and stay in its environment.
	if err := unix.Access(pathOf(g.library), unix.R_OK); err != nil {
		return nil, err
	}
	name := ipc.NewName()
	g.socket, err = ipc.Listen(name)
	if err != nil {
		return nil, err
	}
	g.variable = "XBATCH_GATE=" + pathOf(g.notice) + ":" + name + ":" + o.String()
	return g, nil
}

func pathOf(f *os.File) string { return fmt.Sprintf("/proc/%d/fd/%d", os.Getpid(), f.Fd()) }

// Env returns the environment with which the program at path loads the gate, if that is a shell or a launcher.
// The library takes back what this adds.
func (g *Gate) Env(path string, env job.Env) job.Env {
	if g == nil || !Serves(path, g.options.Launchers) {
		return env
	}
	env = slices.Clone(env)
	for i, entry := range slices.Backward(env) {
		if strings.HasPrefix(entry, "LD_PRELOAD=") {
			env[i] += ":" + pathOf(g.library)
			return append(env, g.variable)
		}
	}
	return append(env, "LD_PRELOAD="+pathOf(g.library), g.variable)
}

// ReportsOutputs reports whether the shells say where they write.
func (g *Gate) ReportsOutputs() bool { return g != nil && g.options.Outputs }

// Trap returns the command with which a bash or dash script stops as if by exit.
func (g *Gate) Trap() string {
	if g == nil {
		return ":"
	}
	return "trap '. " + pathOf(g.notice) + "' VTALRM"
}

// Raise makes the shells send a question before each command, or stop that.
func (g *Gate) Raise(up bool) {
	if g == nil || g.raised == up {
		return
	}
	g.raised = up
	// If these fail, the guard's teardown stops the script instead.
	if up {
		_, _ = g.notice.WriteAt([]byte("\n"), 0)
	} else {
		_ = g.notice.Truncate(0)
	}
}

// Halt stops a shell that has the Trap and is in no command, so that it would send no question.
func (g *Gate) Halt(shell proctree.ID, status int) {
	g.writeStopCode(status)
	procfs.Signal(shell, stopSignal)
}

// writeStopCode tells the Trap its status. The text always has the same length.
func (g *Gate) writeStopCode(status int) {
	g.raised = true
	_, _ = g.notice.WriteAt(fmt.Appendf(nil, stopCode, status), 0) // as in Raise
}

// Annotate notes in each shell of the trees whether it has the gate. A script can lose that by exec.
func (g *Gate) Annotate(trees []*proctree.Process) {
	if g == nil {
		return
	}
	for _, p := range proctree.All(trees...) {
		p.Gated = p.IsShell() && procfs.Maps(p.PID, Library)
		p.HasGateTrap = p.Gated && p.Caught.Has(stopSignal)
		p.IsExiting = p.Gated && p.Ignored.Has(stopSignal)
	}
}
