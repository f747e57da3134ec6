package lifecycle

import (
	"cmp"
	"fmt"
	"hash/fnv"
	"maps"
	"slices"
	"strings"
	"syscall"

	"xbatch/internal/job"
	"xbatch/internal/node/proctree"
	"xbatch/internal/node/wire"
	"xbatch/internal/record"
	"xbatch/internal/settings"
	"xbatch/internal/survey"
)

// SaveWatch follows the processes that a checkpoint concerns. A nil SaveWatch follows none.
type SaveWatch struct {
	programs, steps []proctree.ID // those still running
	ended, frozen   []proctree.ID
	// reaped holds the statuses that a parent has taken before we could read them.
	reaped map[int]job.Status
	// saved holds the status with which a program ends after a save, where its recipe gives one.
	saved map[proctree.ID]int
	// reported is progress as of the last Check.
	progress, reported Progressed
}

// Delivery is what it takes to carry out a Deliver.
type Delivery struct {
	// Freeze get STOP, and then the Requests are made.
	Freeze   []proctree.ID
	Requests []Request
	// Programs and Steps end if the checkpoint takes its course.
	Programs, Steps []*proctree.Process
	Event           Delivered
}

// Request asks one process to save, with a signal or else with the file of its recipe.
type Request struct {
	Process *proctree.Process
	Signal  syscall.Signal
	Recipe  *settings.Recipe
}

func requestFor(p *proctree.Process, s settings.Settings) Request {
	switch recipe := proctree.Recipe(p, s); {
	case recipe == nil:
		return Request{Process: p, Signal: s.CheckpointSignal}
	case recipe.Periodic:
		recipe.SavedStatus = wire.ExitTerminated
		return Request{p, syscall.SIGTERM, recipe}
	default:
		return Request{p, recipe.Signal, recipe}
	}
}

// verb starts the line that reports a request, and is followed by the name of the process.
func (r Request) verb() string {
	switch {
	case r.Signal == 0:
		return "made the stop file of " + r.Recipe.Name + " for"
	case r.Recipe != nil && r.Recipe.Periodic:
		return "since " + r.Recipe.Name + " saves by itself, sent TERM to"
	}
	return "sent " + settings.SignalName(r.Signal) + " to"
}

// NewSaveWatch chooses whom a Deliver concerns among trees.
func NewSaveWatch(a Deliver, earlier *SaveWatch, s settings.Settings, child Child, trees []*proctree.Process) (*SaveWatch, Delivery) {
	chosen, w := proctree.ToCheckpoint(trees, s), &SaveWatch{reaped: map[int]job.Status{}, saved: map[proctree.ID]int{}}
	// Stopped, a shell cannot start its next command on half-done work. The gate does that more
	// gently for the script itself.
	w.frozen = ids(slices.DeleteFunc(chosen.Freeze, func(p *proctree.Process) bool { return a.GateHolds && p.Gated && p.PID == child.PID }))
	w.frozen = append(w.frozen, earlier.Release()...)
	programs := slices.Concat(chosen.Programs, chosen.Forwarded)
	w.programs, w.steps, w.progress = ids(programs), ids(chosen.Steps), Progressed{Left: len(programs), StepsLeft: len(chosen.Steps)}
	w.reported = w.progress
	d := Delivery{Freeze: w.frozen, Programs: programs, Steps: chosen.Steps, Event: describe(chosen, s)}
	for _, p := range slices.Concat(chosen.Programs, chosen.Traps) {
		r := requestFor(p, s)
		if d.Requests = append(d.Requests, r); r.Recipe != nil {
			w.saved[p.ID], d.Event.Verbs[p.String()] = r.Recipe.SavedStatus, r.verb()
		}
	}
	return w, d
}

