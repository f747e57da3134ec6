package why

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"xbatch/internal/job"
	"xbatch/internal/linux"
	"xbatch/internal/node/ask"
	"xbatch/internal/record"
	"xbatch/internal/xctl/excerpt"
)

// logEnd is how much of a log is read. A stack or a progress bar can follow the error.
const logEnd = 32 << 10

// logs is what a job's logs tell of its end.
type logs struct {
	excerpt *excerpt.Excerpt
	// fault is what has been found wrong with their place, if anything.
	fault string
	// areSilent means that they are there, and hold nothing of the job's.
	areSilent bool
}

// findLogs prefers the paths that the guard has seen, and drops those that are still patterns.
func (f *Facts) findLogs(events []record.Event) {
	for _, e := range slices.Backward(events) {
		if len(e.Logs) > 0 && (f.State == "" || e.Time.After(f.Start.Add(-clockSlack))) {
			f.Log, f.ErrorLog = string(e.Logs[0]), string(e.Logs[len(e.Logs)-1])
			return
		}
	}
	for _, path := range []*string{&f.Log, &f.ErrorLog} {
		if !filepath.IsAbs(*path) || strings.Contains(*path, "%") { // not every release fills in every pattern
			*path = ""
		}
	}
}

// readLogs looks at the logs of a job that has ended, so that nothing need be guessed. isShared says
// which of them hold the lines of other tasks too.
func (f *Facts) readLogs(events []record.Event, isShared func(path string) bool) {
	ended, hasFinished := f.End, f.State == "COMPLETED"
	if f.State == "" && len(events) > 0 {
		ended = events[len(events)-1].Time
	} else if f.Nodes == "" || !job.Ended(f.State) {
		return
	}
	for _, path := range slices.Compact([]string{f.ErrorLog, f.Log}) {
		if path == "" {
			continue
		}
		info, err := os.Stat(path)
		if err != nil || info.Size() == 0 || !hasFinished {
			f.Logs.noteFault(placeFault(filepath.Dir(path), !hasFinished))
		}
		isLaterJobs := err == nil && info.ModTime().After(ended.Add(clockSlack+time.Minute))
		if err != nil || !info.Mode().IsRegular() || isLaterJobs || hasFinished && isShared(path) {
			continue
		}
		end := linux.ReadEnd(path, logEnd)
		// That is how Slurm reports OverMemoryKill, which does not show in the job's state.
		f.RanOut = f.RanOut || !hasFinished && !isShared(path) && strings.Contains(end, " exceeded memory limit (")
		f.Logs.areSilent = f.Logs.areSilent || int64(len(end)) == info.Size()
		f.Logs.take(path, end, hasFinished, isShared(path))
	}
}

// take keeps the excerpt of a log, unless an earlier one has a better.
func (l *logs) take(path, end string, hasFinished, isShared bool) {
	found, ok := excerpt.FullDisk(path, end)
	if ok && !isShared {
		l.noteFault("its log speaks of a full disk or quota")
	} else if !hasFinished {
		found, ok = excerpt.Of(path, end)
	}
	if isShared { // the lines may be another task's
		found.Sign.LacksMemory = false
	}
	if ok && (l.excerpt == nil || found.IsError && !l.excerpt.IsError) {
		l.excerpt = &found
	}
}

func (l *logs) noteFault(fault string) {
	if l.fault == "" {
		l.fault = fault
	}
}

// placeFault says what would have kept a job from writing a log in dir, or gives "".
func placeFault(dir string, hasFailed bool) string {
	var space unix.Statfs_t
	err := unix.Statfs(dir, &space)
	switch {
	case errors.Is(err, fs.ErrNotExist) && hasFailed:
		return "the directory of its log, " + dir + ", does not exist"
	case err == nil && space.Blocks > 0 && (space.Bavail == 0 || space.Files > 0 && space.Ffree == 0):
		return "the file system of its log, at " + dir + ", is full"
	}
	return ""
}

// warnOfStopFiles names those that a job has left, as when all of its guards were killed at once.
func (r *Report) warnOfStopFiles() {
	if r.State != "" && !job.Ended(r.State) {
		return
	}
	left := ask.Left(r.Events)
	if len(left) > 0 {
		remove := "remove " + strings.Join(left, " and ") + ", or the next run will stop at once"
		r.Advice = strings.TrimSuffix(remove+"; "+r.Advice, "; ")
	}
}
