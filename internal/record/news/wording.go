//revive:disable:exported Each Event is the method of News.

package news

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"xbatch/internal/job"
	"xbatch/internal/record"
	"xbatch/internal/settings"
	"xbatch/internal/shell"
	"xbatch/internal/survey"
	"xbatch/internal/usage"
)

func line(kind record.Kind, cause record.Cause, text string) record.Event {
	return record.Event{Kind: kind, Cause: cause, Text: text}
}

func note(text string) record.Event { return line(record.Noted, "", text) }

func on(node string) string {
	if node == "" {
		return ""
	}
	return " on " + node
}

func (n Relayed) Event() record.Event { return record.Event(n) }

var sequels = map[Sequel]string{
	JobStops:             "the job stops here",
	AttemptStops:         "this attempt stops here",
	StepStops:            "the step stops on every node",
	ShellStops:           "that shell stops",
	ShellStopsLater:      "its shell stops once it has waited for its background commands",
	JobWasEnding:         "the job was ending anyway",
	StepWasEnding:        "the step was ending anyway",
	GoesOn:               "the job goes on",
	GoesOnForNow:         "the job goes on for now",
	LeftToSupervisor:     "the job goes on",
	LeftToTest:           "the script tests its status, and goes on",
	LeftToCopy:           "the script goes on, since it copies files out of scratch",
	WouldStop:            "with guard=on the job would stop here",
	WouldStopIfUnhandled: "with guard=on the job would stop here, unless the script or a program takes charge of that",
}

// follow ends the line about a fault, for which the attempt has that cause if it is stopped.
func (s Sequel) follow(e record.Event, cause record.Cause) record.Event {
	e.Text += "; " + sequels[s]
	switch s {
	case JobStops, AttemptStops:
		e.Cause = cause
	case WouldStop, WouldStopIfUnhandled:
		e.Would = cause
	default:
	}
	return e
}

// The start and end of an attempt.

func (n Restarted) Event() record.Event {
	how := "ended because " + n.Past.LastCause.Phrase()
	if n.Past.Finished {
		how = fmt.Sprintf("had ended for good with status %d, so the script is not run again", n.Past.Status)
	}
	return line(record.Started, n.Past.LastCause, fmt.Sprintf("attempt %d: the last one %s", n.Past.Attempt, how))
}

func (n Noticed) Event() record.Event {
	return n.Sequel.follow(line(record.Kind(n.Cause), n.Cause, n.Cause.Phrase()), n.Cause)
}

func (n Ending) Event() record.Event {
	e := line(record.Stopped, n.Cause, "the job is ending because "+n.Cause.Phrase())
	if n.Cause == record.Timeout && n.Silence >= 20*time.Second {
		e.Silence = int(n.Silence / time.Second)
		e.Text += "; its log has been silent for " + settings.FormatDuration(n.Silence.Truncate(time.Second))
	}
	return e
}

func (TermPassedOn) Event() record.Event {
	return note("TERM passed on to the script; with guard=on its programs would be told too if the job is ending")
}

func (n Stragglers) Event() record.Event {
	return note("still running" + on(n.Node) + ", and left to Slurm's KILL: " + survey.List(n.Names))
}

func (n KilledLate) Event() record.Event {
	return note("killed what was left" + on(n.Node) + " at stop-timeout: " + survey.List(n.Names))
}

func (n Survivors) Event() record.Event {
	who := survey.List(n.Names) + on(n.Node)
	return note("even KILL has not ended " + who + ", which may hang in a file system or driver")
}

func (n Ended) Event() record.Event {
	e := record.Event{Kind: record.Ended, Cause: n.Cause, Status: n.Status.Number(), Usage: n.Usage}
	e.Deadline, e.Allocation = n.Deadline.UTC(), &n.Allocation
	if n.Usage == nil {
		return e
	}
	e.Text = "the job has used " + n.Usage.String()
	if n.IsFirst && n.Cause == "" && n.Status.OK() {
		e.Text += "; next time ask for " + n.Usage.Request()
	}
	return e
}

