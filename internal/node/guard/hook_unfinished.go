package guard

import (
	"os"
	"path/filepath"
	"slices"
	"time"

	"xbatch/internal/job"
	"xbatch/internal/node/procfs"
	"xbatch/internal/record"
	"xbatch/internal/record/news"
)

// unfinishedHook records what xctl why and xctl rerun need to know of a job that has not finished.
type unfinishedHook struct {
	tools
	env    job.Env
	began  time.Time
	memory func() news.Memory
}

func (h unfinishedHook) atExit(e ending) {
	if e.isSuccess(h.job.Restarts) {
		return
	}
	line := news.Unfinished{Status: e.status, Cause: e.interruption(h.job.Restarts)}
	line.Logs, line.Memory, line.Lasted = logPaths(), h.memory(), time.Since(h.began)
	line.Allocation = allocationOf(h.plan, h.env)
	if h.plan.Job.Submission != "" { // otherwise the generated script was submitted by hand, on another line
		line.CommandLine = record.UnpackCommandLine(h.plan.Job.CommandLine)
	}
	if err := h.journal.keep(line); err != nil && h.plan.Job.Array { // or it could pass for a task that has finished
		h.journal.say(news.Cannot{Chore: news.RecordEnd, Err: err})
	}
	if h.plan.HaltAfter > 0 && h.plan.Acts() && line.Event().IsFailure() && line.CommandLine != nil {
		h.haltAfterRow(line.CommandLine.Array)
	}
}

func logPaths() (paths []string) {
	for _, fd := range []int{1, 2} {
		path := procfs.DescriptorOf(os.Getpid(), fd).Target
		if filepath.IsAbs(path) {
			paths = append(paths, path)
		}
	}
	return slices.Compact(paths)
}
