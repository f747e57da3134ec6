// Package doctor says which features work under a cluster's configuration.
package doctor

import (
	"fmt"
	"io/fs"
	"strconv"
	"strings"
	"time"

	"xbatch/internal/job"
	"xbatch/internal/shell"
	"xbatch/internal/slurm"
)

// Verdict is how well a feature works.
type Verdict string

// The verdicts. Only Broken is a fault: a site may want a feature Off.
const (
	Works   Verdict = "ok"
	Limited Verdict = "limited"
	Off     Verdict = "off"
	Broken  Verdict = "broken"
)

// Finding is the verdict on one feature.
type Finding struct {
	Feature string
	Verdict Verdict
	Detail  string
	Fixes   []string // lines of configuration, each after its file's name
}

func (f Finding) String() string {
	text := fmt.Sprintf("%-8s %s: %s\n", f.Verdict, f.Feature, f.Detail)
	for _, fix := range f.Fixes {
		text += "           " + fix + "\n"
	}
	return text
}

// Examine assesses a configuration as scontrol shows it.
func Examine(config slurm.Fields, partitions []slurm.Fields) []Finding {
	all := []Finding{
		release(config),
		memory(config),
		teardown(config),
		grace(config, partitions),
		requeue(config),
		accounting(config),
	}
	factor, _ := strconv.Atoi(strings.TrimSuffix(config["VSizeFactor"], " percent")) // what is no number is no limit
	if factor > 0 && config.Has("JobAcctGatherParams", "OverMemoryKill") {
		detail := "Slurm kills jobs for their address space (VSizeFactor), so only those that ask for the guard get it"
		all = append(all, Finding{"guard every job", Limited, detail, []string{"slurm.conf: VSizeFactor=0"}})
	}
	return all
}

// OffSwitch assesses the file that switches xbatch off. found is the one that exists, or "".
func OffSwitch(file, found string) Finding {
	if found == "" {
		return Finding{"xbatch", Works, "it is on; to switch it off, create " + file, nil}
	}
	detail := "it is switched off, so jobs and steps start as under plain Slurm"
	return Finding{"xbatch", Off, detail, []string{"to switch it on: rm " + shell.Quote(found)}}
}

func release(config slurm.Fields) Finding {
	f := Finding{Feature: "Slurm", Verdict: Works, Detail: config["SLURM_VERSION"]}
	r := job.ParseRelease(f.Detail)
	switch {
	case r < 2205:
		f.Verdict, f.Detail = Broken, f.Detail+" is older than 22.05, the first release supported"
	case r > 2605:
		f.Verdict, f.Detail = Limited, f.Detail+" is newer than this release of xbatch knows"
	}
	return f
}

func memory(config slurm.Fields) Finding {
	f := Finding{Feature: "stop at an out-of-memory kill", Verdict: Works}
	f.Detail = "jobs have memory limits that the guard can watch"
	if !strings.Contains(config["TaskPlugin"], "cgroup") {
		f.Fixes = append(f.Fixes, "slurm.conf: TaskPlugin=task/cgroup")
	}
	if !strings.Contains(strings.ToUpper(config["SelectTypeParameters"]), "MEMORY") {
		f.Fixes = append(f.Fixes, "slurm.conf: SelectTypeParameters=CR_Core_Memory")
	}
	if !config.Has("ConstrainRAMSpace", "yes") && !config.Has("ConstrainSwapSpace", "yes") {
		f.Fixes = append(f.Fixes, "cgroup.conf: ConstrainRAMSpace=yes")
	}
	mount := config["CgroupMountpoint"]
	switch {
	case len(f.Fixes) > 0 && config.Has("JobAcctGatherParams", "OverMemoryKill"):
		f.Verdict = Limited
		f.Detail = "Slurm polls for memory (OverMemoryKill): " +
			"the guard sees the kill of a step, but is killed with a script or a whole job"
	case len(f.Fixes) > 0:
		f.Verdict, f.Detail = Off, "jobs have no memory limit of their own"
	case strings.HasPrefix(mount, "/") && mount != "/sys/fs/cgroup":
		f.Verdict, f.Detail = Off, "the guard looks for cgroups in /sys/fs/cgroup only"
		f.Fixes = []string{"cgroup.conf: CgroupMountpoint=/sys/fs/cgroup"}
	case config.Has("TaskPluginParam", "OOMKillStep"):
		f.Verdict = Limited
		f.Detail = "Slurm kills the whole step with its guard, so no EXIT trap runs and on-oom=retry cannot"
		f.Fixes = []string{"slurm.conf: take OOMKillStep out of TaskPluginParam"}
	}
	return f
}

