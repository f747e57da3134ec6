// Package survey describes a job's processes on all of its nodes, as a visit finds them. It does no I/O.
package survey

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"xbatch/internal/record"
)

// Purpose is what a visit is for.
type Purpose string

// The purposes.
const (
	// Watch looks for signs of life.
	Watch Purpose = "watch"
	// Status is Watch, and also measures what the job uses.
	Status Purpose = "status"
	// Health runs health-command.
	Health Purpose = "health"
	// Stacks runs stack-command.
	Stacks Purpose = "stacks"
	// Save asks the programs of steps without a guard to save.
	Save Purpose = "save"
	// Order passes xctl checkpoint on to the batch guard.
	Order Purpose = "order"
)

// NeedsGPUs reports whether a visit must see the job's GPUs.
func (p Purpose) NeedsGPUs() bool { return p == Status || p == Health }

// Request is what a visit wants of each node.
type Request struct {
	Purpose Purpose
	// PIDs are those for Stacks, by node.
	PIDs map[string][]int `json:",omitempty"`
	// Cause is that of a Save or an Order. For an Order, "" leaves it to the job's settings.
	Cause record.Cause `json:",omitempty"`
	// Guards makes a Save reach the guards of tasks too. RanksAsked means that mpirun has had the signal.
	Guards, RanksAsked bool
}

// Survey has an entry for each node of a job, in Slurm's order.
type Survey []Node

// Fault says why nothing is known of a node.
type Fault string

// The faults.
const (
	NoAnswer Fault = "no-answer"
	NoGuard  Fault = "no-guard" // it answers, but the guard cannot start there
	Lost     Fault = "lost"     // Slurm has taken it from a job that goes on, as under --no-kill
)

// Phrase completes the node's name to a sentence.
func (f Fault) Phrase() string {
	switch f {
	case NoGuard:
		return "cannot run the guard"
	case Lost:
		return "is no longer the job's"
	default:
		return "does not answer"
	}
}

// Node is one node's answer. Its JSON form is that of xctl status, and is stable.
type Node struct {
	Name  string `json:"node"`
	Fault Fault  `json:"fault,omitempty"`
	// Activity differs between two visits if a process has written or read on in between.
	Activity uint64  `json:"activity,omitempty"`
	Groups   []Group `json:"programs,omitempty"`
	// Toil is that of the job's daemons, which Activity and Writes leave out. Daemons names them.
	Toil    Toil     `json:"toil,omitzero"`
	Daemons []string `json:"daemons,omitempty"`
	// Writes counts all that its processes have made so far.
	Writes uint64 `json:"writes,omitempty"`
	// Monitors names the processes that only watch the job, and are in no group.
	Monitors []string `json:"monitors,omitempty"`
	Life     *Life    `json:"life,omitempty"`
	// Stopped counts the job's processes that somebody has paused: by a signal, a debugger or the freezer.
	Stopped int `json:"stopped,omitempty"`
	// HiddenGPUs counts the job's GPUs that the visit could not see. A health check then has no Outputs.
	HiddenGPUs int `json:"hidden_gpus,omitempty"`
	// Supervisor names a running program that waits for work, if there is one.
	Supervisor string `json:"supervisor,omitempty"`
	// Kills counts those for lack of memory in steps without a guard.
	Kills int `json:"kills,omitempty"`
	// Events are what a Save has done.
	Events []record.Event `json:"events,omitempty"`
	// Receipt is the answer to an Order.
	Receipt *Receipt `json:"receipt,omitempty"`
	// Savers names some of those who would be asked to save.
	Savers []string `json:"savers,omitempty"`
	// Attempt is the number that the job's processes here were told.
	Attempt int `json:"attempt,omitempty"`
	// Hides lists the nodes that spare-nodes keeps from them.
	Hides string `json:"hides,omitempty"`
	// Guarded means that the job's processes here are under a guard that acts.
	Guarded bool     `json:"guarded,omitempty"`
	Usage   *Usage   `json:"usage,omitempty"`
	Log     *Log     `json:"log,omitempty"`
	Outputs []Output `json:"outputs,omitempty"`
}

