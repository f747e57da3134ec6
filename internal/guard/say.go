package guard

import (
	"strconv"
	"strings"
	"time"
	"unicode"

	"xbatch/internal/lifecycle"
	"xbatch/internal/record"
	"xbatch/internal/settings"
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

func (s *supervisor) memory() lifecycle.Memory {
	var m lifecycle.Memory
	if s.counter != nil {
		m.Limit = settings.Megabytes(s.counter.Limit())
	}
	m.Option, m.Request = "--mem", m.Limit
	for _, kind := range []struct{ option, variable string }{
		{"--mem-per-gpu", "SLURM_MEM_PER_GPU"}, {"--mem-per-cpu", "SLURM_MEM_PER_CPU"}, {"--mem", "SLURM_MEM_PER_NODE"},
	} {
		if size, err := strconv.Atoi(s.origin.Env.Get(kind.variable)); err == nil && size > 0 {
			m.Option, m.Request = kind.option, settings.Megabytes(size)
		}
	}
	if option, size, own := strings.Cut(s.plan.Step.Memory, "="); own && m.Request.Set(size) == nil {
		m.Option = "srun " + option
	}
	return m
}
