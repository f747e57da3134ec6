package guard

import (
	"errors"
	"fmt"
	"io"
	"os"

	"xbatch/internal/linux"
	"xbatch/internal/node/procfs"
	"xbatch/internal/plan"
	"xbatch/internal/record"
	"xbatch/internal/record/news"
)

// logFile is one of the job's logs that is the guard's to look after.
type logFile struct {
	*os.File
	path string
	kind plan.Log
}

// logFiles lists those that hold anything. Standard output and error may be one.
func logFiles(j plan.Job) (all []logFile) {
	output := logFile{File: os.Stdout, kind: j.OutputLog}
	for _, log := range []logFile{output, {File: os.Stderr, kind: j.ErrorLog}} {
		if log.kind == plan.Theirs {
			continue
		}
		log.path = procfs.DescriptorOf(os.Getpid(), int(log.Fd())).Target
		info, err := log.Stat()
		if err == nil && info.Mode().IsRegular() && info.Size() > 0 && (len(all) == 0 || all[0].path != log.path) {
			all = append(all, log)
		}
	}
	return all
}

// beginLog empties the logs that Slurm has appended to at our request, as it would otherwise have done
// itself. An earlier attempt's output is kept beside them, unless this one goes on from there.
func beginLog(p plan.Plan, j *journal, past record.Past) {
	goesOn := past.Attempt > 1 && p.Resumes() || past.Finished
	if !p.Job.OurOpenMode || goesOn {
		return
	}
	var notes []news.News
	for _, log := range logFiles(p.Job) {
		// The offset moves with the first write, as by a site's prolog. A new file holds only that.
		offset, _ := log.Seek(0, io.SeekCurrent)
		if past.Attempt == 1 && log.kind == plan.OwnLog && offset > 0 {
			continue
		}
		if past.Attempt > 1 {
			kept := log.keep(past.Attempt - 1)
			notes = append(notes, kept)
			if kept.Err != nil { // to go on below that output loses none
				continue
			}
		}
		_, err := log.Seek(0, io.SeekStart)
		if err := errors.Join(err, log.Truncate(0)); err != nil {
			notes = append(notes, news.Cannot{Chore: news.EmptyLog, Err: err})
		}
	}
	for _, note := range notes {
		j.write(note)
	}
}

// keepLog copies the logs that Slurm will empty when the job comes back.
func (b *batch) keepLog() {
	if b.plan.Job.OurOpenMode {
		return
	}
	for _, log := range logFiles(b.plan.Job) {
		b.journal.offer(log.keep(b.journal.attempt()))
	}
}

// keep copies rather than renames, since slurmstepd writes to the file too.
func (log logFile) keep(attempt int) news.LogKept {
	name := linux.FreePath(fmt.Sprintf("%s.attempt-%d", log.path, attempt))
	return news.LogKept{Attempt: attempt, Path: name, Err: linux.CopyFile(log.path, name)}
}