func (n Unfinished) Event() record.Event {
	e := record.Event{Kind: record.Unfinished, Cause: n.Cause, CommandLine: n.CommandLine, Allocation: &n.Allocation}
	e.Status, e.Signal = n.Status.Number(), int(n.Status.Signal)
	e.Usage = &usage.Usage{
		LimitMB: int(n.Memory.Limit), Option: n.Memory.Option, RequestMB: int(n.Memory.Request),
		Seconds: int(n.Lasted / time.Second),
	}
	e.Logs = record.Words(n.Logs)
	return e
}

func (n Halted) Event() record.Event {
	how := n.Row.Phrase() + " have failed in a row"
	if len(n.Row) == 1 {
		how = n.Row.Phrase() + " has failed"
	}
	e := line(record.Halted, "", how+", so the rest of the array is held: "+n.Held.Phrase())
	e.Details = []string{
		"to see why: xctl why " + n.Array,
		"once you have fixed that: xctl rerun " + n.Array,
		"to let the rest run as it is: scontrol release " + shell.Quote(n.Held.ShortAddress(n.Array)),
	}
	return e
}

func (n LeftRunning) Event() record.Event {
	e := line(record.LeftRunning, "", "the script has ended before "+survey.List(n.Names)+", which the job's end kills")
	e.Advice = "if that was to finish, end the script with wait"
	e.Text += "; " + e.Advice
	return e
}

var doubts = map[Doubt]string{
	HeldBefore:   "it said so before the script had started",
	CommandsLeft: "the script may have had commands left",
	StillOpen:    "a file that it looks for was still being written",
}

func (n FoundDone) Event() record.Event {
	const says = "done-command says that the work is finished, "
	if n.Doubt == NoDoubt {
		return line(record.FoundDone, "", says+"so the job ends with status 0")
	}
	e := line(record.FoundDone, "", says+"but "+doubts[n.Doubt])
	e.Advice = "check its results, since " + doubts[n.Doubt] + "; if they are whole, it need not run again"
	return e
}

func (n Peak) Event() record.Event {
	return record.Event{Kind: record.Peak, Usage: &usage.Usage{PeakMB: n.MB}}
}

// Faults.

func (n OutOfMemory) Event() record.Event {
	limit := ""
	if n.Memory.Limit != 0 && n.Victim != InSomeStep { // a step's limit is in its own line
		limit = " (limit " + n.Memory.Limit.String() + ")"
	}
	e := line(record.OutOfMemory, "", "out of memory"+limit+": "+n.victim()+on(n.Node))
	e = n.Sequel.follow(e, record.Memory)
	e.Advice = n.advice()
	if n.IsCause {
		e.Cause = record.Memory
	}
	if n.Sequel == LeftToSupervisor {
		e.Text += ", since " + n.Supervisor + " looks after its own processes"
	}
	if n.Sequel != AttemptStops { // otherwise the next line says what is requested
		e.Text += "; ask for more, as with " + e.Advice
	}
	if n.IsLast {
		e.Text += "; further kills are not logged"
	}
	return e
}

func (n OutOfMemory) victim() string {
	switch n.Victim {
	case InSomeStep:
		return "a process of a step was killed"
	case InThisStep:
		return "a process of this step was killed"
	case ManyInARow:
		return fmt.Sprintf("%d or more processes were killed in a row, and nothing was seen to finish", n.Row)
	case AwaitedInVain:
		return "a process was killed, and what is left has long done nothing"
	default:
		return n.Place.victim()
	}
}

func (p Place) victim() string {
	line := fmt.Sprintf("line %d (%s)", p.Line, p.Text)
	if p.File != "" {
		line = fmt.Sprintf("line %d of %s (%s)", p.Line, p.File, p.Text)
	}
	switch {
	case p.Killed && p.Line > 0:
		return line + " was killed"
	case p.Killed:
		return "(" + p.Text + ") was killed"
	case p.Line > 0:
		return "a process was killed by the end of " + line
	}
	return "a process was killed"
}

func (n OutOfMemory) advice() string {
	advice := "--mem"
	if n.Memory.Request != 0 {
		advice = usage.MoreMemory(n.Memory.Option, n.Memory.Request)
	}
	if n.OfStep || n.Victim == InSomeStep {
		advice += ", unless that srun has its own"
	}
	return advice
}

