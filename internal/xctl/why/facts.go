package why

import (
	"strconv"
	"strings"
	"time"

	"xbatch/internal/job"
	"xbatch/internal/record"
	"xbatch/internal/slurm"
	"xbatch/internal/usage"
)

// Facts is what Slurm knows of a job or an array task.
type Facts struct {
	Job, Name, User string
	State, Reason   string
	Status, Signal  int
	Restarts        int
	// Submit is that of its last requeue, if it has had one.
	Submit, Start, End      time.Time
	Limit                   string
	Partition, QOS, Account string
	// Mark is the cause that the guard has put in its Comment.
	Mark record.Cause
	// Nodes is "" if it has had none. Slurm gives a start time even to a job cancelled so.
	Nodes string
	// Preempted means that a grace time began.
	Preempted bool
	// Memory is the request, and MemoryOption the option that makes it. The accounts know no
	// option, only the total of all nodes.
	Memory       job.Megabytes
	MemoryOption string
	// RanOut means that Slurm has seen a step exceed its memory.
	RanOut  bool
	Awaited awaited
	// Log and ErrorLog are those of standard output and error.
	Log, ErrorLog string
	// Used is what the accounts know of that.
	Used usage.Usage
	// scriptPeak is the batch step's part of Used.PeakMB, or -1 once the steps' peaks prove nothing.
	scriptPeak int
	Logs       logs
	// IsHalted means that halt-after has held its array.
	IsHalted bool
}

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
		ErrorLog:  fields["StdErr"],
		Submit:    fields.Time("SubmitTime"),
		Partition: fields["Partition"],
		QOS:       fields.Text("QOS"),
		Account:   fields.Text("Account"),
		Mark:      markIn(fields["Comment"]),
	}
	f.User, _, _ = strings.Cut(fields["UserId"], "(")
	for _, c := range job.ParseDependency(fields.Text("Dependency")).Conditions {
		if c.HasFailed && f.Awaited.job == "" {
			f.Awaited = awaited{job: c.Job, isCounterpart: c.Type == job.AfterCorr}
		}
	}
	f.readExit(fields["ExitCode"])
	f.readMemory("--mem", fields["MinMemoryNode"])
	if f.Memory == 0 {
		f.readMemory("--mem-per-cpu", fields["MinMemoryCPU"])
	}
	return f
}

func markIn(comment string) record.Cause {
	cause, isMarked := strings.CutPrefix(comment, slurm.MarkPrefix)
	if !isMarked {
		return ""
	}
	return record.Cause(cause)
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
