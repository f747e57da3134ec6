package record

import (
	"slices"
	"strings"
	"testing"

	"xbatch/internal/job"
)

func TestACommandLineKeepsEveryByte(t *testing.T) {
	args := []string{"", "a b", `"quoted"`, "two\nlines", "caf\xe9", `\x41`}
	got := UnpackCommandLine(CommandLine{Dir: "/d\xff", Args: Words(args)}.Pack())
	if got == nil || got.Dir != "/d\xff" || !slices.Equal(Strings(got.Args), args) {
		t.Errorf("got %q", got.Args)
	}
	long := UnpackCommandLine(CommandLine{Args: []Word{Word(strings.Repeat("x", maxCommandLine))}}.Pack())
	if !long.IsTooLong || long.Args != nil {
		t.Error("a line past the limit is kept")
	}
}

func TestFailedRow(t *testing.T) {
	failure := Event{Attempt: 1, Kind: Unfinished}
	records := map[rune][]Event{
		'f': {failure},
		't': {{Attempt: 1, Kind: Unfinished, Cause: Timeout}},
		'c': {{Attempt: 1, Kind: Unfinished, Cause: Cancel}},
		'r': {failure, {Attempt: 2, Kind: Started}},
		'h': {failure, {Attempt: 1, Kind: Halted}},
	}
	// The array has the even indices, and task 4 asks.
	for tasks, want := range map[string]string{
		"fffff": "0,2,4", ".tff.": "2,4,6", "f.f.f": "4", "fcfrf": "4", "fhff.": "4,6",
	} {
		eventsOf := func(task int) []Event { return records[rune(tasks[task/2])] }
		if got := FailedRow(job.Tasks{0, 2, 4, 6, 8}, 4, 3, eventsOf).String(); got != want {
			t.Errorf("%s: got %s, want %s", tasks, got, want)
		}
	}
}
