package options

import (
	"cmp"
	"strconv"
	"strings"
)

// Nodes is the least number of nodes that the options request.
func (fs Flags) Nodes() int {
	least, _, _ := strings.Cut(strings.ReplaceAll(fs.Value("nodes"), ",", "-"), "-")
	if number(least) > 0 {
		return number(least)
	}
	perNode := number(fs.Value("ntasks-per-node"))
	if perNode > 0 {
		return max((number(fs.Value("ntasks"))+perNode-1)/perNode, 1)
	}
	return 1
}

// GPUs is how many the options request, on all nodes together.
func (fs Flags) GPUs() int {
	sockets := max(number(fs.Value("sockets-per-node")), 1)
	perNode := countGPUs(fs.Value("gpus-per-node")) + countGPUs(fs.Value("gpus-per-socket"))*sockets
	for item := range strings.SplitSeq(fs.Value("gres"), ",") {
		name, rest, _ := strings.Cut(strings.TrimPrefix(item, "gres/"), ":")
		if name == "gpu" {
			perNode += countGPUs("any:" + rest)
		}
	}
	tasks := cmp.Or(number(fs.Value("ntasks")), max(number(fs.Value("ntasks-per-node")), 1)*fs.Nodes())
	return max(countGPUs(fs.Value("gpus")), perNode*fs.Nodes(), countGPUs(fs.Value("gpus-per-task"))*tasks)
}

// countGPUs reads a list such as a100:2,v100. A type alone is one.
func countGPUs(list string) (total int) {
	for _, item := range strings.FieldsFunc(list, func(r rune) bool { return r == ',' }) {
		n, err := strconv.Atoi(item[strings.LastIndexByte(item, ':')+1:])
		if err != nil {
			n = 1
		}
		total += n
	}
	return total
}

func number(text string) int {
	n, _ := strconv.Atoi(text) // what is not given is 0
	return n
}