func (n TaskFailed) Event() record.Event {
	how := " has ended with " + n.Status.String() + on(n.Node)
	e := line(record.TaskFailed, "", "the task"+how)
	e.Status, e.Signal = n.Status.Number(), int(n.Status.Signal)
	if n.IsCause {
		e.Cause = record.Failure
	}
	if n.Sequel == Untold {
		return e
	}
	e.Text = fmt.Sprint("rank ", n.Rank, how)
	return n.Sequel.follow(e, record.Failure)
}

// Sentence is the text of an event with the task that it is of, for one who reads those of a whole job.
func Sentence(e record.Event) string {
	if e.Task == nil {
		return e.Text
	}
	if strings.HasPrefix(e.Text, "rank ") { // as in the log's line of a TaskFailed
		return fmt.Sprintf("step %s: %s", e.Task.Step, e.Text)
	}
	return fmt.Sprintf("step %s, rank %d: %s", e.Task.Step, e.Task.Rank, e.Text)
}

func (n StoppedForTask) Event() record.Event {
	e := line(record.Failed, "", "a task has failed, and could not record how")
	e.Status, e.Signal = n.Status.Number(), int(n.Status.Signal)
	switch {
	case n.Task != nil:
		failure := TaskFailed{Status: n.Status, Node: n.Task.Node}.Event()
		failure.Task = n.Task
		e.Text = Sentence(failure)
	case n.Launcher != "":
		e.Text, e.Command = n.Launcher+" has ended with "+n.Status.String(), n.Launcher
	}
	return n.Sequel.follow(e, record.Failure)
}

func (n moreFailures) Event() record.Event {
	text := fmt.Sprintf("more tasks have failed, and only the first %d are recorded", maxFailures)
	return line(record.MoreFailed, n.cause, text)
}

func (n ScriptFailed) Event() record.Event {
	e := line(record.Failed, record.Failure, "the script has ended with "+n.Status.String()+on(n.Node))
	e.Status, e.Signal = n.Status.Number(), int(n.Status.Signal)
	return e
}

func (n Unhealthy) Event() record.Event {
	e := record.Event{Kind: record.Unhealthy}
	for i, node := range n.Nodes {
		e.Suspects = append(e.Suspects, node.Name)
		if i < survey.MaxNames {
			e.Details = append(e.Details, ailment(node))
		}
	}
	e.Text = "health-command has failed on " + survey.List(e.Suspects)
	if n.IsObserved {
		e.Would = record.Health
		e.Text += "; with guard=on the job would be requeued"
	}
	return e
}

func ailment(node survey.Node) string {
	if len(node.Outputs) == 0 {
		return node.Name + " " + node.Fault.Phrase()
	}
	out := node.Outputs[0]
	text := "on " + node.Name + " it " + out.Failure
	if len(out.Lines) > 0 {
		text += ": " + out.Lines[len(out.Lines)-1]
	}
	return text
}

func (n NoVerdict) Event() record.Event {
	nodes := survey.List(n.Nodes)
	return note("health-command has not run on " + nodes + ", where it would not see all of the job's GPUs")
}

func (n NotDone) Event() record.Event {
	return note("done-command " + n.Err.Error() + ", so the work is unfinished")
}

func (n DaemonEnded) Event() record.Event {
	return note("the daemon " + n.Name + on(n.Node) + " ended with " + n.Status.String())
}

func (n DaemonNotReady) Event() record.Event {
	why := "nothing is left running"
	switch {
	case n.Err != nil:
		why = n.Err.Error()
	case n.Name != "":
		why = n.Name + " ended with " + n.Status.String()
	}
	return note("the daemon" + on(n.Node) + " did not become ready: " + why)
}

// Checkpoints.

func (n Preempted) Event() record.Event {
	text := "preempted"
	if n.Left != nil {
		text += ", with " + timeLeft(*n.Left) + " of grace time"
	}
	if n.Node != "" {
		return line(record.Preempted, "", text+"; the step runs on through it"+on(n.Node))
	}
	return line(record.Preempted, record.Preemption, text)
}

