package ipc

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"xbatch/internal/record"
)

// Message is news for the batch guard. An xrun may be of another release than the job's guard, so
// the spelling of each is a stored format.
type Message interface{ words() []string }

// Signal is a task's report, which would otherwise go through Slurm as that signal.
type Signal struct{ Signal syscall.Signal }

// Step says what became of an srun.
type Step struct {
	Outcome Outcome
	// PIDs are those by which the srun may be known: its own, and its parent's.
	PIDs []int
}

// Checkpoint is xctl checkpoint.
type Checkpoint struct{ Cause record.Cause }

// Usage is what a task on the batch guard's node has used.
type Usage struct {
	CPU    time.Duration
	PeakMB int
}

// Outcome is what can become of an srun.
type Outcome string

// The outcomes.
const (
	Launched Outcome = "launched"
	Refused  Outcome = "refused"
	Away     Outcome = "away"    // it has given up on the controller
	Exposed  Outcome = "exposed" // it runs, and no guard can hold back the TERM of a grace time
	Bare     Outcome = "bare"    // it runs, and its tasks have no guard
	// Terminated means that its tasks have died of TERM, and that it still has its pipe open.
	Terminated Outcome = "terminated"
)

func (m Signal) words() []string { return []string{"signal", strconv.Itoa(int(m.Signal))} }

func (m Checkpoint) words() []string { return []string{"checkpoint", string(m.Cause)} }

func (m Usage) words() []string {
	return []string{"usage", m.CPU.String(), strconv.Itoa(m.PeakMB)}
}

func (m Step) words() []string {
	words := []string{"step", string(m.Outcome)}
	for _, pid := range m.PIDs {
		words = append(words, strconv.Itoa(pid))
	}
	return words
}

// Send delivers a message, and returns once the guard has acted on it.
func Send(name string, m Message) error {
	_, err := Call(name, 5*time.Second, Pack(m.words()...))
	return err
}

// Decode reads a packet that Send has sent.
func Decode(packet []byte) (Message, error) {
	switch words := Unpack(packet); {
	case len(words) == 2 && words[0] == "signal":
		sig, err := strconv.Atoi(words[1])
		return Signal{syscall.Signal(sig)}, err
	case len(words) == 2 && words[0] == "checkpoint" && slices.Contains([]record.Cause{record.Manual, record.ManualStop}, record.Cause(words[1])):
		return Checkpoint{record.Cause(words[1])}, nil
	case len(words) == 3 && words[0] == "usage":
		cpu, err := time.ParseDuration(words[1])
		peak, peakErr := strconv.Atoi(words[2])
		return Usage{cpu, peak}, cmp.Or(err, peakErr)
	case len(words) >= 2 && words[0] == "step" && slices.Contains([]Outcome{Launched, Refused, Away, Exposed, Bare, Terminated}, Outcome(words[1])):
		m := Step{Outcome: Outcome(words[1])}
		for _, word := range words[2:] {
			pid, err := strconv.Atoi(word)
			if err != nil {
				return nil, err
			}
			m.PIDs = append(m.PIDs, pid)
		}
		return m, nil
	}
	return nil, fmt.Errorf("unknown message %q", packet)
}

// Pack makes a packet of words. It ends in a full stop, since an empty one would read as a hang-up.
func Pack(words ...string) []byte { return []byte(strings.Join(words, "\x00") + ".") }

// Unpack is the inverse of Pack. It returns at least one word.
func Unpack(packet []byte) []string {
	return strings.Split(strings.TrimSuffix(string(packet), "."), "\x00")
}
