package sweep

import (
	"fmt"
	"slices"
	"syscall"
	"testing"
	"time"

	"xbatch/internal/job"
	"xbatch/internal/node/lifecycle/action"
	"xbatch/internal/node/proctree"
	"xbatch/internal/settings"
	"xbatch/internal/shell"
)

func at(seconds int) time.Time { return time.Unix(1_000_000+int64(seconds), 0) }

// forest is the processes below a guard. The script has pid 1.
type forest struct {
	roots []*proctree.Process
	dead  map[int]bool
}

func process(pid int, name string, children ...*proctree.Process) *proctree.Process {
	id := proctree.ID{PID: pid}
	return &proctree.Process{ID: id, Name: name, Children: children, Gated: name == "bash", Stdin: "pipe:[1]"}
}

func (f forest) Alive(id proctree.ID) bool { return !f.dead[id.PID] }

func (f forest) Own() (pids []int) {
	for _, p := range f.roots {
		if f.Alive(p.ID) {
			pids = append(pids, p.PID)
		}
	}
	return pids
}

func (f forest) Read(pids []int) []*proctree.Process {
	isOther := func(p *proctree.Process) bool { return !slices.Contains(pids, p.PID) }
	return slices.DeleteFunc(proctree.All(f.roots...), isOther)
}

func (o Orders) String() string {
	var terms []int
	for _, id := range o.Term {
		terms = append(terms, id.PID)
	}
	return fmt.Sprint("halt ", o.Halt != nil, " term ", terms, " kill ", o.Kill)
}

func begin(t *testing.T, a action.Teardown, want string, roots ...*proctree.Process) (*Sweeper, forest) {
	t.Helper()
	a.Timeout, a.TrapTimeout = 3*time.Second, 30*time.Second
	s := settings.Settings{Filters: shell.Patterns{"tee"}}
	w, orders := NewTeardown(at(0), a, nil, s, Job{Child{PID: 1}, roots})
	if orders.String() != want {
		t.Fatalf("got %s, want %s", orders, want)
	}
	return w, forest{roots, map[int]bool{}}
}

func sweep(t *testing.T, w *Sweeper, f forest, second int, want string, wantProgress Progress) {
	t.Helper()
	orders, progress := w.Sweep(at(second), Child{PID: 1}, f)
	if orders.String() != "halt false "+want || progress != wantProgress {
		t.Fatalf("at %d s: got %s and %d, want %s and %d", second, orders, progress, want, wantProgress)
	}
}

func TestOrphansAreToldAndThenKilled(t *testing.T) {
	worker := process(3, "worker")
	script := process(1, "bash", process(2, "train", worker), process(4, "tee"))
	w, f := begin(t, action.Teardown{}, "halt false term [1 2] kill []", script)
	f.dead[1], f.roots = true, append(f.roots, worker)
	sweep(t, w, f, 1, "term [3] kill []", Sweeping)
	sweep(t, w, f, 2, "term [] kill []", Sweeping)
	sweep(t, w, f, 4, "term [] kill [3]", Sweeping)
	alive := []*proctree.Process{worker, process(5, "xguard"), process(6, "srun")}
	if w.Killed(at(4), alive) || !w.Killed(at(7), alive) || fmt.Sprint(w.Cleared(nil).Killed) != "[worker (pid 3)]" {
		t.Errorf("got %+v", w.Cleared(nil))
	}
	f.dead[3] = true
	sweep(t, w, f, 8, "term [] kill []", Swept)
}

func TestSparedShellsHaveAllTheTimeThatTheyNeed(t *testing.T) {
	script := process(1, "bash", process(2, "bash", process(3, "train")), background(4))
	w, f := begin(t, action.Teardown{SpareShells: true}, "halt false term [3] kill []", script)
	sweep(t, w, f, 4, "term [] kill [3]", Sweeping)
	f.dead[3] = true
	w.Stopping(proctree.ID{PID: 2})
	sweep(t, w, f, 600, "term [] kill []", Sweeping)
	f.dead[2] = true // and the script never comes to the gate
	sweep(t, w, f, 602, "term [] kill []", ShellsStay)
}

func TestAScriptWithoutTheGateIsNotSpared(t *testing.T) {
	script := process(1, "ksh", process(2, "train"))
	begin(t, action.Teardown{SpareShells: true}, "halt false term [1 2] kill []", script)
}

func TestAnIdleScriptIsHalted(t *testing.T) {
	script := process(1, "bash")
	script.HasGateTrap = true
	begin(t, action.Teardown{}, "halt true term [] kill []", script)
}

func background(pid int) *proctree.Process {
	p := process(pid, "server")
	p.Ignored = job.SetOf(syscall.SIGINT, syscall.SIGQUIT)
	return p
}

func TestAScriptThatHandlesTermGetsItAlone(t *testing.T) {
	script, daemon := process(1, "bash", process(2, "train"), background(3)), process(4, "daemon")
	script.Caught = job.SetOf(syscall.SIGTERM)
	w, f := begin(t, action.Teardown{BySlurm: true}, "halt false term [1] kill []", script, daemon)
	sweep(t, w, f, 2, "term [] kill []", Sweeping)
	sweep(t, w, f, 4, "term [] kill []", KillIsNear)
	sweep(t, w, f, 600, "term [] kill []", Sweeping)
	f.dead[1], f.roots = true, append(f.roots, script.Children...)
	orders, _ := w.Sweep(at(601), Child{PID: 1, Ended: true}, f)
	if names(orders.Cut)[0] != "daemon (pid 4)" || len(orders.Term) != 3 || orders.Kill != nil {
		t.Errorf("after the script: %s", orders)
	}
}

func TestAStopTimeoutEndsATrapToo(t *testing.T) {
	script := process(1, "bash", process(2, "train"))
	script.Caught = job.SetOf(syscall.SIGTERM)
	f := forest{roots: []*proctree.Process{script}}
	a := action.Teardown{Timeout: 3 * time.Second, BySlurm: true}
	w, _ := NewTeardown(at(0), a, nil, settings.Settings{StopTimeout: a.Timeout}, Job{Child{PID: 1}, f.roots})
	sweep(t, w, f, 2, "term [] kill []", Sweeping)
	sweep(t, w, f, 4, "term [2] kill [1]", Sweeping)
}

func TestATrapWaitsForItsBackgroundOnlySoLong(t *testing.T) {
	script := process(1, "bash", background(2))
	script.HasGateTrap = true
	w, f := begin(t, action.Teardown{SpareShells: true}, "halt false term [] kill []", script)
	if orders, _ := w.Sweep(at(0), Child{PID: 1}, f); orders.Halt == nil {
		t.Fatal("the script is not woken")
	}
	script.HasGateTrap, script.IsExiting = false, true
	sweep(t, w, f, 29, "term [] kill []", Sweeping)
	sweep(t, w, f, 31, "term [2] kill []", Sweeping)
	sweep(t, w, f, 35, "term [] kill [2]", Sweeping)
}
