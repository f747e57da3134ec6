package world

import (
	"fmt"
	"slices"
	"syscall"
	"time"

	"xbatch/internal/job"
	"xbatch/internal/settings"
	"xbatch/internal/shell"
)

// The statuses that the manual promises, and that of a program with a bug.
const (
	exitSaved      = 85
	exitStalled    = 124
	exitKilled     = 137
	exitTerminated = 143
	exitBroken     = 3
)

// shape is how a script runs its work. Its next command then takes the work for finished.
type shape string

const supervised shape = "jupyter work"

var shapes = []shape{
	"work", "work", "work | tee", "work & wait", "monitor & work", "bash inner", "conda run work", supervised,
	"srun work", "srun work", "srun work", "srun work | tee", "srun bash inner", "srun work & wait",
	"bare srun work", "bare srun work", "mpirun work", "srun daemon; work", "srun daemon; srun work",
}

func (s shape) commands() []command {
	switch s {
	case "work | tee":
		return []command{piped(work)}
	case "work & wait":
		return []command{thenWait(work)}
	case "monitor & work":
		return []command{inBackground(monitor), work}
	case "bash inner":
		return []command{alone(startInnerScript)}
	case "conda run work":
		return []command{through("conda")}
	case supervised:
		return []command{through("jupyter")}
	case "mpirun work":
		return []command{through("mpirun")}
	case "srun work":
		return []command{srun(startWorker)}
	case "srun work | tee":
		return []command{piped(srun(startWorker))}
	case "srun bash inner":
		return []command{srun(startInnerScript)}
	case "srun work & wait":
		return []command{thenWait(srun(startWorker))}
	case "bare srun work":
		return []command{bareSrun}
	case "srun daemon; work":
		return []command{srunDaemon, work}
	case "srun daemon; srun work":
		return []command{srunDaemon, srun(startWorker)}
	}
	return []command{work}
}

// A starter starts one process.
type starter func(w *world, parent *process) *process

func alone(start starter) command {
	return func(sh *bash) []*process { return []*process{start(sh.w, sh.process)} }
}

func (w *world) startScript(guard *process) *bash {
	commands := append(w.job.Script.commands(), useResult)
	if w.oneIn(4) {
		commands = slices.Insert(commands, 0, builtins)
	}
	sh := w.startShell(guard, w.job.Traps, commands...)
	sh.HasGateTrap = sh.Gated
	return sh
}

func startInnerScript(w *world, parent *process) *process {
	return w.startShell(parent, traps{}, work).process
}

// useResult must never follow unfinished work.
func useResult(sh *bash) []*process {
	sh.w.facts.wentOn = true
	sh.w.checkNextCommand()
	return []*process{sh.w.startHelper(sh.process, "next", time.Second)}
}

func cleanUp(sh *bash) []*process {
	return []*process{sh.w.startHelper(sh.process, "cleanup", pick(sh.w, time.Second, 8*time.Second))}
}

func (w *world) startHelper(parent *process, name string, most time.Duration) *process {
	p := w.spawn(parent, name)
	w.act(p, w.upTo(most), func() { w.exit(p, 0) })
	return p
}

// monitor never ends by itself.
func monitor(sh *bash) []*process {
	p := sh.w.spawn(sh.process, "monitor")
	if sh.w.oneIn(2) {
		p.Ignored = job.SetOf(syscall.SIGTERM)
	}
	return []*process{p}
}

// through runs the work below a program that reads its output, and ends as that does.
func through(name string) command {
	return func(sh *bash) []*process {
		w := sh.w
		parent := w.spawn(sh.process, name)
		child := startWorker(w, parent)
		child.Stdout = "pipe:[2]"
		parent.onChildEnd = func(*process) {
			child.reap()
			w.exit(parent, child.status.Number())
		}
		if name == "mpirun" {
			parent.Caught = job.SetOf(syscall.SIGUSR1, syscall.SIGTERM)
			parent.onSignal = func(sig syscall.Signal) { w.signal(child, sig) }
		}
		return []*process{parent}
	}
}

// program is how the work takes a request to save, and a TERM.
type program struct {
	Name string
	// SavesOn are the signals after which it saves, and then exits with SavedStatus unless it GoesOn.
	SavesOn     job.SignalSet
	SavedStatus int
	GoesOn      bool
	IgnoresTerm bool
	// Requeues means that it requeues the job itself once it has saved, as Lightning does.
	Requeues bool
}

