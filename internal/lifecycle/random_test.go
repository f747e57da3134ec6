package lifecycle

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"xbatch/internal/record"
	"xbatch/internal/settings"
	"xbatch/internal/slurm"
)

// world plays Slurm and the script against a batch guard, with every delay left to chance.
type world struct {
	*rand.Rand
	t     *testing.T
	batch Batch
	now   time.Time
	trace []string

	status  slurm.Status
	release slurm.Release
	// due are things that will happen, in any order.
	due    []func()
	timers map[Timer]time.Time

	scriptRuns, programRuns, tearingDown bool
	eventful, finalSeen, cutShort        bool
	requeues, requests                   int
	memory                               int // what the next attempt gets, as a multiple of this one's
	exit                                 *Exit
}

func TestRandomOrdersKeepThePromises(t *testing.T) {
	for seed := range uint64(20000) {
		w := &world{Rand: rand.New(rand.NewPCG(seed, 0)), t: t, now: epoch, timers: map[Timer]time.Time{}, scriptRuns: true, programRuns: true, memory: 1}
		flags := w.pick("", "--on-timeout=checkpoint", "--on-timeout=requeue") + " " + w.pick("", "--on-preempt=continue", "--on-preempt=checkpoint") +
			" " + w.pick("", "--on-oom=warn", "--on-oom=retry --max-mem=1G") + " " + w.pick("", "", "--max-restarts=0")
		w.trace = []string{fmt.Sprint("seed ", seed, " ", flags)}
		w.status, w.release = runs.Status, []slurm.Release{2205, 2411}[w.IntN(2)]
		w.batch = NewBatch(planWith(t, flags), record.Past{Attempt: 1}, Memory{}, w.IntN(2) == 0)
		w.run()
	}
}

func (w *world) pick(words ...string) string { return words[w.IntN(len(words))] }

func (w *world) fail(promise string) { w.t.Fatalf("%s:\n%s", promise, strings.Join(w.trace, "\n")) }

func (w *world) later(e Event) { w.due = append(w.due, func() { w.emit(e) }) }

func (w *world) run() {
	w.emit(Started{})
	for _, incident := range []func(){w.cancel, w.preempt, w.warn, w.runOutOfMemory, w.userTERM} {
		if w.IntN(3) == 0 {
			w.eventful, w.due = true, append(w.due, incident)
		}
	}
	w.due = append(w.due, func() { w.end(0) })
	for steps := 0; w.exit == nil; steps++ {
		switch {
		case steps > 2000:
			w.fail("the guard never ends")
		case len(w.due) > 0:
			i := w.IntN(len(w.due))
			next := w.due[i]
			w.due = slices.Delete(w.due, i, i+1)
			next()
		case w.ring():
		case w.status.Running && (!w.status.Preempted.IsZero() || w.batch.save.holds()): // only then may it wait for Slurm
			w.cancel()
		default:
			w.fail("the guard waits for nothing")
		}
	}
	switch {
	case w.requeues > 1:
		w.fail("requeued twice")
	case w.requeues == 1 && w.batch.fate.update != "" && !w.batch.fate.gaveUp && w.memory != 2:
		w.fail("a retry does not get twice the memory")
	case w.cutShort && w.exit.Status.OK():
		w.fail("unfinished work exits 0")
	case !w.eventful && (!w.exit.Status.OK() || w.requeues > 0 || w.requests > 0 && w.batch.plan.OnPreempt == settings.Stop):
		w.fail("a healthy job can tell")
	}
}

func (w *world) ring() bool {
	for _, timer := range []Timer{Gate, Reports, Clock} {
		if when, set := w.timers[timer]; set {
			delete(w.timers, timer)
			if when.After(w.now) {
				w.now = when
			}
			w.emit(Rang{timer})
			return true
		}
	}
	return false
}

func (w *world) cancel() {
	if w.status.Running {
		w.status.Running = false
		w.later(sigterm)
	}
}

func (w *world) userTERM() { w.emit(sigterm) }