// Toil has two numbers that stand for what daemons do.
type Toil struct {
	// Activity is like that of a Node.
	Activity uint64 `json:"activity"`
	// Effort changes only once they have used some CPU time, or have written much.
	Effort uint64 `json:"effort"`
}

// Receipt has the cause for which a checkpoint has begun, or else says why none has.
type Receipt struct {
	Cause   record.Cause `json:"cause,omitempty"`
	Refusal string       `json:"refusal,omitempty"`
}

// Life names the processes that have written, or read on in a file, within that many seconds.
type Life struct {
	Seconds float64  `json:"seconds"`
	Active  []string `json:"active,omitempty"`
}

// Usage is what a job uses on one node now.
type Usage struct {
	Cores float64 `json:"cores"`
	// MemoryMB leaves out the page cache. LimitMB is 0 where there is no limit.
	MemoryMB int   `json:"memory_mb"`
	LimitMB  int   `json:"limit_mb,omitempty"`
	GPUs     []GPU `json:"gpus,omitempty"`
}

// Log is the file that takes the script's output.
type Log struct {
	Path string `json:"path"`
	// Written is zero while it is empty.
	Written time.Time `json:"written,omitzero"`
}

// Output is the result of a command that a visit has run.
type Output struct {
	// PID is the process that it was run for, if any.
	PID   int      `json:"pid,omitempty"`
	Lines []string `json:"lines,omitempty"`
	// Failure is "" if it succeeded.
	Failure string `json:"failure,omitempty"`
	// Unrunnable means that the shell could not find or run it.
	Unrunnable bool `json:"unrunnable,omitempty"`
}

// Activity joins that of all nodes but the one that the batch guard sees for itself.
func (s Survey) Activity(own string) (sum uint64) {
	for _, node := range s {
		if node.Name != own {
			sum = 31*sum + node.Activity
		}
	}
	return sum
}

// Toil joins that of all nodes but the one that the batch guard sees for itself.
func (s Survey) Toil(own string) (sum Toil) {
	for _, node := range s {
		if node.Name != own {
			sum = Toil{31*sum.Activity + node.Toil.Activity, 31*sum.Effort + node.Toil.Effort}
		}
	}
	return sum
}

// HasWritten reports whether a process has, on any node but the one that the batch guard sees for itself.
func (s Survey) HasWritten(own string) bool {
	return slices.ContainsFunc(s, func(node Node) bool { return node.Name != own && node.Writes > 0 })
}

// Kills adds up those of all nodes.
func (s Survey) Kills() (sum int) {
	for _, node := range s {
		sum += node.Kills
	}
	return sum
}

// Stopped adds up the paused processes of all nodes.
func (s Survey) Stopped() (sum int) {
	for _, node := range s {
		sum += node.Stopped
	}
	return sum
}

// WithHiddenGPUs names the nodes on which a health check gives no verdict, for lack of the job's GPUs.
func (s Survey) WithHiddenGPUs() (names []string) {
	for _, node := range s {
		if node.HiddenGPUs > 0 {
			names = append(names, node.Name)
		}
	}
	return names
}

// Supervisor names one that runs on any node, or is "".
func (s Survey) Supervisor() (name string) {
	for _, node := range s {
		name = cmp.Or(name, node.Supervisor)
	}
	return name
}

// With names the nodes that have that fault.
func (s Survey) With(fault Fault) (names []string) {
	for _, node := range s {
		if node.Fault == fault {
			names = append(names, node.Name)
		}
	}
	return names
}

// MaxNames is how many things one line names.
const MaxNames = 4

// List joins names, and counts those beyond the first few.
func List(names []string) string {
	if len(names) > MaxNames {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:MaxNames], ", "), len(names)-MaxNames)
	}
	return strings.Join(names, ", ")
}