var (
	usr1     = job.SetOf(syscall.SIGUSR1)
	term     = job.SetOf(syscall.SIGTERM)
	programs = []program{
		{Name: "plain"},
		{Name: "plain", IgnoresTerm: true},
		{Name: "solver", SavesOn: usr1},
		{Name: "solver", SavesOn: usr1},
		{Name: "solver", SavesOn: usr1, SavedStatus: exitSaved},
		{Name: "solver", SavesOn: usr1, SavedStatus: 1},
		{Name: "solver", SavesOn: usr1, GoesOn: true},
		{Name: "solver", SavesOn: usr1, GoesOn: true, Requeues: true},
		{Name: "solver", SavesOn: usr1 | term},
		{Name: "by-term", SavesOn: term, SavedStatus: 1},
		{Name: "by-file"},
		{Name: "periodic"},
	}
	resumes = shell.Patterns{"-r"}
	recipes = settings.Recipes{
		{Name: "A", Process: shell.Patterns{"by-term"}, Signal: syscall.SIGTERM, SavedStatus: 1, Resume: resumes},
		{Name: "B", Process: shell.Patterns{"by-file"}, File: "STOP"},
		{Name: "C", Process: shell.Patterns{"periodic"}, Periodic: true},
	}
)

// unitTime is about how long one unit of work takes.
const unitTime = 4 * time.Second

// worker is a process that does the job's work.
type worker struct {
	*process
	w    *world
	done int
	// wasAsked means that a guard has had it asked to save.
	wasAsked                     bool
	isSaving, hangs, hasFinished bool
}

func work(sh *bash) []*process { return []*process{startWorker(sh.w, sh.process)} }

func startWorker(w *world, parent *process) *process {
	program := w.job.Program
	k := &worker{process: w.spawn(parent, program.Name), w: w}
	if w.job.Resumes {
		k.done, k.Argv = w.saved, append(k.Argv, "-r")
	}
	if program.IgnoresTerm {
		k.Ignored = term
	}
	k.Caught = program.SavesOn
	k.onSignal = func(syscall.Signal) { k.save() }
	k.onEnd = append(k.onEnd, func() { w.noteEndOfWork(k) })
	w.workers = append(w.workers, k)
	k.workOn()
	return k.process
}

func (k *worker) workOn() {
	w := k.w
	w.act(k.process, unitTime-w.upTo(unitTime/8), func() {
		if k.hangs || k.isSaving {
			return
		}
		k.done++
		w.facts.lastWork = w.now
		w.noteUnit(k.node, w.job.Prints != "" && k == w.workers[0])
		if w.job.Prints != "" && k == w.workers[0] {
			w.log = fmt.Appendf(w.log, "%s unit %d\n", w.now.Format(w.job.Prints), k.done)
		}
		if k.done < w.job.Units {
			k.workOn()
			return
		}
		k.hasFinished = true
		w.facts.isEventful = w.facts.isEventful || w.job.Status != 0
		w.exit(k.process, w.job.Status)
	})
}

func (k *worker) save() {
	w := k.w
	if k.hangs || k.isSaving {
		return
	}
	k.isSaving = !w.job.Program.GoesOn
	w.act(k.process, w.upTo(pick(w, 10*time.Millisecond, 2*time.Second, 8*time.Second, time.Minute)), func() {
		if k.done > w.saved {
			w.saved, w.fruitless = k.done, 0
		}
		if w.job.Program.Requeues {
			w.requeueByOwner()
		}
		if k.isSaving {
			w.facts.failedToSave = w.job.Program.SavedStatus == 1 && k.wasAsked
			w.exit(k.process, w.job.Program.SavedStatus)
		}
	})
}

func (w *world) liveWorkers() []*worker {
	return slices.DeleteFunc(slices.Clone(w.workers), func(k *worker) bool { return k.hasEnded })
}

func (w *world) workersBelow(top *process) []*worker {
	family := top.family()
	return slices.DeleteFunc(w.liveWorkers(), func(k *worker) bool { return !slices.Contains(family, k.process) })
}

// activity changes whenever something on that node has done a unit of work.
func (w *world) activity(node string) (sum uint64) {
	for _, k := range w.workers {
		if k.node == node {
			sum += uint64(k.done) + 1
		}
	}
	return sum
}
