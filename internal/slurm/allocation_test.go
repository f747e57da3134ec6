package slurm

import (
	"reflect"
	"testing"
)

func TestNodeListsByGPUs(t *testing.T) {
	details := `JobId=7 JobName=was on
Nodes=x CPU_IDs=0
   NumNodes=9 NumCPUs=9
   Socks/Node=* NtasksPerN:B:S:C=0:0:*:* CoreSpec=*
   JOB_GRES=gpu:15
     Nodes=a[1-2] CPU_IDs=0-7 Mem=800 GRES=gpu:4(IDX:0-3)
     Nodes=b CPU_IDs=7 Mem=200 GRES=nic:1(IDX:0),gpu:a100:2(IDX:0,3),gpu:1g.5gb:2(IDX:4-5)
     Nodes=c CPU_IDs=7 Mem=200 GRES=gpu:1(IDX:2)
     Nodes=d CPU_IDs=7 Mem=200 GRES=shard:3(0/4,3/4)
     Nodes=e CPU_IDs=7 Mem=200 GRES=
     Nodes=f CPU_IDs=7 Mem=200 GRES=gpu(CNT:2)
     Nodes=g CPU_IDs=7 Mem=200 GRES=gpu_mem:8(IDX:0)
   MinCPUsNode=1 MinMemoryNode=200M MinTmpDiskNode=0
   Comment=was on
Nodes=z CPU_IDs=0 GRES=gpu:8(IDX:0-7)
`
	want := map[int][]string{4: {"a[1-2]", "b"}, 1: {"c", "d"}, 0: {"e", "f", "g"}}
	got := nodeListsByGPUs(details)
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %v", got)
	}
}