func describe(chosen proctree.Delivery, s settings.Settings) Delivered {
	programs := slices.Concat(chosen.Programs, chosen.Forwarded)
	e := Delivered{Told: names(programs), Verbs: map[string]string{}, Trap: len(chosen.Traps) > 0, Steps: len(chosen.Steps)}
	e.BareSteps = slices.ContainsFunc(chosen.Steps, func(p *proctree.Process) bool { return p.Bare })
	for _, p := range programs {
		e.RanksTold = e.RanksTold || p.IsMPILauncher(s)
		if recipe, known := proctree.KnownAs(p, s); known && len(p.Argv) > 0 && !recipe.Resumes(p.Argv[1:]) && e.NoResume == nil {
			digest := fnv.New64a()
			fmt.Fprintf(digest, "%q %q", p.Dir, p.Argv)
			e.NoResume = &record.Event{Kind: record.NoResume, Command: fmt.Sprintf("%x", digest.Sum64()), Advice: recipe.Advice, Text: recipe.Warning()}
		}
	}
	return e
}

// Events reports a delivery, if it has reached anybody. trap is what to call a shell that was
// signalled, and where ends the line.
func (e Delivered) Events(s settings.Settings, cause record.Cause, trap, where string) []record.Event {
	told := e.Told
	if e.Trap {
		told = append([]string{trap}, told...)
	}
	if len(told) == 0 {
		return nil
	}
	byVerb := map[string][]string{}
	for _, name := range told {
		verb := cmp.Or(e.Verbs[name], Request{Signal: s.CheckpointSignal}.verb())
		byVerb[verb] = append(byVerb[verb], name)
	}
	var parts []string
	for _, verb := range slices.Sorted(maps.Keys(byVerb)) {
		parts = append(parts, verb+" "+survey.List(byVerb[verb]))
	}
	events := []record.Event{{Kind: record.Checkpointed, Cause: cause, Asked: told[:min(len(told), survey.MaxNames)], Text: strings.Join(parts, ", and ") + where}}
	if e.NoResume != nil {
		events = append(events, *e.NoResume)
	}
	return events
}

func names(processes []*proctree.Process) (all []string) {
	for _, p := range processes {
		all = append(all, p.String())
	}
	return all
}

func ids(processes []*proctree.Process) []proctree.ID {
	all := make([]proctree.ID, len(processes))
	for i, p := range processes {
		all[i] = p.ID
	}
	return all
}

// Busy reports whether a Check may find something new.
func (w *SaveWatch) Busy() bool {
	return w != nil && (len(w.programs)+len(w.steps) > 0 || w.progress != w.reported)
}

// Reaped notes how a process has ended. A Check may have found it gone before its parent could say so.
func (w *SaveWatch) Reaped(pid int, status job.Status) {
	if w == nil {
		return
	}
	hasPID := func(id proctree.ID) bool { return id.PID == pid }
	if slices.ContainsFunc(slices.Concat(w.programs, w.steps), hasPID) {
		w.reaped[pid] = status
	} else if i := slices.IndexFunc(w.ended, hasPID); i >= 0 {
		w.weigh(w.ended[i], status)
	}
}

// Check looks at the processes through ended, and reports whether anything has changed.
func (w *SaveWatch) Check(ended func(proctree.ID) (job.Status, bool)) (Progressed, bool) {
	drop := func(all []proctree.ID, count *int) []proctree.ID {
		return slices.DeleteFunc(all, func(id proctree.ID) bool {
			status, over := ended(id)
			if over {
				*count++
				w.ended = append(w.ended, id)
				w.weigh(id, cmp.Or(w.reaped[id.PID], status))
			}
			return over
		})
	}
	w.programs, w.steps = drop(w.programs, &w.progress.Ended), drop(w.steps, &w.progress.StepsEnded)
	w.progress.Left, w.progress.StepsLeft = len(w.programs), len(w.steps)
	changed := w.progress != w.reported
	w.reported = w.progress
	return w.progress, changed
}

// weigh keeps the worst status that no recipe excuses.
func (w *SaveWatch) weigh(id proctree.ID, status job.Status) {
	if saved := w.saved[id]; saved != 0 && status.Number() == saved {
		w.progress.Excused = saved
	} else if status.Number() > w.progress.Worst.Number() {
		w.progress.Worst = status
	}
}

// Release returns the frozen shells, once.
func (w *SaveWatch) Release() (frozen []proctree.ID) {
	if w != nil {
		frozen, w.frozen = w.frozen, nil
	}
	return frozen
}
