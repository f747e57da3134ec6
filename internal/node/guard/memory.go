package guard

import (
	"strconv"
	"strings"

	"xbatch/internal/job"
	"xbatch/internal/record/news"
)

// memory finds out what the job or step may use here, and how that was requested.
func (l *loop) memory() news.Memory {
	var m news.Memory
	if l.counter != nil {
		m.Limit = job.Megabytes(l.counter.Limit())
	}
	m.Option, m.Request = "--mem", m.Limit
	for _, kind := range []struct{ option, variable string }{
		{"--mem-per-gpu", "SLURM_MEM_PER_GPU"}, {"--mem-per-cpu", "SLURM_MEM_PER_CPU"}, {"--mem", "SLURM_MEM_PER_NODE"},
	} {
		size, err := strconv.Atoi(l.origin.Env.Get(kind.variable))
		if err == nil && size > 0 {
			m.Option, m.Request = kind.option, job.Megabytes(size)
		}
	}
	option, size, own := strings.Cut(l.plan.Step.Memory, "=")
	if own && m.Request.Set(size) == nil {
		m.Option = "srun " + option
	}
	return m
}