func teardown(config slurm.Fields) Finding {
	wait, _ := strconv.Atoi(strings.TrimSuffix(config["KillWait"], " sec")) // Slurm always shows it
	stopTime := job.Site{KillWait: time.Duration(wait) * time.Second}.StopTime()
	f := Finding{Feature: "leave no process behind", Verdict: Works}
	f.Detail = fmt.Sprintf("programs get %ds from the guard's TERM to its KILL", stopTime/time.Second)
	if !strings.HasSuffix(config["ProctrackType"], "cgroup") {
		f.Verdict, f.Fixes = Limited, []string{"slurm.conf: ProctrackType=proctrack/cgroup"}
		f.Detail += ", but Slurm loses what a task that ends by itself has detached"
	}
	return f
}

func grace(config slurm.Fields, partitions []slurm.Fields) Finding {
	f := Finding{Feature: "use the grace time of a preemption", Verdict: Works}
	var with, without []string
	for _, p := range partitions {
		switch {
		case !p.Has("PreemptMode", "requeue") && !p.Has("PreemptMode", "cancel"):
		case p.Int("GraceTime") > 0:
			with = append(with, fmt.Sprintf("%s (%ds)", p["PartitionName"], p.Int("GraceTime")))
		default:
			without = append(without, "slurm.conf: PartitionName="+p["PartitionName"]+" ... GraceTime=120")
		}
	}
	kind := config["PreemptType"]
	switch {
	case kind == "preempt/qos":
		f.Detail = "for each QOS that has one: sacctmgr modify qos NAME set GraceTime=120"
	case kind != "preempt/partition_prio" || len(with)+len(without) == 0:
		fixes := []string{"slurm.conf: PreemptType=preempt/partition_prio", "slurm.conf: PreemptMode=REQUEUE"}
		return Finding{f.Feature, Off, "no job is requeued or cancelled for another", fixes}
	case len(with) == 0:
		return Finding{f.Feature, Off, "preempted jobs get no grace time", without}
	default:
		f.Detail = "in " + strings.Join(with, ", ")
		f.Fixes = without
		if len(without) > 0 {
			f.Verdict = Limited
		}
	}
	if !strings.HasSuffix(config["ProctrackType"], "cgroup") || config.Has("SignalChildrenProcesses", "yes") {
		f.Verdict = Limited
		f.Detail += "; but Slurm sends TERM to every process of a step, so the guard cannot hold it back"
		f.Fixes = append(f.Fixes,
			"slurm.conf: ProctrackType=proctrack/cgroup", "cgroup.conf: SignalChildrenProcesses=no")
	}
	return f
}

func requeue(config slurm.Fields) Finding {
	f := Finding{Feature: "checkpoint and requeue", Verdict: Works}
	f.Detail = "at a time limit, after a preemption, and with more memory"
	if config["JobRequeue"] == "0" || config.Has("JobRequeue", "no") {
		f.Verdict, f.Detail = Limited, "a preempted job comes back only with --requeue or on-timeout=requeue"
		f.Fixes = []string{"slurm.conf: JobRequeue=1"}
	}
	return f
}

func accounting(config slurm.Fields) Finding {
	if strings.HasSuffix(config["AccountingStorageType"], "slurmdbd") {
		return Finding{"xctl why", Works, "old jobs are explained from the record and from accounting", nil}
	}
	fixes := []string{"slurm.conf: AccountingStorageType=accounting_storage/slurmdbd"}
	return Finding{"xctl why", Limited, "once the controller forgets a job, only its record is left", fixes}
}

// DropBox assesses the directory of report-to by what stat has said of it. Jobs never complain of it.
func DropBox(dir string, info fs.FileInfo, err error) Finding {
	f := Finding{"reports", Broken, "", []string{"install -d -m 1733 " + dir}}
	switch {
	case err != nil || !info.IsDir():
		f.Detail = dir + " is no directory on this machine, so reports are lost"
	case info.Mode()&0o003 != 0o003:
		f.Verdict, f.Detail = Limited, "not all users can add a file to "+dir
	case info.Mode()&fs.ModeSticky == 0 || info.Mode()&0o004 != 0:
		f.Verdict, f.Detail = Limited, "users can list or remove each other's files in "+dir
	default:
		return Finding{f.Feature, Works, "jobs report to " + dir, nil}
	}
	return f
}
