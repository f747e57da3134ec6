package why

import (
	"errors"
	"io"
	"io/fs"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"xbatch/internal/job"
	"xbatch/internal/linux"
	"xbatch/internal/node/ask"
	"xbatch/internal/record"
)

// checkLog looks at the log of a job that has ended badly, so that nothing need be guessed.
func (f *Facts) checkLog() {
	if !filepath.IsAbs(f.Log) || strings.Contains(f.Log, "%") { // not every release fills in every pattern
		f.Log = ""
	}
	if f.Log == "" || f.Nodes == "" || !job.Ended(f.State) || f.State == "COMPLETED" {
		return
	}
	dir, end := filepath.Dir(f.Log), endOf(f.Log)
	var space unix.Statfs_t
	err := unix.Statfs(dir, &space)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		f.LogFault = "the directory of its log, " + dir + ", does not exist"
	case err == nil && space.Blocks > 0 && (space.Bavail == 0 || space.Files > 0 && space.Ffree == 0):
		f.LogFault = "the file system of its log, at " + dir + ", is full"
	case strings.Contains(end, "No space left on device") || strings.Contains(end, "Disk quota exceeded"):
		f.LogFault = "the end of its log speaks of a full disk or quota"
	}
	// That is how Slurm reports OverMemoryKill, which does not show in the job's state.
	f.RanOut = f.RanOut || strings.Contains(end, " exceeded memory limit (")
}

// warnOfStopFiles names those that a job has left, as when all of its guards were killed at once.
func (r *Report) warnOfStopFiles(events []record.Event) {
	if r.State != "" && !job.Ended(r.State) {
		return
	}
	left := ask.Left(events)
	if len(left) > 0 {
		remove := "remove " + strings.Join(left, " and ") + ", or the next run will stop at once"
		r.Advice = strings.TrimSuffix(remove+"; "+r.Advice, "; ")
	}
}

// endOf returns the last lines of a file, or nothing if it is another user's.
func endOf(path string) string {
	const length = 4 << 10
	file, err := linux.OpenRegular(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	_, _ = file.Seek(-length, io.SeekEnd)               // fails for a short file, which is read whole
	text, _ := io.ReadAll(io.LimitReader(file, length)) // a part is better than nothing
	return string(text)
}