func timeLeft(left time.Duration) string {
	return settings.FormatDuration(max(left, 0).Round(time.Second))
}

func (CutByGrace) Event() record.Event {
	return note("a step has ended after the TERM that starts a grace time, so its work counts as unfinished")
}

func (n LimitNear) Event() record.Event {
	return line(record.Warned, record.Timeout, "the time limit is "+timeLeft(n.Left)+" away")
}

func (LimitExtended) Event() record.Event {
	return note("the time limit was extended, so the job goes on")
}

func (n Ordered) Event() record.Event {
	return note(n.Cause.Phrase() + ", once its programs have saved")
}

func (r Refusal) String() string {
	switch r {
	case OnlyObserves:
		return "its guard only observes: submit such jobs with --x-guard=on"
	case NotStarted:
		return "its script has not started yet, since its prelude or health-command is still running"
	default:
		return "it is already ending"
	}
}

func (n CommandRuns) Event() record.Event {
	return line(record.Checkpointed, n.Cause, "running checkpoint-command: "+n.Command)
}

func (n CommandFailed) Event() record.Event {
	return note("checkpoint-command failed: it " + n.Err.Error())
}

var traps = map[Trap]string{ScriptsTrap: "the script's trap", TasksTrap: "the task's trap"}

func (n Asked) Event() record.Event {
	requests := n.Requests
	if n.Trap != NoTrap {
		requests = slices.Concat([]Request{{Name: traps[n.Trap], Signal: n.Signal}}, requests)
	}
	var names, parts []string
	byVerb := map[string][]string{}
	for _, r := range requests {
		names = append(names, r.Name)
		byVerb[r.verb()] = append(byVerb[r.verb()], r.Name)
	}
	for _, verb := range slices.Sorted(maps.Keys(byVerb)) {
		parts = append(parts, verb+" "+survey.List(byVerb[verb]))
	}
	e := line(record.Checkpointed, n.Cause, strings.Join(parts, ", and ")+on(n.Node))
	e.Asked = names[:min(len(names), survey.MaxNames)]
	if len(byVerb) == 1 {
		e.Signal = int(requests[0].Signal)
	}
	return e
}

// verb is followed by the name of the process.
func (r Request) verb() string {
	switch {
	case r.Signal == 0:
		return "made the stop file of " + r.Recipe.Name + " for"
	case r.Recipe != nil && r.Recipe.Periodic:
		return "since " + r.Recipe.Name + " saves by itself, sent TERM to"
	}
	return "sent " + settings.SignalName(r.Signal) + " to"
}

func (n NoResume) Event() record.Event {
	e := line(record.NoResume, "", n.Recipe.Warning())
	e.Command, e.Advice = n.Command, n.Recipe.Advice
	return e
}

func (n StopFileMade) Event() record.Event {
	e := line(record.MadeFile, "", "made "+filepath.Join(n.File.Dir, n.File.Name))
	e.File = &n.File
	return e
}

func (n StopFileFailed) Event() record.Event {
	return note("cannot make the stop file of " + n.Recipe + ": " + n.Err.Error())
}

func (n NobodyAsked) Event() record.Event {
	why := "no program catches " + settings.SignalName(n.Signal) + ", so none was asked to save"
	switch {
	case n.WasTried:
		why = "nobody could be asked to save"
	case n.ByName:
		why = "no program matches checkpoint-process, so none was asked to save"
	}
	next := map[record.Cause]string{
		record.Timeout:    "the job runs on to its limit",
		record.Preemption: "the preemption goes Slurm's way",
	}
	if n.ComesBack {
		next[record.Timeout] = "the job is requeued just before its limit, " +
			"and then repeats what its script does not skip"
	}
	e := line(record.Unsaved, n.Cause, why+"; "+cmp.Or(next[n.Cause], sequels[GoesOn]))
	if !n.WasTried && !n.ByName {
		e.Details = []string{"if a program saves on another signal, such as TERM, set checkpoint-signal to that"}
	}
	return e
}

func (n AskedLate) Event() record.Event {
	text := "word has come late that a program of a step does catch " + settings.SignalName(n.Signal)
	return line(record.Checkpointed, n.Cause, text)
}

