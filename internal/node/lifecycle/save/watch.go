package save

import (
	"cmp"
	"fmt"
	"hash/fnv"
	"slices"
	"syscall"

	"xbatch/internal/job"
	"xbatch/internal/node/lifecycle/event"
	"xbatch/internal/node/proctree"
	"xbatch/internal/node/wire"
	"xbatch/internal/record/news"
	"xbatch/internal/settings"
)

// Request asks one process to save.
type Request struct {
	Process *proctree.Process
	news.Request
}

func requestFor(p *proctree.Process, s settings.Settings) Request {
	r := Request{p, news.Request{Name: p.String(), Signal: s.CheckpointSignal, Recipe: proctree.Recipe(p, s)}}
	switch {
	case r.Recipe == nil:
	case r.Recipe.Periodic:
		r.Signal, r.Recipe.SavedStatus = syscall.SIGTERM, wire.ExitTerminated
	default:
		r.Signal = r.Recipe.Signal
	}
	return r
}

// Delivery is what it takes to carry out a Deliver.
type Delivery struct {
	// Freeze get STOP, since a shell then cannot start its next command on half-done work.
	Freeze []proctree.ID
	// Requests are made after that.
	Requests []Request

	settings settings.Settings
	chosen   proctree.Delivery
	missed   bool
}

// Choose finds whom to ask among trees. The shell with the pid held is left to its gate, if it has one.
func Choose(trees []*proctree.Process, s settings.Settings, held int) *Delivery {
	d := &Delivery{settings: s, chosen: proctree.ToCheckpoint(trees, s)}
	for _, p := range d.chosen.Freeze {
		if !p.Gated || p.PID != held {
			d.Freeze = append(d.Freeze, p.ID)
		}
	}
	for _, p := range slices.Concat(d.chosen.Programs, d.chosen.Traps) {
		d.Requests = append(d.Requests, requestFor(p, s))
	}
	return d
}

// Miss notes that a request could not be made. The end of its program is then no save.
func (d *Delivery) Miss(r Request) {
	d.missed = true
	d.chosen.Programs = slices.DeleteFunc(d.chosen.Programs, func(p *proctree.Process) bool { return p == r.Process })
}

// Programs end if the checkpoint takes its course.
func (d *Delivery) Programs() []*proctree.Process {
	return slices.Concat(d.chosen.Programs, d.chosen.Forwarded)
}

// Steps may do so too.
func (d *Delivery) Steps() []*proctree.Process { return d.chosen.Steps }

// Event reports the delivery, once it has been made.
func (d *Delivery) Event() event.Delivered {
	e := event.Delivered{Trap: len(d.chosen.Traps) > 0, Missed: d.missed, Steps: len(d.chosen.Steps)}
	e.BareSteps = slices.ContainsFunc(d.chosen.Steps, func(p *proctree.Process) bool { return p.Bare })
	for _, p := range d.chosen.Programs {
		e.Asked = append(e.Asked, requestFor(p, d.settings).Request)
	}
	for _, p := range d.chosen.Forwarded {
		e.Asked = append(e.Asked, news.Request{Name: p.String(), Signal: d.settings.CheckpointSignal})
	}
	for _, p := range d.Programs() {
		e.RanksAsked = e.RanksAsked || p.IsMPILauncher(d.settings)
		e.NoResume = cmp.Or(e.NoResume, noResume(p, d.settings))
	}
	return e
}

func noResume(p *proctree.Process, s settings.Settings) *news.NoResume {
	recipe, known := proctree.KnownAs(p, s)
	if !known || len(p.Argv) == 0 || recipe.Resumes(p.Argv[1:]) {
		return nil
	}
	digest := fnv.New64a()
	fmt.Fprintf(digest, "%q %q", p.Dir, p.Argv)
	return &news.NoResume{Recipe: recipe, Command: fmt.Sprintf("%x", digest.Sum64())}
}

// Watch follows the processes of a Delivery. The zero Watch follows none.
type Watch struct {
	programs, steps []proctree.ID // those still running
	ended           []proctree.ID
	// reaped holds the statuses that a parent has taken before we could read them.
	reaped map[int]job.Status
	// saved holds the status with which a program ends after a save, where its recipe gives one.
	saved map[proctree.ID]int
	// reported is progress as of the last Check.
	progress, reported event.Progressed
}

// Watch begins to follow a delivery that has been made.
func (d *Delivery) Watch() Watch {
	w := Watch{programs: proctree.IDs(d.Programs()), steps: proctree.IDs(d.Steps())}
	w.reaped, w.saved = map[int]job.Status{}, map[proctree.ID]int{}
	w.progress = event.Progressed{Left: len(w.programs), StepsLeft: len(w.steps)}
	w.reported = w.progress
	for _, r := range d.Requests {
		if r.Recipe != nil {
			w.saved[r.Process.ID] = r.Recipe.SavedStatus
		}
	}
	return w
}

// Follows reports whether a program was asked, and is not known to have ended.
func (w *Watch) Follows(program proctree.ID) bool { return slices.Contains(w.programs, program) }

// IsBusy reports whether a Check may find something new.
func (w *Watch) IsBusy() bool { return len(w.programs)+len(w.steps) > 0 || w.progress != w.reported }

// Reaped notes how a process has ended. A Check may have found it gone before its parent could say so.
func (w *Watch) Reaped(pid int, status job.Status) {
	hasPID := func(id proctree.ID) bool { return id.PID == pid }
	if slices.ContainsFunc(w.programs, hasPID) || slices.ContainsFunc(w.steps, hasPID) {
		w.reaped[pid] = status
		return
	}
	for _, id := range w.ended {
		if hasPID(id) {
			w.weigh(id, status)
		}
	}
}

// Check reads the processes through ended, and reports whether anything has changed.
func (w *Watch) Check(ended func(proctree.ID) (job.Status, bool)) (event.Progressed, bool) {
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
	w.programs = drop(w.programs, &w.progress.Ended)
	w.steps = drop(w.steps, &w.progress.StepsEnded)
	w.progress.Left, w.progress.StepsLeft = len(w.programs), len(w.steps)
	changed := w.progress != w.reported
	w.reported = w.progress
	return w.progress, changed
}

// weigh keeps the worst status that no recipe excuses.
func (w *Watch) weigh(id proctree.ID, status job.Status) {
	switch {
	case !status.OK() && status.Number() == w.saved[id]:
		w.progress.Excused = status.Number()
	case status.Number() > w.progress.Worst.Number():
		w.progress.Worst = status
	}
}
