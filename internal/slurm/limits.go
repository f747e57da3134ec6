package slurm

import (
	"cmp"
	"errors"
	"strconv"

	"xbatch/internal/job"
	"xbatch/internal/slurm/options"
)

// Memory finds out a job's memory. Slurm accepts a size that no node has, and the job then pends
// for ever. The nodes that it has now are the ones known to meet its other constraints. If the
// site hides them, localSize stands for each.
func (c Client) Memory(address string, localSize int) (job.Memory, error) {
	jobs, err := c.Show("job", address)
	if err != nil {
		return job.Memory{}, err
	}
	if len(jobs) > 1 || jobs[0]["HetJobId"] != "" {
		return job.Memory{}, errors.New("the memory of a heterogeneous job cannot be changed")
	}
	nodes, err := c.showOr(Fields{"RealMemory": strconv.Itoa(localSize)}, "node", jobs[0]["NodeList"])
	if err != nil {
		return job.Memory{}, err
	}
	partitions, err := c.showOr(Fields{}, "partition", jobs[0]["Partition"])
	if err != nil {
		return job.Memory{}, err
	}
	return memoryOf(jobs[0], partitions[0], nodes)
}

// showOr is Show, with a stand-in for what PrivateData hides.
func (c Client) showOr(standIn Fields, what ...string) ([]Fields, error) {
	all, err := c.Show(what...)
	if err != nil && !errors.Is(err, job.ErrAway) {
		return []Fields{standIn}, nil
	}
	return all, err
}

func memoryOf(fields, partition Fields, nodes []Fields) (job.Memory, error) {
	count := max(fields.Int("NumNodes"), len(nodes))
	cpus := (fields.Int("NumCPUs") + count - 1) / count
	m := job.Memory{Field: job.MemoryPerNode, Units: 1}
	if fields[string(m.Field)] == "" {
		m.Field, m.Units = job.MemoryPerCPU, max(cpus, 1)
	}
	if m.Size = megabytes(fields[string(m.Field)]); m.Size == 0 || fields["MemPerTres"] != "" {
		return m, errors.New("the job has all of its nodes' memory, or asks for it by the GPU")
	}
	perNode := cmp.Or(partition.Int("MaxMemPerNode"), partition.Int("MaxMemPerCPU")*cpus, 1<<40)
	for _, node := range nodes {
		perNode = min(perNode, node.Int("RealMemory")-node.Int("MemSpecLimit"))
	}
	m.Ceiling = perNode / m.Units
	return m, nil
}

// megabytes reads a size as scontrol prints it, such as 100M or 1.50G.
func megabytes(text string) int {
	var size job.Megabytes
	_ = size.Set(text) // what is no size is 0
	return int(size)
}

// Time finds out a job's time limit, and how far that may grow.
func (c Client) Time(address string) (job.Time, error) {
	jobs, err := c.Show("job", address)
	if err != nil {
		return job.Time{}, err
	}
	if jobs[0]["HetJobId"] != "" {
		return job.Time{}, errors.New("the time limit of a heterogeneous job cannot be changed")
	}
	partitions, err := c.showOr(Fields{}, "partition", jobs[0]["Partition"])
	if err != nil {
		return job.Time{}, err
	}
	return job.Time{Limit: options.TimeLimit(jobs[0]["TimeLimit"]), Ceiling: options.TimeLimit(partitions[0]["MaxTime"])}, nil
}
