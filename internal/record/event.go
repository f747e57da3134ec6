// Package record describes what happened to a job, in one JSON line for each event. It does no I/O.
package record

import (
	"bytes"
	"encoding/json"
	"syscall"
	"time"

	"xbatch/internal/job"
	"xbatch/internal/usage"
)

// Version is the format of the lines that this release writes. A later format may add fields and
// kinds, which readers pass over, but never changes the meaning of these.
const Version = 1

// Kind says what happened.
type Kind string

// The kinds of event.
const (
	Started      Kind = "start"         // an attempt after the first began
	OutOfMemory  Kind = "oom"           // the kernel killed a process; with a Cause, that ended the attempt
	Warned       Kind = "warning"       // the time limit is near
	Preempted    Kind = "preempt"       // a grace time began
	Checkpointed Kind = "checkpoint"    // programs were asked to save, or have ended after that
	Unsaved      Kind = "unsaved"       // no program could be asked to save
	LaunchFailed Kind = "launch"        // a step could not be started
	Requeued     Kind = "requeue"       // the guard requeued the job
	Restarted    Kind = "restart"       // the guard runs the script again in the same allocation
	StepRepeated Kind = "step-restart"  // a step that has failed is run again
	Blamed       Kind = "suspect"       // there is evidence against some nodes
	Yielded      Kind = "yield"         // the guard left the grace time for Slurm to deal with
	GaveUp       Kind = "give-up"       // the guard wanted a requeue, and made none
	Stopped      Kind = "stop"          // Slurm sent the final TERM
	Finished     Kind = "finish"        // the script ended by itself, but Slurm may run it again
	Stalled      Kind = "stall"         // the job showed no sign of life; with a Cause, that ended the attempt
	TaskFailed   Kind = "task-failure"  // a task failed; with a Cause, it called for the attempt's end
	MoreFailed   Kind = "more-failures" // stands for the failed tasks beyond the first few
	Failed       Kind = "failure"       // a task's failure, or the script's, ended the attempt
	Unhealthy    Kind = "health"        // health-command failed
	NoResume     Kind = "no-resume"     // a program that was asked to save would start again from nothing
	MadeFile     Kind = "stop-file"     // a guard made a file that asks a program to save
	CutShort     Kind = "cut"           // files that a shell had opened for commands which did not finish
	Doubtful     Kind = "doubt"         // other files that those may have left unfinished
	Peak         Kind = "peak"          // the memory that the job has used on one of its other nodes
	Unfinished   Kind = "unfinished"    // an attempt has ended without success
	Halted       Kind = "halt"          // the rest of the task's array was held
	LeftRunning  Kind = "left"          // the script has ended before programs that it had started
	FoundDone    Kind = "done"          // done-command holds, though the script had to be stopped
	GuardFailed  Kind = "fault"         // the job has gone on without a guard, which has failed or could not start
	SwitchedOff  Kind = "off"           // the attempt has run without a guard, since the site had switched xbatch off
	Ended        Kind = "end"           // an attempt that had another event, or a summary, has ended
	Noted        Kind = "note"          // anything else
)

// Bound is what can forbid a requeue.
type Bound string

// The bounds.
const (
	MaxRestarts Bound = "max-restarts"
	MaxMem      Bound = "max-mem"
	MaxFailures Bound = "max-failures"
	MaxTime     Bound = "max-time"
	NoProgress  Bound = "no-progress"
)

