// Package record keeps what happened to a job: a file for each, of one JSON line for each event.
package record

import (
	"bytes"
	"encoding/json"
	"time"
)

// Version is the format of the lines that this release writes. A later format may add fields and
// kinds, which readers pass over, but never changes the meaning of these.
const Version = 1

// Kind says what happened.
type Kind string

// The kinds of event.
const (
	Started      Kind = "start"      // an attempt after the first began
	OutOfMemory  Kind = "oom"        // the kernel killed a process; with a Cause, that ended the attempt
	Warned       Kind = "warning"    // the time limit is near
	Preempted    Kind = "preempt"    // a grace time began
	Checkpointed Kind = "checkpoint" // programs were asked to save, or have ended after that
	Unsaved      Kind = "unsaved"    // no program could be asked to save
	LaunchFailed Kind = "launch"     // a step could not be started
	Requeued     Kind = "requeue"    // the guard requeued the job
	Yielded      Kind = "yield"      // the guard left the grace time for Slurm to deal with
	GaveUp       Kind = "give-up"    // the guard wanted a requeue, and made none
	Stopped      Kind = "stop"       // Slurm sent the final TERM
	Finished     Kind = "finish"     // the script ended by itself, but Slurm may run it again
	Noted        Kind = "note"       // anything else
)

// Cause says why an attempt ended. A job sees the last one as XBATCH_LAST_CAUSE.
type Cause string

// The causes.
const (
	Timeout    Cause = "timeout"
	Preemption Cause = "preempt"
	Memory     Cause = "oom"
	Requested  Cause = "requested" // the script exited 85
	Launch     Cause = "launch"
	Requeue    Cause = "requeue" // by the job itself, its owner or Slurm
	Cancel     Cause = "cancel"
	Unknown    Cause = "unknown"
)

// Phrase puts the cause into words that complete "the attempt ended because".
func (c Cause) Phrase() string {
	switch c {
	case Timeout:
		return "it reached its time limit"
	case Preemption:
		return "it was preempted"
	case Memory:
		return "it ran out of memory"
	case Requested:
		return "the script asked for a requeue"
	case Launch:
		return "its first step could not be launched"
	case Requeue:
		return "it was requeued"
	case Cancel:
		return "it was cancelled"
	default:
		return "of something that left no record, such as a node failure"
	}
}

// Bound is a setting that can forbid a requeue.
type Bound string

// The bounds.
const (
	MaxRestarts Bound = "max-restarts"
	MaxMem      Bound = "max-mem"
)

// Event is one line of a record.
type Event struct {
	Version int       `json:"v"`
	Time    time.Time `json:"time"`
	Job     string    `json:"job"`
	Attempt int       `json:"attempt"`
	Kind    Kind      `json:"kind"`
	Cause   Cause     `json:"cause,omitempty"`
	// Status is the script's, for Finished.
	Status int `json:"status,omitempty"`
	// Bound is what forbade the requeue, for GaveUp, if a setting did.
	Bound Bound `json:"bound,omitempty"`
	// Advice is what to ask for next time, for OutOfMemory.
	Advice string `json:"advice,omitempty"`
	// Text is the line in the job's log.
	Text string `json:"text"`
}

// Parse returns the events of the last job in data. Ids come round again, so a file may start
// with those of an older job. A line that is torn or not an event is passed over.
func Parse(data []byte) []Event {
	var events []Event
	for line := range bytes.Lines(data) {
		var e Event
		if json.Unmarshal(line, &e) != nil || e.Version < 1 || e.Attempt < 1 || e.Kind == "" {
			continue
		}
		if len(events) > 0 && e.Attempt < events[len(events)-1].Attempt {
			events = nil
		}
		events = append(events, e)
	}
	return events
}
