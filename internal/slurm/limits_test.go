package slurm

import (
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"xbatch/internal/job"
)

func fieldsOf(line string) Fields { return parseRecords("A=a "+line, "A")[0] }

func TestLimits(t *testing.T) {
	const none = math.MaxInt
	running := fieldsOf("NumNodes=2 TimeLimit=00:10:00 AllocTRES=cpu=4,mem=2G,node=2,billing=8,gres/gpu=2")
	for name, c := range map[string]struct {
		qos, partitionQOS, user, account, partition string
		memory, minutes                             int
	}{
		"for the job":          {qos: "MaxTRESPJ=cpu=4,mem=3000 MaxWallPJ=15", memory: 1500, minutes: 15},
		"for a node":           {qos: "MaxTRESPN=vmem=5,mem=1100 GrpWall=50(20.5)", memory: 1100, minutes: 29},
		"what others use":      {account: "GrpTRES=cpu=N(9),mem=4096(4000) MaxWallPJ=5", memory: 2048, minutes: none},
		"minutes of GPUs":      {user: "MaxTRESMinsPJ=gres/gpu=36", memory: none, minutes: 18},
		"a budget":             {account: "GrpTRESMins=cpu=1000(940)", memory: none, minutes: 15},
		"a QOS overrides":      {qos: "MaxWallPJ=90", user: "MaxWallPJ=12", memory: none, minutes: 90},
		"the lower of two":     {qos: "MaxWallPJ=90", partitionQOS: "MaxWallPJ=12", memory: none, minutes: 12},
		"one that is past":     {qos: "MaxWallPJ=90", partitionQOS: "MaxWallPJ=5", memory: none, minutes: 90},
		"billing":              {qos: "MaxTRESPU=billing=12(8)", memory: none, minutes: none},
		"billing for memory":   {qos: "MaxTRESPU=billing=12(8)", partition: "Mem=1G", memory: 1536, minutes: none},
		"a limit that is down": {user: "MaxWallPJ=5", memory: none, minutes: 5},
	} {
		l := limits{
			qos:      []Fields{fieldsOf(c.qos), fieldsOf(c.partitionQOS)},
			user:     fieldsOf(c.user),
			accounts: []Fields{fieldsOf(c.account)},
		}
		memory := l.mostMemory(1024, running, Fields{"TRESBillingWeights": c.partition})
		limit := l.mostTime(10*time.Minute, running)
		want := time.Duration(min(c.minutes, int(job.NoLimit/time.Minute))) * time.Minute
		if memory != c.memory || limit != want {
			t.Errorf("%s: got %d and %s", name, memory, limit)
		}
	}
}

func TestRequestedMemory(t *testing.T) {
	const hidden = "MinMemoryTRES=500M AllocTRES=cpu=8,mem=800M"
	for _, c := range []struct {
		fields string
		env    job.Env
		want   job.Memory
	}{
		{"MinMemoryNode=1.50G", nil, job.Memory{Field: job.MemoryPerNode, Size: 1536, Units: 1}},
		{"MinMemoryCPU=100M MemPerTres=gpu:500", nil, job.Memory{Field: job.MemoryPerCPU, Size: 100, Units: 4}},
		{"MinMemoryNode=0", job.Env{"SLURM_MEM_PER_NODE=400"}, job.Memory{}},
		{hidden, job.Env{"SLURM_MEM_PER_NODE=400"}, job.Memory{Field: job.MemoryPerNode, Size: 400, Units: 1}},
		{hidden, job.Env{"SLURM_MEM_PER_CPU=100"}, job.Memory{Field: job.MemoryPerCPU, Size: 100, Units: 4}},
		{hidden, job.Env{"SLURM_MEM_PER_NODE=300"}, job.Memory{}},
		{hidden, job.Env{"SLURM_MEM_PER_NODE=400", "SLURM_MEM_PER_GPU=400"}, job.Memory{}},
	} {
		got := requestedMemory(fieldsOf("NumNodes=2 NumCPUs=8 "+c.fields), c.env)
		if got != c.want {
			t.Errorf("%s with %v: got %+v", c.fields, c.env, got)
		}
	}
}

func TestMostPerNode(t *testing.T) {
	nodes := []Fields{fieldsOf("RealMemory=9000 MemSpecLimit=1000"), fieldsOf("RealMemory=20000")}
	for _, c := range []struct {
		partition, config string
		want              int
	}{
		{"MaxMemPerNode=UNLIMITED", "", 8000},
		{"MaxMemPerCPU=500", "MaxMemPerNode=1000", 2000},
		{"MaxMemPerNode=UNLIMITED", "MaxMemPerNode=1000", 1000},
	} {
		got := mostPerNode(fieldsOf("NumNodes=2 NumCPUs=8"), fieldsOf(c.partition), fieldsOf(c.config), nodes)
		if got != c.want {
			t.Errorf("%+v: got %d", c, got)
		}
	}
}

func TestRequestOf(t *testing.T) {
	for _, c := range []struct{ fields, want string }{
		{"MinMemoryCPU=1G WCKey=*usual QOS=(null) CoreSpec=*", "--mem-per-cpu=1024"},
		{"TresPerNode=gres:gpu:a100:2,gres:nic:1", "--gres=gpu:a100:2,nic:1 --mem=0"},
		{"TresPerTask=cpu=2,gres/gpu:a100=1,gres/nic=1", "--gpus-per-task=a100:1 --mem=0 --tres-per-task=gres/nic=1"},
		{"TresPerJob=gres/gpu:3 MemPerTres=gres/gpu:100", "--gpus=3 --mem-per-gpu=100"},
		{
			"ReqB:S:C:T=0:0:4:* NtasksPerN:B:S:C=2:0:*:1",
			"--cores-per-socket=4 --mem=0 --ntasks-per-core=1 --ntasks-per-node=2",
		},
		{"OverSubscribe=NO", "--exclusive --mem=0"},
		{"OverSubscribe=NO Exclusive=NO", "--mem=0"},
		{
			"NumTasks=2 CPUs/Task=2 NumCPUs=2 CpusPerTres=gres:gpu:1",
			"--cpus-per-task=2 --mem=0 --ntasks=2 --overcommit",
		},
	} {
		got := requestOf(fieldsOf(c.fields), nil)
		slices.Sort(got)
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s: got %s", c.fields, got)
		}
	}
}
