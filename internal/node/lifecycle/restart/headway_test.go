package restart

import (
	"bytes"
	"fmt"
	"slices"
	"testing"
	"time"

	"xbatch/internal/record"
)

// counting prints the steps from first to last, of which the late ones come in the second half.
func counting(before string, first, last, late int) (o Output) {
	o.Early = []byte(before)
	for step := first; step <= last; step++ {
		if line := fmt.Sprintf("step %d\n", step); step > last-late {
			o.Late = append(o.Late, line...)
		} else {
			o.Early = append(o.Early, line...)
		}
	}
	return o
}

func ending(o Output, line string) Output {
	o.Late = slices.Concat(o.Late, []byte(line+"\n"))
	return o
}

// timed prints 40 steps from began on, each with the time that lies shift away.
func timed(began time.Time, shift time.Duration, format func(time.Time) string) Output {
	o := Output{Began: began, Ended: began.Add(40 * time.Minute)}
	for step := range 40 {
		if step == 20 {
			o.Early, o.Late = o.Late, nil
		}
		now := began.Add(time.Duration(step)*time.Minute + shift)
		o.Late = fmt.Appendf(o.Late, "%s step %d\n", format(now), step)
	}
	return o
}

func TestTheClockIsNoProgressButASimulationsTimeIs(t *testing.T) {
	formats := []func(time.Time) string{func(t time.Time) string { return fmt.Sprint(t.Unix(), ".25") }}
	for _, layout := range []string{time.TimeOnly, "[2006-01-02 15:04:05,000]", time.RFC3339Nano, time.UnixDate} {
		formats = append(formats, func(t time.Time) string { return t.Format(layout) })
	}
	first := time.Date(2026, time.March, 31, 23, 30, 0, 0, time.UTC)
	second := first.Add(61*time.Minute + 123*time.Millisecond)
	for _, format := range formats {
		for shift, want := range map[time.Duration]bool{0: true, -9999*time.Hour - 7*time.Minute: false} {
			if timed(second, shift, format).Repeats(timed(first, shift, format), minLines) != want {
				t.Errorf("%s: a repeat is not %t", format(first.Add(shift)), want)
			}
		}
	}
}

func TestRepeats(t *testing.T) {
	usual, working := counting("", 1, 40, 20), bytes.Repeat([]byte("working\n"), 20)
	for name, c := range map[string]struct {
		last, now Output
		want      bool
	}{
		"the same":                 {usual, counting("xbatch: attempt 2\n", 1, 40, 20), true},
		"a little further":         {usual, counting("", 1, 42, 21), true},
		"on a slower node":         {usual, counting("", 1, 30, 15), true},
		"resumed":                  {usual, counting("", 41, 80, 20), false},
		"says once that it has":    {usual, counting("resuming at 40\n", 1, 40, 20), false},
		"prints what it skips":     {counting("", 1, 4000, 20), counting("", 1, 4040, 20), false},
		"only a banner":            {counting("", 1, 40, 0), counting("", 1, 40, 0), false},
		"too little to go by":      {counting("", 1, 9, 4), counting("", 1, 9, 4), false},
		"one line again and again": {Output{Early: working, Late: working}, Output{Early: working}, false},
		"a last line of its own":   {ending(usual, "chunk 1 of 4"), ending(usual, "chunk 2 of 4"), false},
	} {
		if got := c.now.Repeats(c.last, minLines); got != c.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

func TestHeadway(t *testing.T) {
	requeued := func(attempt int, files uint64) record.Event {
		return record.Event{Attempt: attempt, Kind: record.Requeued, Work: &record.Work{Files: files}}
	}
	noResume := func(attempt int, command string) record.Event {
		return record.Event{Attempt: attempt, Kind: record.NoResume, Command: command, Text: "no -cpi"}
	}
	for name, c := range map[string]struct {
		found, now uint64
		events     []record.Event
		stuck      bool
	}{
		"no file has changed":        {7, 7, []record.Event{requeued(2, 7)}, true},
		"it saves at the final TERM": {7, 7, []record.Event{requeued(2, 5)}, false},
		"one has changed":            {7, 9, []record.Event{requeued(2, 7)}, false},
		"the last one was preempted": {7, 7, []record.Event{requeued(1, 7)}, false},
		"twice without its argument": {0, 0, []record.Event{noResume(2, "a"), requeued(2, 0), noResume(3, "a")}, true},
		"the script has added it":    {0, 0, []record.Event{noResume(2, "a"), requeued(2, 0)}, false},
		"it is at its next part": {
			0, 0, []record.Event{noResume(2, "a"), requeued(2, 0), noResume(3, "b")}, false,
		},
	} {
		e := Evidence{Attempt: 3, Work: record.Work{Files: c.found}, Events: c.events}
		e.WatchesFiles, e.Files = c.found != 0, c.now
		e.Log = func(_, _ int64) []byte { return nil }
		if got := e.Headway(); (got.Stuck != nil) != c.stuck {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

func TestATruncatedLogProvesNothing(t *testing.T) {
	o := counting("", 1, 40, 20)
	log := slices.Concat(o.Early, o.Late, o.Early, o.Late)
	first := record.Work{Half: int64(len(o.Early)), To: int64(len(log) / 2)}
	second := record.Work{From: first.To, Half: first.To + first.Half, To: 2 * first.To}
	for work, want := range map[record.Work]bool{second: true, first: false} {
		e := Evidence{Attempt: 2, Work: work, Events: []record.Event{{Attempt: 1, Work: &first}}}
		e.Log = func(from, to int64) []byte { return log[from:to] }
		if got := e.Headway(); (got.Stuck != nil) != want {
			t.Errorf("%+v: got %+v", work, got)
		}
	}
}