func (n ReportLost) Event() record.Event {
	return note("scancel fails on " + n.Node + ", so the step waits there until it can report its checkpoint")
}

var afterwards = map[Afterwards]struct {
	kind record.Kind
	text string
}{
	EndsUnfinished: {record.Checkpointed, "the job ends with status 85, so submit it again to resume"},
	Resumes:        {record.Checkpointed, "the next attempt resumes from what there is"},
	SlurmRequeues:  {record.Yielded, "the nodes go back early, and Slurm requeues the job"},
	SlurmCancels: {
		record.Yielded,
		"the nodes go back early, and this preemption does not requeue the job, so submit it again to resume",
	},
}

func (n SaveEnded) Event() record.Event {
	e := line(afterwards[n.Afterwards].kind, n.Cause, "")
	switch n.Evidence {
	case ScriptSaysUnfinished:
		e.Text = "the script says that its work is unfinished"
	case CutByTerm:
		e.Text, e.Status = "the work is unfinished", n.Worst.Number()
	case SaverFailed:
		e.Text = "a program that was asked to save has ended with " + n.Worst.String() + ", so the save may have failed"
		e.Status = n.Worst.Number()
	case SaversEnded:
		e.Text = "the programs that were asked to save have ended"
	}
	e.Text += "; " + afterwards[n.Afterwards].text
	return e
}

// What follows an attempt.

func (t Tally) words() string {
	if t.Number == 0 {
		return "(which does not count against max-restarts)"
	}
	return fmt.Sprintf("(requeue %d of at most %d)", t.Number, t.Most)
}

func (n Requeuing) Event() record.Event {
	e := line(record.Requeued, n.Cause, "requeuing the job because "+n.Cause.Phrase()+" "+n.Tally.words())
	for _, update := range n.Updates {
		e.Text += ", with " + update.Option
	}
	e.Work, e.Course = n.Work, n.Course
	return e
}

func (n RequeuedItself) Event() record.Event {
	text := "the job has been requeued after it was asked to save " + n.Tally.words()
	e := line(record.Requeued, record.Timeout, text)
	e.Course = n.Course
	return e
}

func (n NotExcluded) Event() record.Event {
	return note("the next attempt may get " + survey.List(n.Obstacle.Nodes) + " again, since " + n.Obstacle.Reason)
}

func (n ExclusionRefused) Event() record.Event {
	return note("Slurm refuses to exclude a node, so the next attempt may get it again: " + n.Err.Error())
}

func (n UpdateRefused) Event() record.Event {
	return line(record.GaveUp, n.Cause, "Slurm has requeued the job, but refuses to change it: "+n.Err.Error())
}

const notRequeued = "the job is not requeued: "

func (n GaveUp) Event() record.Event {
	e := line(record.GaveUp, n.Cause, notRequeued+n.Obstacle.words())
	if n.InPlace {
		e.Text = "the job is not restarted: " + n.Obstacle.words()
	}
	switch o := n.Obstacle.(type) {
	case Reached:
		e.Bound = o.Bound
	case NoMoreMemory:
		e.Bound = o.Bound
	case NoMoreTime:
		e.Bound = o.Bound
	case NoProgress:
		e.Bound, e.Advice = record.NoProgress, o.advice()
	}
	return e
}

func (n Stays) Event() record.Event {
	why := n.Obstacle.words()
	switch o := n.Obstacle.(type) {
	case Unanswered:
		why = "it cannot be found out whether the job would come back (" + o.Err.Error() + ")"
	case Refused:
		why = "our requeue has failed (" + o.Err.Error() + ")"
	case Reached:
		why = string(o.Bound) + " allows no requeue of ours"
	}
	return note(why + ", so the job waits for Slurm to end its grace time")
}

func (n RunsAnyway) Event() record.Event {
	why := notRequeued + n.Obstacle.words()
	switch n.Obstacle.(type) {
	case NodesNeeded, CheckFailed, CheckMissing:
		why = n.Obstacle.words()
	}
	return note(why + "; the script runs all the same")
}

