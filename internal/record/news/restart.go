//revive:disable:exported Each Event is the method of News.

package news

import (
	"fmt"

	"xbatch/internal/record"
	"xbatch/internal/survey"
)

// Restarts in place, and the nodes that they do without.
type (
	// Blame names the suspects. The zero Blame has none.
	Blame struct {
		Nodes  []string
		Ground record.Ground
	}
	// Restarting is the end of an attempt that the next follows in the same allocation. Failures counts those
	// in a row without progress, of which Most may be followed by another.
	Restarting struct {
		Cause          record.Cause
		Course         record.Course
		Failures, Most int
		Swap           Swap
	}
	// Swap has spares take the place of some nodes.
	Swap struct{ Out, In []string }
	// FirstNodeDied is a watcher's requeue of a job whose first node has died.
	FirstNodeDied struct{}
	// NotInPlace explains a requeue where a restart was wanted.
	NotInPlace struct{ Hindrance Hindrance }
	// StepRepeats is an srun that is run again after that Try. Its counts are those of Restarting.
	StepRepeats struct {
		Try            string
		Failures, Most int
	}
	// StepNotRepeated is one that is not.
	StepNotRepeated struct{ Obstacle Obstacle }
	// CannotRewind is the Obstacle of a Stream, such as "output", that cannot be taken back.
	CannotRewind struct{ Stream string }
)

// Hindrance is what stands in the way of a restart in place.
type Hindrance uint8

// The hindrances.
const (
	NoSpare Hindrance = iota + 1
	FirstNodeIsSuspect
	NodesUnchecked
	StepsShareNodes
	OrderAstray
	InGrace
	LimitIsNear
)

var grounds = map[record.Ground]string{
	record.OnlyNode:         "the job has no other",
	record.FailedFirstTwice: "a task there was the first to fail, twice in a row",
	record.DiedOfSignal:     "a task there has died of a signal",
	record.StandsOut:        "what runs there stands out",
	record.Drained:          "Slurm is draining it",
	record.NoAnswer:         "it does not answer",
	record.Down:             "Slurm has set it down",
	record.FailsCheck:       "health-command fails there",
	record.HoldsLeftovers:   "even KILL has not ended what the last attempt left there",
}

func (n Blame) Event() record.Event {
	text := survey.List(n.Nodes) + " is suspect, since " + grounds[n.Ground]
	if len(n.Nodes) > 1 {
		text = "each of " + text
	}
	e := line(record.Blamed, "", text)
	e.Suspects, e.Ground = n.Nodes, n.Ground
	return e
}

func inARow(failures, most int) string {
	if failures == 0 {
		return "(after progress)"
	}
	return fmt.Sprintf("(%d of at most %d without progress)", failures, most)
}

func (n Restarting) Event() record.Event {
	text := "restarting the script because " + n.Cause.Phrase() + " " + inARow(n.Failures, n.Most)
	if len(n.Swap.In) > 0 {
		text += ", with " + n.Swap.words()
	}
	e := line(record.Restarted, n.Cause, text)
	e.Course, e.Spares = n.Course, n.Swap.In
	return e
}

func (n Swap) words() string { return survey.List(n.In) + " in place of " + survey.List(n.Out) }

func (n Swap) Event() record.Event { return note("the script gets " + n.words()) }

func (FirstNodeDied) Event() record.Event {
	return line(record.Requeued, record.DeadNode, "requeuing the job because the node that ran its script has died")
}

var hindrances = map[Hindrance]string{
	NoSpare:            "it has no spare node to take over",
	FirstNodeIsSuspect: "only the queue can replace the node that runs the script",
	NodesUnchecked:     "something of the last attempt may be left",
	StepsShareNodes:    "its steps take turns on its nodes, which Slurm keeps for the step of the dead node",
	OrderAstray:        "the controller may still deliver the signal that was to end this attempt",
	InGrace:            "it is being preempted",
	LimitIsNear:        "its time limit is near",
}

func (n NotInPlace) Event() record.Event {
	return note("the job cannot restart in place, since " + hindrances[n.Hindrance])
}

func (n StepRepeats) Event() record.Event {
	e := line(record.StepRepeated, "", "running the step again "+inARow(n.Failures, n.Most))
	e.Command = n.Try
	return e
}

func (n StepNotRepeated) Event() record.Event {
	return note("the step is not run again: " + n.Obstacle.words())
}

func (o CannotRewind) words() string {
	return "its " + o.Stream + " goes through a pipe or a shared file, and cannot be taken back"
}
