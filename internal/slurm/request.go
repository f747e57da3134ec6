package slurm

import (
	"slices"
	"strconv"
	"strings"

	"xbatch/internal/job"
)

// plainOptions has sbatch's option for each field whose value that takes as it is. A site's plugin may
// insist on the last three. Licenses are left out, since the test fails while those are in use.
var plainOptions = []struct{ field, option string }{
	{"Partition", "partition"},
	{"Account", "account"},
	{"QOS", "qos"},
	{"Reservation", "reservation"},
	{"TimeLimit", "time"},
	{"NumNodes", "nodes"},
	{"NumTasks", "ntasks"},
	{"ReqNodeList", "nodelist"},
	{"ExcNodeList", "exclude"},
	{"MinCPUsNode", "mincpus"},
	{"MinTmpDiskNode", "tmp"},
	{"Socks/Node", "sockets-per-node"},
	{"CoreSpec", "core-spec"},
	{"ThreadSpec", "thread-spec"},
	{"Features", "constraint"},
	{"BatchFeatures", "batch"},
	{"SegmentSize", "segment"},
	{"Network", "network"},
	{"JobName", "job-name"},
	{"Comment", "comment"},
	{"WCKey", "wckey"},
}

// request is options of sbatch.
type request []string

// add leaves out an option for which Slurm shows no value.
func (r *request) add(option, value string) {
	if !slices.Contains([]string{"", "0", "*", "(null)", "N/A"}, value) {
		*r = append(*r, "--"+option+"="+value)
	}
}

// requestOf returns the options that request what a running job has. env is the job's. A job that would
// take a range of nodes or partitions is thus held to the present ones, which errs on the safe side.
func requestOf(f Fields, env job.Env) request {
	var r request
	for _, plain := range plainOptions {
		if plain.field != "WCKey" || !strings.HasPrefix(f["WCKey"], "*") { // that stands for the default
			r.add(plain.option, f[plain.field])
		}
	}
	r.addLayout(f)
	r.addDevices(f)
	memory := requestedMemory(f, env)
	switch {
	case memory.Size > 0:
		r = append(r, memoryOption(memory.Field, memory.Size))
	case f.Text("MemPerTres") != "":
		r.add("mem-per-gpu", lastPart(f["MemPerTres"]))
	default:
		r = append(r, "--mem=0")
	}
	return r
}

func (r *request) addLayout(f Fields) {
	for field, options := range map[string][]string{
		"ReqB:S:C:T":       {"", "", "cores-per-socket", "threads-per-core"},
		"NtasksPerN:B:S:C": {"ntasks-per-node", "", "ntasks-per-socket", "ntasks-per-core"},
	} {
		for i, value := range strings.SplitN(f[field], ":", len(options)) {
			if options[i] != "" {
				r.add(options[i], value)
			}
		}
	}
	if f.Int("CPUs/Task") > 1 {
		r.add("cpus-per-task", f["CPUs/Task"])
	} else {
		r.add("cpus-per-gpu", lastPart(f["CpusPerTres"]))
	}
	if f.Int("NumTasks")*max(f.Int("CPUs/Task"), 1) > f.Int("NumCPUs") {
		*r = append(*r, "--overcommit")
	}
	if f["Contiguous"] == "1" {
		*r = append(*r, "--contiguous")
	}
	// Older releases show both in one field.
	if f["Exclusive"] == "NODE" || f["Exclusive"] == "" && f["OverSubscribe"] == "NO" {
		*r = append(*r, "--exclusive")
	}
}

// addDevices reads lists such as gres:gpu:a100:2, or in later releases cpu=4,gres/gpu=2.
func (r *request) addDevices(f Fields) {
	for _, list := range []struct{ field, gpuOption, otherOption string }{
		{"TresPerJob", "gpus", ""},
		{"TresPerNode", "", "gres"},
		{"TresPerSocket", "gpus-per-socket", ""},
		{"TresPerTask", "gpus-per-task", "tres-per-task"},
	} {
		var gpus, others []string
		for item := range strings.SplitSeq(f.Text(list.field), ",") {
			device, isDevice := strings.CutPrefix(strings.Replace(item, "gres/", "gres:", 1), "gres:")
			count, isGPU := strings.CutPrefix(strings.ReplaceAll(device, "=", ":"), "gpu:")
			switch {
			case !isDevice:
			case list.gpuOption == "":
				others = append(others, device)
			case isGPU:
				gpus = append(gpus, count)
			case list.otherOption != "":
				others = append(others, item)
			}
		}
		r.add(list.gpuOption, strings.Join(gpus, ","))
		r.add(list.otherOption, strings.Join(others, ","))
	}
}

func memoryOption(field job.Field, size int) string {
	if field == job.MemoryPerCPU {
		return "--mem-per-cpu=" + strconv.Itoa(size)
	}
	return "--mem=" + strconv.Itoa(size)
}

// lastPart returns the number in a value such as gres/gpu:500.
func lastPart(value string) string { return value[strings.LastIndexAny(value, ":=")+1:] }