func (n Finished) Event() record.Event {
	e := record.Event{Kind: record.Finished, Cause: n.Cause, Status: n.Status.Number()}
	switch n.Finality {
	case EndedInGrace:
		e.Text = fmt.Sprintf("the script has ended with status %d; ", e.Status) +
			"Slurm will requeue the job for having been preempted, but it will not run again"
	case PreemptedEarlier:
		e.Text = "if Slurm requeues the job for its earlier preemption, it will not run again"
	case CannotBeChanged:
		e.Text = "the script will not run again"
	case WasToStop:
		e.Text = "the job has been requeued after xctl checkpoint asked it to stop, so it is cancelled"
	}
	return e
}

func (NoRequeue) words() string    { return "it was submitted with --no-requeue" }
func (Interrupted) words() string  { return "a signal has interrupted it" }
func (o Reached) words() string    { return fmt.Sprintf("it has reached %s (%d)", o.Bound, o.Count) }
func (o Unanswered) words() string { return o.Err.Error() }
func (o Refused) words() string    { return o.Err.Error() }
func (CheckMissing) words() string { return "no node can run health-command, so no node is blamed" }

func (o CheckFailed) words() string { return "health-command could not be run: " + o.Err.Error() }

func (o OftenBrief) words() string {
	return fmt.Sprintf("%d attempts in a row have each ended within a minute", o.Count)
}

func (o OftenUnhealthy) words() string {
	return fmt.Sprintf("health-command has already had it requeued %d times", o.Count)
}

func (o NoProgress) words() string {
	const since = "two attempts have made no progress, since "
	switch {
	case o.Files:
		return since + "neither has changed progress-files"
	case o.NoResume != nil:
		return since + o.NoResume.Text
	case o.EndedAlike:
		return since + "both have ended early and alike, with the work not done"
	}
	return since + "both have printed the same"
}

func (o NoProgress) advice() string {
	switch {
	case o.Files:
		return "check that progress-files names what the program saves"
	case o.NoResume != nil:
		return o.NoResume.Advice
	case o.EndedAlike:
		return "fix what keeps the work from being done; if it does get further, name what it writes in progress-files"
	}
	return "have the program read what it has saved; if it does, name that in progress-files"
}

func (o NoMoreMemory) words() string { return noMore(o.Has.String(), o.Bound, o.Limiter) }

func (o NoMoreTime) words() string { return noMore(settings.FormatDuration(o.Has), o.Bound, o.Limiter) }

func noMore(has string, bound record.Bound, limiter job.Limiter) string {
	allows := map[job.Limiter]string{
		job.ByTrial:     "Slurm allows",
		job.ByNodes:     "its nodes and partition allow",
		job.ByPartition: "its partition allows",
		job.ByQOS:       "its QOS and account allow",
		job.ByDeadline:  "its deadline allows",
	}[limiter]
	if bound != "" {
		allows = string(bound) + " allows"
	}
	return "it has " + has + ", and " + allows + " no more"
}

func (o NodesNeeded) words() string {
	return "the job cannot do without " + survey.List(o.Nodes) + ", since " + o.Reason
}

// The guard's own affairs, and the job's files.

var chores = map[Chore]string{
	SignalSteps:   "signal the job's steps",
	ReachSteps:    "reach the job's steps",
	KeepListener:  "keep a step that listens for preemption, so only the job's own steps hear it",
	KeepPulse:     "keep the step that watches the job's nodes, so nobody would requeue the job if this one died",
	CheckNodes:    "check that the last attempt has left nothing on the job's nodes",
	RestoreLimit:  "undo what --time-min has taken from the time limit, so later attempts keep the shorter one",
	ForbidRequeue: "forbid another run",
	CancelRequeue: "cancel the job",
	SetComment:    "set the job's Comment",
	EmptyLog:      "empty the log",
	HoldArray:     "hold the rest of the array",
	RecordEnd:     "record that the job has not finished",
}

// Unrecorded starts the line by which a log shows that its job has not finished, where the record does not.
var Unrecorded = "cannot " + chores[RecordEnd]

func (n Cannot) Event() record.Event {
	return note("cannot " + chores[n.Chore] + ": " + strings.TrimSpace(n.Err.Error()))
}

