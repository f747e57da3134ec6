package visit

import (
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"xbatch/internal/job"
	"xbatch/internal/linux"
	"xbatch/internal/node/ask"
	"xbatch/internal/node/lifecycle/action"
	"xbatch/internal/node/lifecycle/save"
	"xbatch/internal/node/procfs"
	"xbatch/internal/node/proctree"
	"xbatch/internal/node/wire"
	"xbatch/internal/record/news"
	"xbatch/internal/settings"
	"xbatch/internal/survey"
)

// askBareSteps does for the steps without a guard what a task's guard does. After its answer it stays until
// their programs have ended, since it has shells to thaw and stop files to remove.
func askBareSteps(r survey.Request, s settings.Settings, env job.Env, answer func(survey.Node)) {
	ending := make(chan os.Signal, 1)
	signal.Notify(ending, syscall.SIGTERM, syscall.SIGPIPE)
	j := procfs.FindJob(env)
	for _, pid := range j.TaskGuards {
		if r.Guards {
			linux.Send(pid, wire.Save)
		}
	}
	isTold := func(p *proctree.Process) bool { return r.RanksAsked && p.IsMPIProxy() }
	trees := slices.DeleteFunc(procfs.WithScripts(procfs.Read(j.Bare)), isTold)
	lines := make(chan news.News, len(proctree.All(trees...))) // the courier must never wait for us
	courier := ask.Courier{Tell: func(n news.News) { lines <- n }}
	defer courier.RemoveFiles()
	node := survey.Node{Name: env.Get("SLURMD_NODENAME")}
	delivered := courier.Deliver(save.Choose(trees, s, 0))
	asked := news.Asked{Cause: r.Cause, Trap: news.TasksTrap, Signal: s.CheckpointSignal, Node: node.Name}
	for _, line := range save.Tell(delivered, asked) {
		node.Events = append(node.Events, line.Event())
	}
	for range len(lines) {
		node.Events = append(node.Events, (<-lines).Event())
	}
	answer(node)
	courier.Thaw(action.Thaw{Stop: len(delivered.Asked) > 0 && awaitSaves(&courier, ending)})
}

// awaitSaves reports whether all who were asked have ended before the visit had to.
func awaitSaves(courier *ask.Courier, ending <-chan os.Signal) bool {
	for {
		select {
		case <-ending:
			return false
		case <-time.After(100 * time.Millisecond):
		}
		progress, _ := courier.Progress()
		if progress.Left == 0 {
			return true
		}
	}
}
