package why

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"xbatch/internal/record"
	"xbatch/internal/slurm"
)

// Gather explains job, which is ID or ARRAY_TASK: one report, or one for each task of an array.
func Gather(client slurm.Client, recordDir, job string) ([]Report, error) {
	facts := map[string]Facts{}
	jobs, askErr := client.Show("job", job)
	// The controller forgets a task minutes after its end, while others may still run.
	if len(jobs) == 0 || jobs[0]["ArrayJobId"] == job {
		rows, _ := client.Run("sacct", "--noheader", "--parsable2", "--allocations", "--jobs="+job, // a site may have no accounting
			"--format=JobID,State,ExitCode,Start,End,ReqMem,Timelimit,NodeList,JobName")
		for _, f := range fromAccounting(rows) {
			facts[f.Job] = f
		}
	}
	for _, fields := range jobs {
		f := fromController(fields)
		if facts[f.Job] = f; len(jobs) == 1 && fields["ArrayJobId"] != job {
			job = f.Job // an array's task, if it was given by its own id
		}
	}

	events := map[string][]record.Event{}
	for _, file := range ofOneCluster(record.Find(recordDir, job), client) {
		events[file.Job()] = file.Read()
	}
	names := slices.Concat(slices.Collect(maps.Keys(facts)), slices.Collect(maps.Keys(events)))
	slices.SortFunc(names, func(a, b string) int { return cmp.Or(len(a)-len(b), strings.Compare(a, b)) })
	if names = slices.Compact(names); len(names) == 0 {
		slurmSays := "Slurm does not know it"
		if errors.Is(askErr, slurm.ErrAway) {
			slurmSays = askErr.Error()
		}
		return nil, fmt.Errorf("there is no record of job %s, and %s", job, slurmSays)
	}
	reports := make([]Report, len(names))
	for i, name := range names {
		reports[i] = Explain(name, facts[name], events[name])
	}
	return reports, nil
}

// ofOneCluster keeps the records of the cluster that answers, since clusters can share a home.
func ofOneCluster(files []record.File, client slurm.Client) []record.File {
	if len(files) == 0 {
		return nil
	}
	config, _ := client.Config() // without it any one cluster's will do
	cluster := cmp.Or(config["ClusterName"], files[0].Cluster())
	return slices.DeleteFunc(files, func(f record.File) bool { return f.Cluster() != cluster })
}

func fromController(fields slurm.Fields) Facts {
	f := Facts{
		Job: fields["JobId"], Name: fields["JobName"], State: fields["JobState"], Reason: fields["Reason"],
		Restarts: fields.Int("Restarts"), Start: fields.Time("StartTime"), End: fields.Time("EndTime"), Limit: fields["TimeLimit"],
		Preempted: !fields.Time("PreemptTime").IsZero(), Unplaced: fields["NodeList"] == "" || fields["NodeList"] == "(null)",
	}
	if task := fields["ArrayTaskId"]; task != "" {
		f.Job = fields["ArrayJobId"] + "_" + task
	}
	f.readExit(fields["ExitCode"])
	if f.readMemory("--mem", fields["MinMemoryNode"]); f.Memory == 0 {
		f.readMemory("--mem-per-cpu", fields["MinMemoryCPU"])
	}
	return f
}

func fromAccounting(rows string) []Facts {
	var all []Facts
	for row := range strings.Lines(rows) {
		c := strings.SplitN(strings.TrimSuffix(row, "\n"), "|", 9)
		if len(c) < 9 {
			continue
		}
		times := slurm.Fields{"start": c[3], "end": c[4]}
		f := Facts{Job: strings.NewReplacer("[", "", "]", "", "+0", "").Replace(c[0]), Name: c[8], Start: times.Time("start"), End: times.Time("end"), Limit: c[6]}
		f.State, _, _ = strings.Cut(c[1], " ") // "CANCELLED by 1000"
		f.Unplaced = c[7] == "None assigned"
		f.readExit(c[2])
		f.readMemory("", c[5])
		all = append(all, f)
	}
	return all
}

func (f *Facts) readExit(text string) {
	status, signal, _ := strings.Cut(text, ":")
	f.Status, _ = strconv.Atoi(status) // what is no number is no failure
	f.Signal, _ = strconv.Atoi(signal)
}

func (f *Facts) readMemory(option, size string) {
	if f.Memory.Set(size) == nil {
		f.MemoryOption = option
	}
}