func (n NotNotified) Event() record.Event { return note("notify-command " + n.Err.Error()) }

func (n GuardFailed) Event() record.Event {
	return line(record.GuardFailed, "", "the guard has failed, and the job goes on without it: "+n.Fault)
}

func (SwitchedOff) Event() record.Event {
	return line(record.SwitchedOff, "", "this attempt runs without the guard, since the site has switched xbatch off")
}

func (n PreludeFailed) Event() record.Event {
	how := "it " + n.Err.Error()
	if n.Code != 0 {
		how = fmt.Sprint("exit status ", n.Code)
	}
	return note("the prelude has failed (" + how + "), and the script runs all the same")
}

func (n LogKept) Event() record.Event {
	if n.Err != nil {
		return note(fmt.Sprintf("cannot keep the output of attempt %d: %v", n.Attempt, n.Err))
	}
	return note(fmt.Sprintf("the output of attempt %d is in %s", n.Attempt, n.Path))
}

func (n CutShort) Event() record.Event {
	var paths []string
	for _, file := range n.Files {
		paths = append(paths, file.Path)
	}
	return record.Event{Kind: record.CutShort, Cut: n.Files, Text: "cut short: " + listPaths(paths)}
}

func (n Doubtful) Event() record.Event {
	return line(record.Doubtful, "", "written by what was cut short, and may be unfinished: "+listPaths(n.Paths))
}

func (n MovedAside) Event() record.Event {
	var names []string
	for _, move := range n.Moves {
		name := move.From
		if move.To != move.From+n.Suffix {
			name += " (as " + filepath.Base(move.To) + ")"
		}
		names = append(names, name)
	}
	return note("moved aside, as NAME" + n.Suffix + ": " + listPaths(names))
}

func (n NotMoved) Event() record.Event {
	return line(record.Doubtful, "", "cannot move an unfinished file aside: "+n.Err.Error())
}

func (n Recalled) Event() record.Event {
	return note(fmt.Sprintf("attempt %d: %s", n.Earlier.Attempt, n.Earlier.Text))
}

func listPaths(paths []string) string {
	const most = 50
	if len(paths) > most {
		return strings.Join(paths[:most], ", ") + " and more"
	}
	return strings.Join(paths, ", ")
}

// Describe stands in for the text of an event, which a site is not sent.
func Describe(e record.Event) string {
	text := map[record.Kind]string{
		record.Started:      "started again",
		record.OutOfMemory:  "a process was killed for lack of memory",
		record.Warned:       "the time limit was near",
		record.Preempted:    "preempted",
		record.Checkpointed: "a checkpoint",
		record.Unsaved:      "no program could be asked to save",
		record.LaunchFailed: "a step could not be launched",
		record.Requeued:     "requeued because " + e.Cause.Phrase(),
		record.Restarted:    "restarted in place because " + e.Cause.Phrase(),
		record.StepRepeated: "a step was run again",
		record.Blamed:       "a node was suspect",
		record.Yielded:      "the nodes went back early",
		record.GaveUp:       strings.TrimSuffix("the job was not requeued: "+string(e.Bound), ": "),
		record.Stopped:      "ending because " + e.Cause.Phrase(),
		record.Stalled:      "no sign of life for " + settings.FormatDuration(time.Duration(e.Silence)*time.Second),
		record.TaskFailed:   "the task ended with " + e.Failure().String(),
		record.MoreFailed:   "more tasks failed",
		record.Failed:       "stopped for a failure",
		record.Unhealthy:    "health-command failed",
		record.NoResume:     "a program would start again from nothing",
		record.Halted:       "the rest of the array was held",
		record.LeftRunning:  "the script ended before programs that it had started",
		record.GuardFailed:  "the guard failed or could not start, and the job went on without it",
		record.FoundDone:    "done-command found the work finished",
	}[e.Kind]
	if text == "" && e.Kind == record.Kind(e.Cause) {
		text = e.Cause.Phrase()
	}
	if len(e.Suspects) > 0 {
		text += " (" + survey.List(e.Suspects) + ")"
	}
	if e.Would != "" {
		text += "; the guard only observed"
	}
	return text
}
