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
	"xbatch/internal/node/lifecycle"
	"xbatch/internal/node/procfs"
	"xbatch/internal/node/proctree"
	"xbatch/internal/node/wire"
	"xbatch/internal/settings"
	"xbatch/internal/survey"
)

// save does for the steps without a guard what a task's guard does. After its answer it stays until
// their programs have ended, since it has shells to thaw and stop files to remove.
func save(r survey.Request, s settings.Settings, env job.Env, answer func(survey.Node)) {
	ending := make(chan os.Signal, 1)
	signal.Notify(ending, syscall.SIGTERM, syscall.SIGPIPE)
	j := procfs.FindJob(env)
	for _, pid := range j.TaskGuards {
		if r.Guards {
			linux.Send(pid, wire.Save)
		}
	}
	trees := slices.DeleteFunc(procfs.Read(j.Bare), func(p *proctree.Process) bool { return r.RanksTold && p.IsMPIProxy() })
	watch, delivery := lifecycle.NewSaveWatch(lifecycle.Deliver{}, nil, s, lifecycle.Child{}, trees)
	var files ask.Files
	defer files.Remove()
	ask.Signal(delivery)
	node := survey.Node{Name: env.Get("SLURMD_NODENAME")}
	node.Events = append(delivery.Event.Events(s, r.Cause, "a task's trap", " on "+node.Name), files.Make(delivery)...)
	answer(node)
	for len(delivery.Event.Told) > 0 {
		select {
		case <-ending:
			ask.Thaw(watch, lifecycle.Thaw{})
			return
		case <-time.After(100 * time.Millisecond):
		}
		if progress, _ := ask.Check(watch); progress.Left == 0 {
			ask.Thaw(watch, lifecycle.Thaw{Stop: true})
			return
		}
	}
	ask.Thaw(watch, lifecycle.Thaw{})
}
