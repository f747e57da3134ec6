package slurm

import (
	"errors"
	"strconv"
	"strings"
)

// NodeCount says how many nodes a running job has now.
func (c Client) NodeCount(address string) (count int, err error) {
	out, err := c.Run("squeue", "--noheader", "--all", "--jobs="+address, "--format=%D")
	for word := range strings.FieldsSeq(out) {
		n, _ := strconv.Atoi(word) // what is no number is no node
		count += n
	}
	if err == nil && count == 0 {
		err = errors.New("the job is not running")
	}
	return count, err
}

// GPUsByNode lists the nodes that a running job has now, each with the number of GPUs that it holds
// there. One component of a heterogeneous job has the address ID+OFFSET.
func (c Client) GPUsByNode(address string) (map[string]int, error) {
	details, err := c.Run("scontrol", "--all", "--details", "show", "job", address)
	if err != nil {
		return nil, err
	}
	gpus := map[string]int{}
	for count, lists := range nodeListsByGPUs(details) {
		names, err := c.Hosts(strings.Join(lists, ","))
		if err != nil {
			return nil, err
		}
		for _, name := range names {
			gpus[name] = count
		}
	}
	return gpus, nil
}

// nodeListsByGPUs reads lines such as "Nodes=n[1-2] CPU_IDs=0-7 Mem=800 GRES=gpu:4(IDX:0-3)".
// A job's name comes before them, and its other texts after them.
func nodeListsByGPUs(details string) map[int][]string {
	_, details, _ = strings.Cut(details, "\n   Socks/Node=")
	details, _, _ = strings.Cut(details, "\n   MinCPUsNode=")
	lists := map[int][]string{}
	for line := range strings.Lines(details) {
		words := strings.Fields(line)
		if len(words) < 2 || !strings.HasPrefix(words[0], "Nodes=") || !strings.HasPrefix(words[1], "CPU_IDs=") {
			continue
		}
		_, gres, _ := strings.Cut(line, " GRES=")
		count := countGPUs(strings.TrimSpace(gres))
		lists[count] = append(lists[count], strings.TrimPrefix(words[0], "Nodes="))
	}
	return lists
}

// countGPUs adds up a list such as "gpu:a100:2(IDX:0,3),nic:1(IDX:0)". A GPU without a device has no
// index, and does not count. Any share of a GPU counts as one.
func countGPUs(gres string) int {
	whole, shared := 0, 0
	for item := range strings.SplitSeq(gres, "),") {
		resource, devices, _ := strings.Cut(item, "(")
		parts := strings.Split(resource, ":")
		switch parts[0] {
		case "gpu":
			count, err := strconv.Atoi(parts[len(parts)-1])
			if err == nil && strings.HasPrefix(devices, "IDX:") {
				whole += count
			}
		case "shard", "mps":
			shared = 1
		}
	}
	return max(whole, shared)
}
