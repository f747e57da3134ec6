package slurm

import (
	"cmp"
	"errors"
	"math"
	"strconv"
	"strings"

	"xbatch/internal/job"
)

// Memory finds out a job's memory, and how far that may grow. Slurm accepts a size with which the job
// can never start. The nodes that it has now are known to meet its other constraints. If the site
// hides them, localSize stands for each.
func (c Client) Memory(address string, localSize int) (job.Memory, error) {
	fields, err := c.showJob(address)
	if err != nil {
		return job.Memory{}, err
	}
	if fields["HetJobId"] != "" {
		return job.Memory{}, errors.New("the memory of a heterogeneous job cannot be changed")
	}
	m := requestedMemory(fields, c.env)
	if m.Size == 0 {
		return m, errors.New("the job has all of its nodes' memory, or asks for it by the GPU")
	}
	nodes, err := c.showOr(Fields{"RealMemory": strconv.Itoa(localSize)}, "node", fields["NodeList"])
	if err != nil {
		return m, err
	}
	partitions, err := c.partitions([]string{fields["Partition"]})
	if err != nil {
		return m, err
	}
	config, err := c.Config()
	if err != nil {
		return m, err
	}
	limits, err := c.limits(fields, partitions[0], config)
	if err != nil {
		return m, err
	}
	m.Ceiling = mostPerNode(fields, partitions[0], config, nodes) / m.Units
	m.Limiter = job.ByNodes
	allowed := limits.mostMemory(m.Size, fields, partitions[0])
	if allowed < m.Ceiling {
		m.Ceiling, m.Limiter = allowed, job.ByQOS
	}
	return c.confirm(m, requestOf(fields, c.env))
}

// confirm lowers the ceiling if Slurm would not start the job with what a retry requests.
func (c Client) confirm(m job.Memory, r request) (job.Memory, error) {
	const tries = 3
	size := min(2*m.Size, m.Ceiling)
	for try := 1; size > m.Size; try++ {
		outlook, err := c.foresee(r, memoryOption(m.Field, size))
		if errors.Is(err, job.ErrAway) {
			return m, err
		}
		if outlook != blocked {
			break
		}
		size = (m.Size + size) / 2
		if try == tries {
			size = m.Size
		}
		m.Ceiling, m.Limiter = size, job.ByTrial
	}
	return m, nil
}

// requestedMemory returns what the job with env requests. Size is 0 unless that is by the node or CPU.
func requestedMemory(f Fields, env job.Env) job.Memory {
	for _, kind := range []struct {
		field        job.Field
		variable     string
		units, count int
	}{
		{job.MemoryPerNode, "SLURM_MEM_PER_NODE", 1, f.Int("NumNodes")},
		{job.MemoryPerCPU, "SLURM_MEM_PER_CPU", cpusPerNode(f), f.Int("NumCPUs")},
	} {
		size := megabytes(f[string(kind.field)])
		// Where a partition has DefMemPerGPU, later releases show only that, used or not. A job inherits
		// variables from the one that submitted it, so one counts only if it agrees with the allocation.
		if f["MinMemoryTRES"] != "" && env.Get("SLURM_MEM_PER_GPU") == "" {
			told := megabytes(env.Get(kind.variable))
			if told*kind.count == resourcesOf(f)["mem"] {
				size = told
			}
		}
		if size > 0 {
			return job.Memory{Field: kind.field, Size: size, Units: kind.units}
		}
	}
	return job.Memory{}
}

func cpusPerNode(f Fields) int {
	nodes := max(f.Int("NumNodes"), 1)
	return max((f.Int("NumCPUs")+nodes-1)/nodes, 1)
}

// mostPerNode returns the memory that the job can have on each of those nodes.
func mostPerNode(f, partition, config Fields, nodes []Fields) int {
	limit := func(of Fields) int { return cmp.Or(of.Int("MaxMemPerNode"), of.Int("MaxMemPerCPU")*cpusPerNode(f)) }
	most := cmp.Or(limit(partition), limit(config), math.MaxInt)
	for _, node := range nodes {
		most = min(most, node.Int("RealMemory")-node.Int("MemSpecLimit"))
	}
	return most
}

// resourcesOf returns how much a running job has of each resource that Slurm counts.
func resourcesOf(f Fields) map[string]int {
	resources := map[string]int{}
	for item := range strings.SplitSeq(cmp.Or(f.Text("AllocTRES"), f["TRES"]), ",") {
		name, amount, _ := strings.Cut(item, "=")
		resources[name] = megabytes(amount) // which reads a plain number too
	}
	return resources
}

// megabytes reads a size as scontrol prints it, such as 100M or 1.50G.
func megabytes(text string) int {
	var size job.Megabytes
	_ = size.Set(text) // what is no size is 0
	return int(size)
}
