package wire

import (
	"encoding/json"
	"strings"
)

// MaxData keeps a frame below 1024 bytes, beyond which srun may mix the lines of two tasks.
const MaxData = 600

// Frame is a line that travels through srun's streams, which needs no port and no request, and
// keeps a task's output and news in order.
type Frame struct {
	Kind Kind `json:"kind"`
	// Rank and Tasks place the task of a daemon step, and Node that of a visit.
	Rank   int    `json:"rank,omitempty"`
	Tasks  int    `json:"tasks,omitempty"`
	Node   string `json:"node,omitempty"`
	Status int    `json:"status,omitempty"`
	Data   []byte `json:"data,omitempty"`
}

// Kind says what a frame carries.
type Kind string

// The kinds of frame.
const (
	Stdin  Kind = "in" // without Data it is the end of the input
	Stdout Kind = "out"
	Stderr Kind = "err"
	Late   Kind = "late" // either stream, after a daemon's launch
	// Done ends a visit's answer, or a daemon's launch with the launcher's Status.
	Done Kind = "done"
	// Unguarded comes from the launcher of a task whose guard cannot start.
	Unguarded Kind = "unguarded"
)

// Line spells f for the step with that token.
func (f Frame) Line(token string) string {
	text, _ := json.Marshal(f) // it holds only text and numbers
	return token + " " + string(text) + "\n"
}

// ParseFrame reads a line. label is what srun --label has put before the frame.
func ParseFrame(token, line string) (f Frame, label string, ok bool) {
	label, text, found := strings.Cut(line, token+" ")
	if !found || json.Unmarshal([]byte(text), &f) != nil {
		return Frame{}, "", false
	}
	return f, label, true
}
