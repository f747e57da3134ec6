package oom

import (
	"slices"
	"syscall"
	"testing"
	"time"

	"xbatch/internal/job"
	"xbatch/internal/node/proctree"
	"xbatch/internal/plan"
	"xbatch/internal/settings"
	"xbatch/internal/shell"
)

var (
	epoch  = time.Unix(1_000_000, 0)
	killed = job.Status{Signal: syscall.SIGKILL}
)

// world is a script with pid 1, and a Triage that has just noticed a kill.
type world struct {
	*Triage
	t       *testing.T
	script  *proctree.Process
	dying   map[int]int
	written uint64
}

func process(pid int, name string, children ...*proctree.Process) *proctree.Process {
	return &proctree.Process{ID: proctree.ID{PID: pid}, Name: name, Children: children}
}

func afterKill(t *testing.T, script plan.Script, children ...*proctree.Process) *world {
	w := &world{t: t, script: process(1, "bash", children...)}
	w.Triage = New(settings.Settings{Supervisors: shell.Patterns{"raylet"}}, script, 1, w)
	w.Killed(epoch, 1, false)
	return w
}

func (w *world) Trees() []*proctree.Process { return []*proctree.Process{w.script} }
func (w *world) Victims() map[int]int       { return w.dying }
func (w *world) Script(int) string          { return "" }
func (w *world) Written() uint64            { return w.written }

func (w *world) Read(pids []int) (found []*proctree.Process) {
	for _, p := range proctree.All(w.script) {
		if slices.Contains(pids, p.PID) {
			copied := *p
			copied.Children = slices.Clone(p.Children)
			found = append(found, &copied)
		}
	}
	return found
}

// reap has a parent report its child in the foreground. A parent named xargs is a launcher.
func (w *world) reap(parent, child int, status job.Status) *Case {
	c := &Case{Report: Report{
		PID:      parent,
		IsScript: parent == 1,
		Command:  "prog",
		Child:    Child{PID: child, Status: status, InForeground: true},
	}}
	for _, p := range proctree.All(w.script) {
		p.Children = slices.DeleteFunc(p.Children, func(p *proctree.Process) bool { return p.PID == child })
		c.IsLauncher = c.IsLauncher || p.PID == parent && p.Name == "xargs"
	}
	return c
}

func (w *world) expect(c *Case, want string, fate Fate) {
	w.t.Helper()
	r := w.Judge(c, Lenient)
	got := "go"
	if r.Hold {
		got = "hold"
	} else if r.Stop {
		got = "stop"
	}
	if got != want || r.Finding.Fate != fate {
		w.t.Fatalf("pid %d after %d: got %s and fate %d, want %s and %d",
			c.PID, c.Child.PID, got, r.Finding.Fate, want, fate)
	}
}

func TestOnlyTheVictimsOwnShellsStop(t *testing.T) {
	big := process(3, "sh", process(4, "big"))
	solver := process(5, "sh", process(6, "solver"))
	w := afterKill(t, plan.Script{}, process(2, "xargs", big, solver))
	other := w.reap(5, 6, job.Status{Code: 10})
	w.expect(other, "hold", 0)
	w.expect(w.reap(3, 4, killed), "stop", ShellStops)
	w.expect(other, "go", 0)
	w.expect(w.reap(2, 3, job.Status{Code: 137}), "go", 0)
	w.expect(w.reap(1, 2, job.Status{Code: 123}), "stop", ScriptStops)
}

func TestAProgramAnswersForAVictimThatNobodyReports(t *testing.T) {
	for status, want := range map[int]Fate{0: 0, 1: ScriptStops} {
		w := afterKill(t, plan.Script{}, process(2, "python"))
		findings := w.Settle(epoch, nil)
		if len(findings) != 1 {
			t.Fatalf("got %v", findings)
		}
		w.expect(w.reap(1, 2, job.Status{Code: status}), map[int]string{0: "go", 1: "stop"}[status], want)
	}
}

func TestWhatStartsAfterAKillIsNoSuspect(t *testing.T) {
	w := afterKill(t, plan.Script{}, process(2, "python"), process(3, "grep"))
	w.expect(&Case{Report: Report{PID: 3, Parent: 1, Starts: true}}, "go", 0)
	w.Settle(epoch, nil)
	w.expect(w.reap(1, 3, job.Status{Code: 1}), "go", 0)
	w.expect(w.reap(1, 4, killed), "go", 0)
}