// Event is one line of a record. Package news makes them.
type Event struct {
	Version int       `json:"v"`
	Time    time.Time `json:"time"`
	Job     string    `json:"job"`
	Attempt int       `json:"attempt"`
	Kind    Kind      `json:"kind"`
	Cause   Cause     `json:"cause,omitempty"`
	// Would is the cause for which the attempt would have ended here, had the guard not only observed.
	Would Cause `json:"would,omitempty"`
	// Submission is the same in all events of one job, and differs for another with its id.
	Submission string `json:"submission,omitempty"`
	// Task is set if a task's guard wrote the event.
	Task *Task `json:"task,omitempty"`
	// Status is the script's, for Finished. For Yielded and Checkpointed it is that of a program
	// which may not have saved. For TaskFailed and Failed it is the failure's.
	Status int `json:"status,omitempty"`
	// Signal is what caused that failure, or what all of Asked were sent.
	Signal int `json:"signal,omitempty"`
	// Suspects are nodes, for Blamed, Stalled and Unhealthy.
	Suspects []string `json:"suspects,omitempty"`
	// Ground is the evidence against them, for Blamed.
	Ground Ground `json:"ground,omitempty"`
	// Spares are the nodes that take their place, for Restarted.
	Spares []string `json:"spares,omitempty"`
	// Course is set for Requeued and Restarted.
	Course
	// Silence is in seconds, for Stalled and for Stopped at the time limit.
	Silence int `json:"silence,omitempty"`
	// Asked names some of those who were asked to save, for Checkpointed.
	Asked []string `json:"asked,omitempty"`
	// Bound is what forbade the requeue, for GaveUp, if one of those did.
	Bound Bound `json:"bound,omitempty"`
	// Advice is what to request next time, for OutOfMemory.
	Advice string `json:"advice,omitempty"`
	// Command stands for the arguments and directory of the program, for NoResume. For StepRepeated it is
	// the Try that has failed, and for Failed a launcher that has.
	Command string `json:"command,omitempty"`
	// File is set for MadeFile, and Work for Requeued at a time limit or the script's request.
	File *StopFile `json:"file,omitempty"`
	Work *Work     `json:"work,omitempty"`
	// Cut is set for CutShort.
	Cut []CutFile `json:"cut,omitempty"`
	// CommandLine and Logs are set for Unfinished. The log of standard error is last.
	CommandLine *CommandLine `json:"command_line,omitempty"`
	Logs        []Word       `json:"logs,omitempty"`
	// Deadline is when the time limit would have struck, for Ended.
	Deadline time.Time    `json:"deadline,omitzero"`
	Usage    *usage.Usage `json:"usage,omitempty"`
	// Allocation is set for Ended and Unfinished, and in all that a site is sent.
	*Allocation
	// Text is the line in the job's log.
	Text string `json:"text,omitempty"`
	// Details are the lines that follow it.
	Details []string `json:"details,omitempty"`
}

// Failure is how the task or script of a TaskFailed or a Failed has ended.
func (e Event) Failure() job.Status {
	if e.Signal != 0 {
		return job.Status{Signal: syscall.Signal(e.Signal)}
	}
	return job.Status{Code: e.Status}
}

// Course is what later attempts need to know of how one has gone.
type Course struct {
	Progressed bool `json:"progressed,omitempty"`
	// FailedFirst is the node of the first task to fail, unless that was rank 0.
	FailedFirst string `json:"failed_first,omitempty"`
}

// StopFile tells a file that a guard has made from one of the user's with its name.
type StopFile struct {
	Dir      string    `json:"dir"`
	Name     string    `json:"name"`
	Modified time.Time `json:"modified"`
}

// CutFile is a file that the next attempt moves aside.
type CutFile struct {
	Path  string `json:"path"`
	Inode uint64 `json:"inode,string"`
}

// Work is what the next attempt needs in order to tell whether it has got further than this one.
type Work struct {
	// Files stands for progress-files as this attempt found them, and is 0 if that is not known.
	Files uint64 `json:"files,omitempty,string"`
	// These are where the log stood at its start, halfway, and when its programs were asked to save.
	From int64 `json:"from"`
	Half int64 `json:"half"`
	To   int64 `json:"to"`
	// Began and Ended are when it stood at From and at To. A time between them is the clock's, and no progress.
	Began time.Time `json:"began,omitzero"`
	Ended time.Time `json:"ended,omitzero"`
	// Outcome stands for all that is known of what an attempt has done, if it has ended early with its work not
	// done. Otherwise it is 0.
	Outcome uint64 `json:"outcome,omitempty,string"`
}

// Task names one task of a step.
type Task struct {
	Step string `json:"step"`
	Node string `json:"node"`
	Rank int    `json:"rank"`
	// Try is set if the step is one that its srun runs again after a failure.
	Try string `json:"try,omitempty"`
}

// Parse returns the events of the last job in data. Ids come round again, so a file may start
// with those of an older job. A line that is torn or not an event is passed over.
func Parse(data []byte) []Event {
	events, _ := ParseCounting(data)
	return events
}

// ParseCounting is Parse, and also counts the lines that it passes over.
func ParseCounting(data []byte) (events []Event, damaged int) {
	for line := range bytes.Lines(data) {
		var e Event
		if json.Unmarshal(line, &e) != nil || e.Version < 1 || e.Attempt < 1 || e.Kind == "" {
			damaged++
			continue
		}
		if len(events) > 0 && e.isOfAnotherJob(events[len(events)-1]) {
			events = nil
		}
		events = append(events, e)
	}
	return events, damaged
}

// Try names the launch of a step that may be run again, if the event is of one of its tasks.
func (e Event) Try() string {
	if e.Task == nil {
		return ""
	}
	return e.Task.Try
}

// FailureOfTry finds the first task of that launch to have failed.
func FailureOfTry(events []Event, try string) (job.Status, bool) {
	for _, e := range events {
		if e.Kind == TaskFailed && e.Try() == try {
			return e.Failure(), true
		}
	}
	return job.Status{}, false
}

func (e Event) isOfAnotherJob(before Event) bool {
	if e.Submission != "" && before.Submission != "" {
		return e.Submission != before.Submission
	}
	return e.Attempt < before.Attempt
}
