package survey

import (
	"strconv"
	"strings"
)

// GPUQuery are the arguments of nvidia-smi whose output ParseGPUs reads.
var GPUQuery = []string{
	"--query-gpu=index,utilization.gpu,memory.used,memory.total,name",
	"--format=csv,noheader,nounits",
}

// GPU is the use of one GPU. A figure that the device does not give is nil.
type GPU struct {
	Index    int    `json:"index"`
	Name     string `json:"name"`
	Percent  *int   `json:"percent,omitempty"`
	MemoryMB *int   `json:"memory_mb,omitempty"`
	TotalMB  *int   `json:"total_mb,omitempty"`
}

// ParseGPUs passes over lines that describe no GPU, such as warnings.
func ParseGPUs(output string) (all []GPU) {
	for line := range strings.Lines(output) {
		fields := strings.SplitN(line, ",", 5)
		index := figure(fields[0])
		if len(fields) < 5 || index == nil {
			continue
		}
		all = append(all, GPU{
			Index:    *index,
			Percent:  figure(fields[1]),
			MemoryMB: figure(fields[2]),
			TotalMB:  figure(fields[3]),
			Name:     strings.TrimSpace(fields[4]),
		})
	}
	return all
}

func figure(text string) *int {
	n, err := strconv.Atoi(strings.TrimSpace(text))
	if err != nil {
		return nil // [N/A], as under MIG, or [Not Supported]
	}
	return &n
}
