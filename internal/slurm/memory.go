package slurm

import (
	"cmp"
	"errors"

	"xbatch/internal/settings"
)

// Memory is a job's request for memory, and how far it could grow. All sizes are megabytes.
type Memory struct {
	Field string // MinMemoryNode or MinMemoryCPU
	Size  int
	// Units is how many times the job gets Size on its largest node.
	Units int
	// Ceiling is the largest Size that its nodes and partition allow.
	Ceiling int
}

// Memory finds out a job's memory. Slurm accepts a size that no node has, and the job then pends
// for ever. The nodes that it has now are the ones known to meet its other constraints.
func (c Client) Memory(address string) (Memory, error) {
	jobs, err := c.Show("job", address)
	if err != nil {
		return Memory{}, err
	}
	if len(jobs) > 1 || jobs[0]["HetJobId"] != "" {
		return Memory{}, errors.New("the memory of a heterogeneous job cannot be changed")
	}
	nodes, err := c.Show("node", jobs[0]["NodeList"])
	if err != nil {
		return Memory{}, err
	}
	partitions, err := c.Show("partition", jobs[0]["Partition"])
	if err != nil {
		return Memory{}, err
	}
	return memoryOf(jobs[0], partitions[0], nodes)
}

func memoryOf(job, partition Fields, nodes []Fields) (Memory, error) {
	cpus := (job.Int("NumCPUs") + len(nodes) - 1) / len(nodes)
	m := Memory{Field: "MinMemoryNode", Units: 1}
	if job[m.Field] == "" {
		m.Field, m.Units = "MinMemoryCPU", max(cpus, 1)
	}
	if m.Size = megabytes(job[m.Field]); m.Size == 0 || job["MemPerTres"] != "" {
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
	var size settings.Megabytes
	_ = size.Set(text) // what is no size is 0
	return int(size)
}
