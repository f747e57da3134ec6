// Package status says what a running job is doing on each of its nodes.
package status

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"text/tabwriter"
	"time"

	"xbatch/internal/job"
	"xbatch/internal/record"
	"xbatch/internal/settings"
	"xbatch/internal/survey"
	"xbatch/internal/ui"
	"xbatch/internal/xctl/running"
)

// Status is a running job. Its JSON form is stable.
type Status struct {
	Job     string    `json:"job"`
	Name    string    `json:"name"`
	Time    time.Time `json:"time"`
	Started time.Time `json:"started"`
	// Ends is zero without a time limit.
	Ends  time.Time     `json:"ends,omitzero"`
	CPUs  int           `json:"cpus"`
	Nodes survey.Survey `json:"nodes"`
	// Attempt is 0 in the first, and in a job without the guard.
	Attempt int       `json:"attempt,omitempty"`
	Earlier []Attempt `json:"earlier,omitempty"`
}

// Of visits a job, which has those events in its record.
func Of(j running.Job, events []record.Event) (Status, error) {
	nodes, err := j.Visit.Run(survey.Request{Purpose: survey.Status})
	if err != nil {
		return Status{}, fmt.Errorf("cannot start a step in job %s: %w", j.Address, err)
	}
	s := Status{
		Job:     j.Address,
		Name:    j.Fields["JobName"],
		Time:    time.Now().Truncate(time.Second),
		Started: j.Time("StartTime"),
		CPUs:    j.CPUs,
		Nodes:   nodes,
	}
	if j.Time("EndTime").Sub(s.Started) < job.NoLimit {
		s.Ends = j.Time("EndTime")
	}
	for _, node := range nodes {
		if node.Attempt > max(s.Attempt, 1) {
			s.Attempt = node.Attempt
		}
	}
	s.Earlier = attemptsBefore(s.Attempt, events)
	return s, nil
}

// Print writes the status for a person.
func (s Status) Print(out io.Writer) error {
	left := "no time limit"
	if !s.Ends.IsZero() {
		left = span(s.Time, s.Ends) + " left"
	}
	fmt.Fprintf(out, "Job %s (%s) has run for %s on %s, and has %s.\n",
		s.Job, ui.OneLine(s.Name), span(s.Started, s.Time), ui.Count(s.CPUs, "CPU"), left)
	s.printAttempts(out)
	if len(s.Nodes) > 0 && s.Nodes[0].Hides != "" {
		fmt.Fprintf(out, "spare-nodes keeps %s from the script.\n", s.Nodes[0].Hides)
	}
	for _, node := range s.Nodes {
		if node.Log != nil {
			fmt.Fprintln(out, describeLog(*node.Log, s.Time))
		}
	}
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "\nNODE\tCORES BUSY\tMEMORY\tPROGRAMS")
	for _, node := range s.Nodes {
		printNode(table, node)
	}
	fmt.Fprintln(table)
	s.printLife(table)
	start := "A checkpoint"
	if !slices.ContainsFunc(s.Nodes, func(n survey.Node) bool { return n.Guarded }) {
		start = "If it had been submitted with guard=on, a checkpoint"
	}
	savers := s.list(func(n survey.Node) []string { return n.Savers })
	fmt.Fprintf(table, "%s would ask %s to save.\n", start, cmp.Or(savers, "nobody"))
	return table.Flush()
}

// printLife says what keeps the job from being taken for stalled.
func (s Status) printLife(out io.Writer) {
	seconds := 0.0
	active := s.list(func(n survey.Node) []string {
		life := cmp.Or(n.Life, new(survey.Life))
		seconds = max(seconds, life.Seconds)
		return life.Active
	})
	fmt.Fprintf(out, "Within %gs, %s wrote or read on in a file.\n", seconds, cmp.Or(active, "no program"))
	monitors := s.list(func(n survey.Node) []string { return n.Monitors })
	if monitors != "" {
		fmt.Fprintf(out, "Monitors, which are no sign of life: %s.\n", monitors)
	}
	daemons := s.list(func(n survey.Node) []string { return n.Daemons })
	if daemons != "" {
		fmt.Fprintf(out, "Daemons, which are a sign of life only while they are busy: %s.\n", daemons)
	}
}

// list names some processes of each node.
func (s Status) list(of func(survey.Node) []string) string {
	var all []string
	for _, node := range s.Nodes {
		for _, name := range of(node) {
			all = append(all, name+" on "+node.Name)
		}
	}
	return ui.OneLine(survey.List(all))
}

func span(from, to time.Time) string { return settings.FormatDuration(max(to.Sub(from), 0)) }

func describeLog(log survey.Log, now time.Time) string {
	if log.Written.IsZero() {
		return "It has no output yet, in " + ui.OneLine(log.Path)
	}
	return fmt.Sprintf("Its last output was %s ago, in %s", span(log.Written, now), ui.OneLine(log.Path))
}

func printNode(table io.Writer, node survey.Node) {
	if node.Usage == nil {
		fmt.Fprintf(table, "%s\t\t\tthe node %s\n", node.Name, node.Fault.Phrase())
		return
	}
	var lines []string
	for _, g := range node.Groups {
		lines = append(lines, g.Size()+": "+g.Doing())
	}
	if lines == nil {
		lines = []string{"none"}
	}
	for _, gpu := range node.Usage.GPUs {
		lines = append(lines, describeGPU(gpu))
	}
	if node.HiddenGPUs > 0 {
		lines = append(lines, ui.Count(node.HiddenGPUs, "GPU")+" that Slurm does not show to this step")
	}
	usage := node.Usage
	start := fmt.Sprintf("%s\t%.1f\t%s\t", node.Name, usage.Cores, memory(usage.MemoryMB, usage.LimitMB))
	for _, line := range lines {
		fmt.Fprintln(table, start+ui.OneLine(line))
		start = "\t\t\t"
	}
}

func memory(used, limit int) string {
	if limit == 0 {
		return fmt.Sprintf("%dM", used)
	}
	return fmt.Sprintf("%dM of %s", used, job.Megabytes(limit))
}

func describeGPU(gpu survey.GPU) string {
	text := fmt.Sprintf("GPU %d: %s", gpu.Index, gpu.Name)
	if gpu.Percent != nil {
		text += fmt.Sprintf(", %d%% busy", *gpu.Percent)
	}
	if gpu.MemoryMB != nil && gpu.TotalMB != nil {
		text += ", " + memory(*gpu.MemoryMB, *gpu.TotalMB)
	}
	return text
}
