package why

import (
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"xbatch/internal/record"
	"xbatch/internal/record/news"
)

// stored reads a record in the form that release 96d213a wrote.
func stored(t *testing.T, name string) []record.Event {
	t.Helper()
	data, err := os.ReadFile("testdata/" + name + ".jsonl")
	if err != nil {
		t.Fatal(err)
	}
	return record.Parse(data)
}

// printedTimeline returns the lines of the events as they are printed, without their times.
func printedTimeline(events []record.Event) (lines []string) {
	for line := range strings.Lines(Text(Job{Reports: []Report{Explain("7", Facts{}, events)}})) {
		if entry, ok := strings.CutPrefix(line, "    "); ok {
			lines = append(lines, strings.TrimSpace(entry[len(time.DateTime):]))
		}
	}
	return lines
}

func TestStoredFailuresReadAsBefore(t *testing.T) {
	for name, want := range map[string][]string{
		"recorded": {
			"step 0, rank 3: the task has ended with status 5 on n2",
			"step 1, rank 0: the task has ended with signal 11 (segmentation fault) on n1",
		},
		"observed":   {"step 0: rank 3 has ended with status 5 on n2; with guard=on the job would stop here"},
		"step-alone": {"step 0: rank 3 has ended with status 5 on n2; the step stops on every node"},
		// In each attempt, the failure that the batch guard has quoted shows once.
		"quoted": {
			"step 0, rank 3: the task has ended with status 5 on n2",
			"step 1, rank 2: the task has ended with status 5 on n2",
			"step 1, rank 3: the task has ended with status 5 on n2; this attempt stops here",
			"step 0, rank 0: the task has ended with signal 11 (segmentation fault) on n1; the job stops here",
		},
	} {
		got := printedTimeline(stored(t, name))
		if !slices.Equal(got, want) {
			t.Errorf("%s: got\n%s", name, strings.Join(got, "\n"))
		}
	}
}

func TestASitesCopiesNameEveryRank(t *testing.T) {
	events := stored(t, "quoted")[1:4]
	for i, e := range events {
		events[i].Text = news.Describe(e)
	}
	want := []string{
		"step 1, rank 3: the task ended with status 5",
		"step 1, rank 2: the task ended with status 5",
		"stopped for a failure (n2)",
	}
	got := printedTimeline(events)
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

// Allocations stand for the work, since they do not depend on the machine's load.
func TestTheWorkOnATimelineIsLinear(t *testing.T) {
	work := func(count int) float64 {
		events := slices.Repeat(stored(t, "recorded")[:1], count)
		return testing.AllocsPerRun(1, func() { printedTimeline(events) })
	}
	few, many := work(400), work(4000)
	if many > 20*few {
		t.Errorf("400 events take %.0f allocations, and 4000 take %.0f", few, many)
	}
}
