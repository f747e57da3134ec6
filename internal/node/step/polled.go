package step

import (
	"io"
	"os"
	"strings"
	"time"

	"xbatch/internal/bounded"
	"xbatch/internal/job"
	"xbatch/internal/linux"
)

const (
	// noticeTime is how long Slurm's notice may follow the end of the step. It travels through the controller.
	noticeTime = 3 * time.Second
	// noticeWindow is how much of the log's end is searched for it.
	noticeWindow = 1 << 20
)

// jobLog is the job's standard error, from the start of a step on. Where Slurm polls for memory, only a notice
// there tells its kill from any other: it kills the guards too, and no count or state shows the cause.
// The zero jobLog holds nothing.
type jobLog struct {
	path  string
	start int64
}

// jobLogPath leads to the standard error of the job's first process, wherever the script has sent its own.
func jobLogPath(env job.Env) string { return "/proc/" + env.Get("SLURM_TASK_PID") + "/fd/2" }

// followLog starts at the present end of a log.
func followLog(path string) jobLog {
	log, _ := bounded.Call(noticeTime, func() jobLog { // the step must start without it
		info, err := os.Stat(path)
		if err != nil || !info.Mode().IsRegular() {
			return jobLog{}
		}
		return jobLog{path, info.Size()}
	})
	return log
}

// awaitMemoryKill reports whether Slurm says, within patience, that it has killed a step for its memory.
func (l jobLog) awaitMemoryKill(patience time.Duration) bool {
	if l.path == "" {
		return false
	}
	for end := time.Now().Add(patience); ; time.Sleep(100 * time.Millisecond) {
		text, _ := bounded.Call(noticeTime, l.read) // a log that hangs is no evidence
		found := tellsOfMemoryKill(text)
		if found || time.Now().After(end) {
			return found
		}
	}
}

func (l jobLog) read() string {
	file, err := linux.OpenRegular(l.path)
	if err != nil {
		return ""
	}
	defer file.Close()
	size, _ := file.Seek(0, io.SeekEnd) // without it, the start is read
	from := max(l.start, size-noticeWindow)
	text, _ := io.ReadAll(io.NewSectionReader(file, from, noticeWindow)) // a part is better than nothing
	return string(text)
}

// tellsOfMemoryKill knows the notice to the job, and the line of the step's own slurmstepd.
func tellsOfMemoryKill(log string) bool {
	for line := range strings.Lines(log) {
		_, message, _ := strings.Cut(line, "error: ")
		ofStep := strings.HasPrefix(message, "StepId=") && strings.Contains(message, " exceeded memory limit (")
		if ofStep || message == "Exceeded job memory limit\n" {
			return true
		}
	}
	return false
}
