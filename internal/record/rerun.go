package record

import "time"

// Rerun is what one xctl rerun has submitted.
type Rerun struct {
	Version int       `json:"v"`
	Time    time.Time `json:"time"`
	// Job is the first of the jobs that do this work, and Submission and CommandLine are that job's.
	Job         string      `json:"job"`
	Submission  string      `json:"submission,omitempty"`
	CommandLine CommandLine `json:"command_line"`
	// Number counts the reruns of jobs with that id, from 1.
	Number int    `json:"number"`
	Parts  []Part `json:"parts"`
}

// Part is one of its jobs.
type Part struct {
	Job string `json:"job"`
	// Tasks is "" unless that is an array.
	Tasks string `json:"tasks,omitempty"`
	// Options are those that the user has given to this and earlier reruns of its tasks.
	Options []Word `json:"options,omitempty"`
}
