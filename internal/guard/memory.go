package guard

import (
	"strconv"
	"strings"

	"xbatch/internal/lifecycle"
	"xbatch/internal/settings"
)

// memory finds out what the job or step may use here, and how that was asked for.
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

func (s *supervisor) checkOOM() {
	if s.counter == nil {
		return
	}
	if count := s.counter.Count(); count > s.kills {
		s.kills = count
		s.emit(lifecycle.OOMKilled{})
	}
}