func (w *world) preempt() {
	if w.status.Running {
		if w.status.Preempted = w.now; w.batch.plan.OnPreempt == settings.Checkpoint {
			w.later(Heard{})
		}
	}
}

func (w *world) warn() {
	if w.now = at(880); w.batch.plan.Job.OurWarning {
		w.emit(warning)
	}
}

func (w *world) runOutOfMemory() {
	if w.scriptRuns {
		w.cutShort = w.cutShort || w.batch.plan.OnOOM != settings.Warn && !w.batch.final
		w.emit(OOMKilled{})
		w.later(GateReached{})
	}
}

func (w *world) end(code int) {
	if w.scriptRuns {
		w.scriptRuns = false
		w.emit(exited(code))
	}
}

func (w *world) emit(e Event) {
	if w.exit != nil {
		return
	}
	if answer, ok := e.(Answered); ok && answer.Err == nil && !answer.Status.Running {
		w.finalSeen = true
	}
	var actions []Action
	w.batch, actions = w.batch.Step(w.now, e)
	w.trace = append(w.trace, fmt.Sprintf("%T%+[1]v -> %s", e, spell(actions)))
	for _, action := range actions {
		w.perform(action)
	}
}

func (w *world) perform(action Action) {
	switch a := action.(type) {
	case Ask:
		if w.requests++; w.IntN(5) == 0 {
			w.later(away)
		} else {
			w.later(Answered{Status: w.status})
		}
	case Inspect:
		w.later(Inspected{Preemption: slurm.Preemption{Release: w.release, Requeues: w.IntN(2) == 0}, Memory: slurm.Memory{Size: w.memory, Units: 1, Ceiling: 9}})
	case Requeue:
		w.requeue(a.Update)
	case Update:
		w.update(a.Field)
	case SetTimer:
		w.timers[a.Timer] = w.now.Add(a.After)
	case Deliver:
		w.deliver()
	case Teardown:
		if !w.finalSeen && !w.batch.oom.killed && w.scriptRuns {
			w.fail("a job that is not being stopped is torn down")
		}
		if w.due = append(w.due, func() { w.end(143) }); !a.SpareScript {
			w.clear()
		}
	case Clear:
		w.clear()
	case SignalSteps:
		if a.Signal == syscall.SIGTERM && w.status.Preempted.IsZero() {
			w.fail("steps get a TERM that Slurm would not have sent")
		}
	case Exit:
		if w.exit = &a; w.scriptRuns {
			w.fail("the guard leaves before the script")
		}
	}
}

func (w *world) clear() {
	if !w.tearingDown {
		w.tearingDown = true
		w.due = append(w.due, func() { w.end(143); w.tearingDown = false; w.emit(Cleared{}) })
	}
}

func (w *world) deliver() {
	if !w.programRuns || w.IntN(4) == 0 {
		w.emit(Delivered{})
		return
	}
	w.emit(toldOne)
	w.due = append(w.due, func() {
		w.programRuns, w.cutShort = false, w.cutShort || w.scriptRuns && w.batch.save.cause != ""
		w.emit(oneDone)
	})
}

// update is refused unless the job has been requeued.
func (w *world) update(field string) {
	if _, size, found := strings.Cut(field, "="); found && w.requeues > 0 {
		w.memory, _ = strconv.Atoi(size)
	}
}

func (w *world) requeue(update string) {
	if w.finalSeen || w.batch.plan.MaxRestarts == 0 || !w.batch.plan.Requeues() && w.batch.plan.OnPreempt != settings.Checkpoint {
		w.fail("a requeue that is not allowed")
	}
	lost, applied := w.IntN(4) == 0, w.IntN(2) == 0
	if (!lost || applied) && w.status.Running {
		w.requeues++
		w.status.Restarts++
		w.cancel()
	}
	if !lost || w.IntN(2) == 0 { // otherwise the update has overtaken the requeue
		w.update(update)
	}
	if lost {
		w.later(Requeued{slurm.ErrAway})
	} else {
		w.later(Requeued{})
	}
}