func TestAVictimThatIsSlowToDieClearsTheOthers(t *testing.T) {
	w := afterKill(t, plan.Script{}, process(2, "python", process(3, "worker")), process(4, "solver"))
	w.dying = map[int]int{3: 2}
	w.Settle(epoch, nil)
	w.expect(w.reap(1, 4, job.Status{Code: 10}), "go", 0)
	w.expect(w.reap(1, 2, job.Status{Code: 1}), "stop", ScriptStops)
}

func TestAReportMayComeLate(t *testing.T) {
	w := afterKill(t, plan.Script{}, process(2, "xargs", process(3, "sh", process(4, "big"))))
	late := w.reap(3, 4, killed)
	w.Settle(epoch, nil)
	w.expect(late, "stop", ShellStops)
}

func TestARetryOverrulesATest(t *testing.T) {
	w := afterKill(t, plan.Script{Tested: plan.CommandKey("prog")})
	c := w.reap(1, 2, killed)
	if !w.Judge(c, Pending).Hold || !w.Judge(c, Strict).Stop {
		t.Error("the script goes on")
	}
}

func TestKillsInARow(t *testing.T) {
	succeedsBelow := func(parent int) func(*world) {
		return func(w *world) { w.expect(w.reap(parent, 9, job.Status{}), "go", 0) }
	}
	supervisor := process(3, "raylet", process(4, "sh"))
	for name, c := range map[string]struct {
		script  plan.Script
		beside  []*proctree.Process
		between func(*world)
		want    Fate
	}{
		"end the job":               {want: TooMany},
		"unless something finishes": {between: succeedsBelow(2), want: Undecided},
		"which no item's mkdir is":  {between: succeedsBelow(8), want: TooMany},
		"or is still at work":       {beside: []*proctree.Process{process(3, "solver")}, want: Undecided},
		"or a supervisor runs":      {beside: []*proctree.Process{supervisor}, want: Undecided},
		"or results are in scratch": {script: plan.Script{CopiesFromScratch: true}, want: Undecided},
	} {
		t.Run(name, func(t *testing.T) {
			w := afterKill(t, c.script, process(2, "xargs", c.beside...))
			for item := range MaxRow - 1 {
				w.expect(w.reap(2, 10+item, killed), "go", Undecided)
				if c.between != nil {
					c.between(w)
				}
				w.Killed(epoch, 1, false)
			}
			w.expect(w.reap(2, 20, killed), "go", c.want)
		})
	}
}

func TestOutputBreaksARowThatNobodyReports(t *testing.T) {
	for step, want := range map[uint64]Fate{0: TooMany, 1: Undecided} {
		w := afterKill(t, plan.Script{}, process(2, "python"))
		var last Fate
		for range MaxRow {
			w.written += step
			last = w.Settle(epoch, nil)[0].Fate
			w.Killed(epoch, 1, false)
		}
		if last != want {
			t.Errorf("with %d bytes each time: got %d", step, last)
		}
	}
}

func TestAShellIsHeldForAMonitorOnlySoLong(t *testing.T) {
	monitor := process(2, "monitor")
	monitor.Ignored = job.SetOf(syscall.SIGINT)
	w := afterKill(t, plan.Script{AwaitsAll: true}, monitor)
	c := w.reap(1, 3, killed)
	for minute := range 11 {
		now := epoch.Add(time.Duration(minute) * time.Minute)
		if !w.Judge(c, Lenient).Hold || w.IsHung(now, Pulse{Activity: uint64(minute)}) {
			t.Fatalf("it is not held in minute %d", minute)
		}
	}
	w.expect(c, "stop", ScriptStops)
}

func TestIsHung(t *testing.T) {
	for name, c := range map[string]struct {
		program string
		step    Pulse
		gap     time.Duration
		want    bool
	}{
		"nothing happens":   {"python", Pulse{CPU: 10 * time.Millisecond}, time.Minute, true},
		"it writes":         {"python", Pulse{Activity: 1}, time.Minute, false},
		"it computes":       {"python", Pulse{CPU: 2 * time.Second}, time.Minute, false},
		"it was suspended":  {"python", Pulse{}, time.Hour, false},
		"a step runs":       {"srun", Pulse{}, time.Minute, false},
		"a supervisor runs": {"raylet", Pulse{}, time.Minute, false},
	} {
		w := afterKill(t, plan.Script{}, process(2, c.program))
		for i := range 11 {
			pulse := Pulse{uint64(i) * c.step.Activity, time.Duration(i) * c.step.CPU}
			got := w.IsHung(epoch.Add(time.Duration(i)*c.gap), pulse)
			if got != (c.want && i == 10) {
				t.Errorf("%s: got %v at pulse %d", name, got, i)
			}
		}
	}
}
