package guard

import (
	"slices"
	"sync"
	"syscall"
	"time"

	"xbatch/internal/job"
	"xbatch/internal/node/lifecycle/action"
	"xbatch/internal/node/lifecycle/blame"
	"xbatch/internal/node/lifecycle/event"
	"xbatch/internal/node/procfs"
	"xbatch/internal/node/proctree"
	"xbatch/internal/node/visit"
	"xbatch/internal/record"
	"xbatch/internal/survey"
)

// look does without whatever cannot be found out, which is then no evidence.
func (b *batch) look(a action.Look) {
	env, attempt, working := b.env, b.journal.attempt(), b.nodes.working
	b.await(func() event.Event {
		time.Sleep(a.After)
		var sight blame.Sight
		var query sync.WaitGroup
		query.Go(b.netted(func() { sight.Drained = b.client.Drained(visit.From(b.plan, env).NodeLists) }))
		var absent []string
		if a.TrustsPulse {
			absent = b.pulse.callRoll(working)
		}
		sight.Nodes = b.visitWithout(absent, survey.Request{Purpose: survey.Watch}, env).Survey
		for _, name := range absent {
			sight.Nodes = append(sight.Nodes, survey.Node{Name: name, Fault: survey.NoAnswer})
		}
		sight.Failures = failuresOf(b.journal.read(), attempt)
		query.Wait()
		return event.Looked{Sight: sight}
	})
}

// failuresOf keeps the events of those tasks that have called for the end of an attempt.
func failuresOf(events []record.Event, attempt int) []record.Event {
	return slices.DeleteFunc(events, func(e record.Event) bool {
		isFailure := e.Kind == record.TaskFailed || e.Kind == record.MoreFailed
		return !isFailure || e.Cause == "" || e.Attempt != attempt
	})
}

func (b *batch) findUnhealthy(env job.Env) *[]string {
	var names []string
	e := healthHook{visit: b.visit}.check(env)
	if slices.ContainsFunc(e.Survey, isHealthy) || len(e.Survey) == 1 && mayHaveCommand(e.Survey[0]) {
		for _, node := range slices.DeleteFunc(e.Survey, isHealthy) {
			names = append(names, node.Name)
		}
	}
	return &names
}

// abandon gives the tasks on the nodes that answer all the time that they would otherwise have had.
func (b *batch) abandon(a action.Abandon) {
	b.silent = a.Silent
	request := survey.Request{Purpose: survey.AllTasks}
	trees := procfs.Read(procfs.Own())
	if !a.Daemons {
		request.Purpose = survey.Tasks
		trees = slices.DeleteFunc(trees, (*proctree.Process).IsKeeper)
	}
	sruns := proctree.IDs(proctree.Steps(trees))
	v := visit.From(b.plan, b.env).Without(a.Silent)
	b.spawn(func() {
		for ; isAnyAlive(sruns); time.Sleep(time.Second) {
			found, err := v.Run(request)
			if err == nil && len(found.Occupied()) == 0 {
				endSruns(sruns)
				return
			}
		}
	})
}

// endSruns first lets them tell the controller, which passes that on to a node that comes back.
func endSruns(sruns []proctree.ID) {
	send := func(sig syscall.Signal) {
		for _, id := range sruns {
			procfs.Signal(id, sig)
		}
	}
	send(syscall.SIGTERM)
	time.Sleep(200 * time.Millisecond)
	send(syscall.SIGKILL)
}
