package why

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"xbatch/internal/job"
	"xbatch/internal/slurm"
	"xbatch/internal/usage"
)

// accountingFields are what sacct is queried for.
var accountingFields = []string{
	"JobID", "State", "ExitCode", "Start", "End", "ReqMem", "Timelimit", "NodeList", "User",
	"TotalCPU", "AllocCPUS", "NNodes", "NTasks", "MaxRSS", "JobName",
	"Submit", "Partition", "QOS", "Account", "Comment",
}

// fromAccounting reads sacct's rows, in which each job is followed by its steps.
func fromAccounting(rows []slurm.Fields) []Facts {
	var all []Facts
	for _, row := range rows {
		if !strings.Contains(row["JobID"], ".") {
			all = append(all, fromAccountedJob(row))
		} else if len(all) > 0 {
			all[len(all)-1].addStep(row)
		}
	}
	return all
}

// lastRuns keeps the last run of each job, and counts the requeues that have led to it.
func lastRuns(runs []Facts) map[string]Facts {
	last := map[string]Facts{}
	if len(runs) == 0 {
		return last
	}
	// Ids come round again.
	owner := slices.MaxFunc(runs, func(a, b Facts) int { return a.Submit.Compare(b.Submit) }).User
	for _, run := range runs {
		before, hasRun := last[run.Job]
		if run.User != owner || hasRun && run.Submit.Before(before.Submit) {
			continue
		}
		if before.State == "REQUEUED" || before.State == "NODE_FAIL" || before.State == "PREEMPTED" {
			run.Restarts = before.Restarts + 1
		}
		last[run.Job] = run
	}
	return last
}

func fromAccountedJob(row slurm.Fields) Facts {
	f := Facts{
		Job:       strings.NewReplacer("[", "", "]", "", "+0", "").Replace(row["JobID"]),
		Name:      row["JobName"],
		User:      row["User"],
		Submit:    row.Time("Submit"),
		Start:     row.Time("Start"),
		End:       row.Time("End"),
		Limit:     row["Timelimit"],
		Nodes:     strings.TrimPrefix(row["NodeList"], "None assigned"),
		Partition: row["Partition"],
		QOS:       row["QOS"],
		Account:   row["Account"],
		Mark:      markIn(row["Comment"]),
	}
	f.State, _, _ = strings.Cut(row["State"], " ") // "CANCELLED by 1000"
	f.readExit(row["ExitCode"])
	f.readMemory("", row["ReqMem"])
	f.Used = usage.Usage{CPUs: row.Int("AllocCPUS"), CPUSeconds: cpuSeconds(row["TotalCPU"])}
	nodes := row.Int("NNodes")
	if nodes > 0 {
		f.Used.LimitMB = int(f.Memory) / nodes
	}
	return f
}

func (f *Facts) addStep(row slurm.Fields) {
	f.RanOut = f.RanOut || row["State"] == "OUT_OF_MEMORY"
	var peak job.Megabytes
	_ = peak.Set(row["MaxRSS"]) // what was not measured is 0
	isOverhead := strings.HasSuffix(row["JobID"], ".extern") || strings.HasPrefix(row["JobName"], "xbatch-")
	switch {
	case f.scriptPeak < 0 || isOverhead:
	case peak == 0 || row.Int("NTasks") > row.Int("NNodes"): // MaxRSS is one task's, and not its node's
		f.Used.PeakMB, f.scriptPeak = 0, -1
	case strings.HasSuffix(row["JobID"], ".batch"):
		f.Used.PeakMB, f.scriptPeak = f.Used.PeakMB+int(peak), int(peak)
	default:
		f.Used.PeakMB = max(f.Used.PeakMB, f.scriptPeak+int(peak))
	}
}

// hasTruePeak reports whether a site's way of measuring tells the memory of a job. The others count the page cache,
// and a few samples are likely to have missed the peak.
func (f Facts) hasTruePeak(config slurm.Fields) bool {
	const enoughSamples = 3
	measuresRSS := config["JobAcctGatherType"] == "jobacct_gather/linux" ||
		config.Has("JobAcctGatherParams", "no_file_cache")
	var period time.Duration
	for item := range strings.SplitSeq(config["JobAcctGatherFrequency"], ",") {
		if seconds, err := strconv.Atoi(strings.TrimPrefix(item, "task=")); err == nil {
			period = time.Duration(seconds) * time.Second
		}
	}
	return measuresRSS && period > 0 && f.End.Sub(f.Start) >= enoughSamples*period
}

// cpuSeconds reads a time such as 01:02.345 or 1-02:03:04.
func cpuSeconds(text string) (seconds float64) {
	units := []float64{1, 60, 3600, 24 * 3600}
	fields := strings.Split(strings.Replace(text, "-", ":", 1), ":")
	for i := range min(len(fields), len(units)) {
		n, _ := strconv.ParseFloat(fields[len(fields)-1-i], 64) // what is no number is no time
		seconds += n * units[i]
	}
	return seconds
}
