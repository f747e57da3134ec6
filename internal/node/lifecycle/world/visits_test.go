package world

import (
	"time"

	"xbatch/internal/node/lifecycle/action"
	"xbatch/internal/node/lifecycle/event"
	"xbatch/internal/node/lifecycle/save"
	"xbatch/internal/node/proctree"
	"xbatch/internal/node/wire"
	"xbatch/internal/record"
	"xbatch/internal/record/news"
	"xbatch/internal/survey"
)

func (b *batchGuard) sample(a action.Sample) {
	w := b.w
	e := event.Sampled{Output: uint64(len(w.log)), AfterKill: b.triage != nil && b.triage.IsOpen()}
	e.StepRuns = len(proctree.Steps(b.Trees())) > 0
	watchesFiles := len(b.plan.ProgressFiles) > 0
	if watchesFiles {
		e.Output = w.activity("n1") + w.activity("n2")
		e.NoFiles = e.Output <= 2
	}
	if e.Output == a.Output {
		e.Supervisor = w.supervisor()
		if !watchesFiles {
			e.Activity = w.activity(b.node)
		}
	}
	b.emitLater(20*time.Millisecond, e)
}

func (w *world) supervisor() string {
	if w.job.Script == supervised && len(w.liveWorkers()) > 0 {
		return "jupyter"
	}
	return ""
}

// visit takes a step to every node, which needs the controller.
func (b *batchGuard) visit(r survey.Request) {
	w := b.w
	e := event.Visited{Purpose: r.Purpose}
	w.call(w.refusal, func(err error) {
		e.Err = err
		for _, node := range w.job.nodes {
			if err == nil {
				e.Survey = append(e.Survey, w.answerVisit(r, node))
			}
		}
		b.emitLater(time.Second, e)
	})
}

func (w *world) answerVisit(r survey.Request, name string) survey.Node {
	node := survey.Node{Name: name, Activity: w.activity(name), Supervisor: w.supervisor()}
	switch r.Purpose {
	case survey.Save:
		node.Events = w.saveOnNode(r, name)
	default:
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
