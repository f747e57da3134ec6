package world

import (
	"bytes"
	"cmp"
	"time"

	"xbatch/internal/node/lifecycle/action"
	"xbatch/internal/node/lifecycle/event"
	"xbatch/internal/node/lifecycle/save"
	"xbatch/internal/node/lifecycle/stall"
	"xbatch/internal/node/proctree"
	"xbatch/internal/node/wire"
	"xbatch/internal/record"
	"xbatch/internal/record/news"
	"xbatch/internal/survey"
)

func (b *batchGuard) sample(a action.Sample) {
	w := b.w
	e := b.sampleOutput(a)
	if a.IsBaseline {
		b.emit(e)
		return
	}
	e.AfterKill = b.triage != nil && b.triage.IsOpen()
	e.StepRuns = len(proctree.Steps(b.Trees())) > 0
	if e.Output == a.Output || e.SharesLog {
		e.Supervisor = w.supervisor()
		if !b.plan.DefinesProgress() {
			e.Activity, e.HasWritten = w.activity(b.node), w.facts.unitsDone[b.node] > 0
		}
	}
	b.emitLater(20*time.Millisecond, e)
}

func (b *batchGuard) sampleOutput(a action.Sample) event.Sampled {
	w := b.w
	e := event.Sampled{IsBaseline: a.IsBaseline}
	areFilesSlow := a.IsBaseline && w.oneIn(10)
	if len(b.plan.ProgressFiles) > 0 && !areFilesSlow {
		e.Output = 1 + w.facts.unitsDone["n1"] + w.facts.unitsDone["n2"] + w.facts.unitsDone["n3"]
		e.NoFiles = e.Output == 1
	}
	if b.plan.ProgressPattern != "" {
		e.Lines = w.searchLog(a.From)
	}
	if !b.plan.DefinesProgress() {
		e.Output, e.Printed = uint64(len(w.log)), uint64(len(w.log))
		e.SharesLog = w.job.HasMonitor
		if e.SharesLog {
			e.Output += uint64(w.now.Unix())
		}
	}
	return e
}

func (w *world) searchLog(from action.LogPlace) event.Lines {
	if w.job.HasNoLog {
		w.facts.isEventful = true
		return event.Lines{From: from, To: from, Err: errRefused}
	}
	log := stall.Log{ReaderAt: bytes.NewReader(w.log), Size: int64(len(w.log))}
	return stall.Search(w.job.plan.ProgressPattern, []stall.Log{log}, from)
}

// noteUnit takes a unit of work, which is a sign of life unless the job has said that only lines are.
func (w *world) noteUnit(node string, isPrinted bool) {
	p, f := w.job.plan, &w.facts
	if f.unitsDone == nil {
		f.unitsDone = map[string]uint64{}
	}
	f.unitsDone[node]++
	if isPrinted || p.ProgressPattern == "" || len(p.ProgressFiles) > 0 {
		f.lastSign, f.hasStarted = w.now, true
	}
	f.isEventful = f.isEventful || !f.hasStarted // its pattern does not fit it
}

// hasStalled reports whether the job has been silent for as long as its settings allow.
func (w *world) hasStalled() bool {
	p, f := w.job.plan, &w.facts
	timeout := p.StallTimeout
	if !f.hasStarted {
		timeout = cmp.Or(p.StartupTimeout, timeout)
	}
	return timeout > 0 && w.now.Sub(f.lastSign) >= timeout
}

func (w *world) supervisor() string {
	if w.job.Script == supervised && len(w.liveWorkers()) > 0 {
		return "jupyter"
	}
	return ""
}

// visit takes a step to every node, which needs the controller.
func (b *batchGuard) visit(r survey.Request) {
	w, emit := b.w, b.emitter()
	e := event.Visited{Purpose: r.Purpose}
	w.call(w.refusal, func(err error) {
		e.Err = err
		for _, node := range w.working {
			if err == nil {
				e.Survey = append(e.Survey, w.answerVisit(r, node))
			}
		}
		b.post(w.upTo(time.Second), func() { emit(e) })
	})
}

func (w *world) answerVisit(r survey.Request, name string) survey.Node {
	node := survey.Node{Name: name, Activity: w.activity(name), Supervisor: w.supervisor()}
	switch {
	case name == w.dead:
		node = survey.Node{Name: name, Fault: survey.NoAnswer}
	case r.Purpose == survey.Save:
		node.Events = w.saveOnNode(r, name)
	default:
		node.Writes = w.facts.unitsDone[name]
		node.Kills = w.facts.bareKills[name]
		node.Groups = w.groupsOn(name)
		for _, group := range node.Groups {
			if group.State == survey.Stopped {
				node.Stopped += group.Count
			}
		}
		if name != "n1" && w.oneIn(20) {
			node = survey.Node{Name: name, Fault: pick(w, survey.NoGuard, survey.NoAnswer)}
		}
	}
	return node
}

// saveOnNode asks the tasks' guards to save, and does itself what those would for a bare step.
func (w *world) saveOnNode(r survey.Request, node string) (events []record.Event) {
	for _, s := range w.steps {
		for _, stepd := range s.stepds {
			switch {
			case stepd.node != node || len(stepd.children) == 0:
			case s.srun.Bare:
				events = append(events, w.saveBareTask(stepd, r.Cause)...)
			case r.Guards:
				w.signal(stepd.children[0], wire.Save)
			}
		}
	}
	return events
}

func (w *world) saveBareTask(stepd *process, cause record.Cause) (events []record.Event) {
	s := w.job.plan.Settings
	var c courier
	delivered := c.deliver(w, save.Choose(snapshot(stepd.children), s, 0))
	var follow func()
	follow = func() {
		progress, _ := c.Check(w.lookUp)
		if progress.Left > 0 {
			w.after(time.Second, follow)
			return
		}
		c.thaw(w, action.Thaw{Stop: progress.Ended > 0})
	}
	follow()
	asked := news.Asked{Cause: cause, Trap: news.TasksTrap, Signal: s.CheckpointSignal, Node: stepd.node}
	for _, line := range save.Tell(delivered, asked) {
		events = append(events, line.Event())
	}
	switch {
	case delivered.Missed:
		events = append(events, record.Event{Kind: record.Noted, Text: "cannot make the stop file"})
	case w.job.Program.Name == "by-file" && len(delivered.Asked) > 0:
		events = append(events, record.Event{Kind: record.MadeFile})
	}
	return events
}

func (w *world) groupsOn(node string) (groups []survey.Group) {
	for _, k := range w.liveWorkers() {
		kind := survey.Kind{Program: k.Name, State: survey.Running, Ranked: len(w.steps) > 0}
		if k.isStopped {
			kind.State = survey.Stopped
		}
		if k.node == node {
			members := []survey.Member{{Node: node, PID: k.PID}}
			groups = append(groups, survey.Group{Kind: kind, Count: 1, Members: members})
		}
	}
	return groups
}
