package why

import (
	"regexp"
	"strconv"
	"strings"
	"time"

	"xbatch/internal/job"
	"xbatch/internal/slurm"
	"xbatch/internal/usage"
)

// Facts is what Slurm knows of a job or an array task.
type Facts struct {
	Job, Name, User string
	State, Reason   string
	Status, Signal  int
	Restarts        int
	Start, End      time.Time
	Limit           string
	// Nodes is "" if it has had none. Slurm gives a start time even to a job cancelled so.
	Nodes string
	// Preempted means that a grace time began.
	Preempted bool
	// Memory is the request, and MemoryOption the option that makes it. The accounts know no
	// option, only the total of all nodes.
	Memory       job.Megabytes
	MemoryOption string
	// RanOut means that Slurm has seen a step exceed its memory.
	RanOut bool
	// Awaited is the job whose end has made a dependency impossible, and AwaitedEnd how that ended.
	Awaited, AwaitedEnd string
	Log                 string
	// Used is what the accounts know of that.
	Used usage.Usage
	// scriptPeak is the batch step's part of Used.PeakMB, or -1 once the steps' peaks prove nothing.
	scriptPeak int
	// LogFault is what has been found wrong with the log's place, if anything.
	LogFault string
}

var failedDependency = regexp.MustCompile(`:(\d+(?:_\d+)?)[^,?:]*\(failed\)`)

func fromController(fields slurm.Fields) Facts {
	f := Facts{
		Job:       fields.Address(),
		Name:      fields["JobName"],
		State:     fields["JobState"],
		Reason:    fields["Reason"],
		Restarts:  fields.Int("Restarts"),
		Start:     fields.Time("StartTime"),
		End:       fields.Time("EndTime"),
		Limit:     fields["TimeLimit"],
		Preempted: !fields.Time("PreemptTime").IsZero(),
		Nodes:     fields.Text("NodeList"),
		Log:       fields["StdOut"],
	}
	f.User, _, _ = strings.Cut(fields["UserId"], "(")
	found := failedDependency.FindStringSubmatch(fields["Dependency"])
	if found != nil {
		f.Awaited = found[1]
	}
	f.readExit(fields["ExitCode"])
	f.readMemory("--mem", fields["MinMemoryNode"])
	if f.Memory == 0 {
		f.readMemory("--mem-per-cpu", fields["MinMemoryCPU"])
	}
	return f
}

// accountingFields are what sacct is queried for. The name is last, since it may hold the separator.
var accountingFields = []string{
	"JobID", "State", "ExitCode", "Start", "End", "ReqMem", "Timelimit", "NodeList", "User",
	"TotalCPU", "AllocCPUS", "NNodes", "NTasks", "MaxRSS", "JobName",
}

// fromAccounting reads sacct's rows, in which each job is followed by its steps.
func fromAccounting(rows string) []Facts {
	var all []Facts
	for line := range strings.Lines(rows) {
		values, row := strings.SplitN(strings.TrimSuffix(line, "\n"), "|", len(accountingFields)), slurm.Fields{}
		if len(values) < len(accountingFields) {
			continue
		}
		for i, name := range accountingFields {
			row[name] = values[i]
		}
		if !strings.Contains(row["JobID"], ".") {
			all = append(all, fromAccountedJob(row))
		} else if len(all) > 0 {
			all[len(all)-1].addStep(row)
		}
	}
	return all
}

func fromAccountedJob(row slurm.Fields) Facts {
	f := Facts{
		Job:   strings.NewReplacer("[", "", "]", "", "+0", "").Replace(row["JobID"]),
		Name:  row["JobName"],
		User:  row["User"],
		Start: row.Time("Start"),
		End:   row.Time("End"),
		Limit: row["Timelimit"],
		Nodes: strings.TrimPrefix(row["NodeList"], "None assigned"),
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

// isRange reports whether the facts are those of several tasks of an array, which have not started.
func (f Facts) isRange() bool { return strings.ContainsAny(f.Job, "-,%") }
