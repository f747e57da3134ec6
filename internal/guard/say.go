package guard

import (
	"strings"
	"time"
	"unicode"

	"xbatch/internal/record"
)

// ioPatience is how long the guard waits for a file system. The job must not hang with it.
const ioPatience = 2 * time.Second

// within reports whether work ended in time.
func (s *supervisor) within(work func()) bool {
	done := make(chan struct{})
	s.beside(func() {
		defer close(done)
		work()
	})
	select {
	case <-done:
		return true
	case <-time.After(ioPatience):
		return false
	}
}

// write puts an event in the log and the record, and reports whether the record has it.
func (s *supervisor) write(e record.Event) bool {
	e.Time, e.Attempt = time.Now().UTC().Truncate(time.Millisecond), s.job.Restarts+1
	// Names of processes and lines of scripts hold anything, and an event is one line.
	e.Text = strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, e.Text)
	s.log("xbatch: " + e.Text + "\n")
	return s.record.Append(e) == nil
}

// openRecord names the job's record. isArray says that the array variables are this job's own.
func (s *supervisor) openRecord(isArray bool) {
	env, name := s.origin.Env, s.job.Address
	if task := env.Get("SLURM_ARRAY_TASK_ID"); isArray && task != "" {
		name = env.Get("SLURM_ARRAY_JOB_ID") + "_" + task
	}
	s.record = record.For(s.plan.Install.RecordDir, env.Get("SLURM_CLUSTER_NAME"), name)
}
