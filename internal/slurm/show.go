package slurm

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"
)

// Fields are the values that scontrol shows for one job, node or partition, or the configuration.
type Fields map[string]string

// Int returns a field as a number, or 0.
func (f Fields) Int(name string) int {
	n, _ := strconv.Atoi(f[name]) // UNLIMITED and N/A are 0
	return n
}

// Time returns a field as a time, or zero.
func (f Fields) Time(name string) time.Time { return parseTime(f[name]) }

// Has reports whether a field that is a list holds item, in any letter case.
func (f Fields) Has(name, item string) bool {
	for have := range strings.SplitSeq(f[name], ",") {
		if strings.EqualFold(strings.TrimSpace(have), item) {
			return true
		}
	}
	return false
}

// Show runs scontrol show. A value ends at its first space.
func (c Client) Show(what ...string) ([]Fields, error) {
	out, err := c.Run("scontrol", append([]string{"--oneliner", "show"}, what...)...)
	if err != nil {
		return nil, err
	}
	var all []Fields
	for line := range strings.Lines(out) {
		fields := Fields{}
		for word := range strings.FieldsSeq(line) {
			if name, value, ok := strings.Cut(word, "="); ok && fields[name] == "" {
				fields[name] = value
			}
		}
		if len(fields) > 1 {
			all = append(all, fields)
		}
	}
	if len(all) == 0 {
		return nil, fmt.Errorf("scontrol shows no %s", strings.Join(what, " "))
	}
	return all, nil
}

// Config returns the controller's configuration, with that of cgroup.conf.
func (c Client) Config() (Fields, error) {
	out, err := c.Run("scontrol", "show", "config")
	fields := Fields{}
	for line := range strings.Lines(out) {
		if name, value, ok := strings.Cut(line, " = "); ok {
			fields[strings.TrimSpace(name)] = strings.TrimSpace(value)
		}
	}
	return fields, err
}

// Release is a version of Slurm as year and month: 2205 for 22.05.8.
type Release int

// MarksGrace is the first release that, whatever the script's status, treats a job which ends in
// its grace time as preempted.
const MarksGrace Release = 2405

// ParseRelease reads the first version number in text, or gives 0.
func ParseRelease(text string) Release {
	for word := range strings.FieldsSeq(text) {
		var year, month int
		if _, err := fmt.Sscanf(word, "%d.%d", &year, &month); err == nil {
			return Release(year*100 + month)
		}
	}
	return 0
}

// Preemption is what Slurm does to a preempted job.
type Preemption struct {
	Release  Release
	Requeues bool // the job's PreemptMode is REQUEUE
}

// Preemption finds out how a job is preempted.
func (c Client) Preemption(address string) (Preemption, error) {
	config, err := c.Config()
	if err != nil {
		return Preemption{}, err
	}
	jobs, err := c.Show("job", address)
	if err != nil {
		return Preemption{}, err
	}
	own := Fields{}
	switch config["PreemptType"] {
	case "preempt/partition_prio":
		partitions, err := c.Show("partition", jobs[0]["Partition"])
		if err != nil {
			return Preemption{}, err
		}
		own = partitions[0]
	case "preempt/qos":
		mode, err := c.Run("sacctmgr", "--noheader", "--parsable2", "show", "qos", jobs[0]["QOS"], "format=PreemptMode")
		if err != nil {
			return Preemption{}, err
		}
		own["PreemptMode"] = strings.TrimSpace(mode)
	}
	if own["PreemptMode"] == "" || own.Has("PreemptMode", "cluster") {
		own = config
	}
	return Preemption{ParseRelease(config["SLURM_VERSION"]), own.Has("PreemptMode", "requeue")}, nil
}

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
	number := strings.TrimRight(text, "MGT")
	size, _ := strconv.ParseFloat(number, 64) // what is no size is 0
	return int(size * map[string]float64{"": 1, "M": 1, "G": 1 << 10, "T": 1 << 20}[text[len(number):]])
}
