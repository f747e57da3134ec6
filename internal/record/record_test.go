package record

import (
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"xbatch/internal/mutate"
)

func TestManyWritersAndATornLine(t *testing.T) {
	f := For(t.TempDir(), "lab", "7_1")
	if err := f.Append(Event{Attempt: 1, Kind: Noted}); err != nil {
		t.Fatal(err)
	}
	whole, _ := os.ReadFile(string(f))
	if err := os.WriteFile(string(f), append(whole, whole[:20]...), 0o600); err != nil {
		t.Fatal(err)
	}
	var writers sync.WaitGroup
	for range 50 {
		writers.Go(func() {
			if err := f.Append(Event{Attempt: 1, Kind: Noted, Text: strings.Repeat("\n\xff", 5000)}); err != nil {
				t.Error(err)
			}
		})
	}
	writers.Wait()
	if got := len(f.Read()); got != 51 {
		t.Errorf("got %d events, want 51", got)
	}
}

func TestPruneAndFind(t *testing.T) {
	dir, now := t.TempDir(), time.Now()
	for job, age := range map[string]time.Duration{"7_1": maxAge + time.Hour, "7_2": maxAge - time.Hour, "70": 0} {
		f := For(dir, "lab", job)
		if err := f.Append(Event{Attempt: 1, Kind: Noted}); err != nil {
			t.Fatal(err)
		}
		if err := os.Chtimes(string(f), now, now.Add(-age)); err != nil {
			t.Fatal(err)
		}
	}
	For(dir, "lab", "70").Prune(now)
	if found := Find(dir, "7"); len(found) != 1 || found[0].Job() != "7_2" || found[0].Cluster() != "lab" {
		t.Errorf("got %v", found)
	}
}

// The first release's lines must stay readable, and so must those of a later one.
func TestFormat1Opens(t *testing.T) {
	events := File(filepath.Join("testdata", "format-1.jsonl")).Read()
	if len(events) != 4 || events[0].Advice != "--mem=200M" || events[1].Cause != Memory || events[2].Time.Year() != 2026 {
		t.Errorf("got %+v", events)
	}
}

func TestRecall(t *testing.T) {
	e := func(attempt int, kind Kind, cause Cause) Event {
		return Event{Attempt: attempt, Kind: kind, Cause: cause}
	}
	for name, c := range map[string]struct {
		events   []Event
		restarts int
		want     Past
	}{
		"first attempt":    {[]Event{e(1, Finished, Preemption)}, 0, Past{Attempt: 1}},
		"no record":        {nil, 3, Past{Attempt: 4, LastCause: Unknown, Requeues: 3}},
		"ours":             {[]Event{e(1, Requeued, Timeout), e(1, Stopped, Requeue)}, 1, Past{Attempt: 2, LastCause: Timeout, Requeues: 1}},
		"not ours":         {[]Event{e(1, Stopped, Requeue), e(2, Requeued, Memory)}, 2, Past{Attempt: 3, LastCause: Memory, Requeues: 1}},
		"grace ran out":    {[]Event{e(1, Stopped, Preemption)}, 1, Past{Attempt: 2, LastCause: Preemption, Marked: true}},
		"the mark stays":   {[]Event{e(1, Stopped, Preemption), e(2, Requeued, Timeout)}, 2, Past{Attempt: 3, LastCause: Timeout, Requeues: 1, Marked: true}},
		"left early":       {[]Event{e(1, Preempted, Preemption), e(1, Yielded, Preemption)}, 1, Past{Attempt: 2, LastCause: Preemption}},
		"finished":         {[]Event{{Attempt: 1, Kind: Finished, Cause: Preemption, Status: 3}}, 1, Past{Attempt: 2, LastCause: Preemption, Finished: true, Status: 3}},
		"an older job's":   {[]Event{e(1, Finished, Preemption), e(2, Started, Preemption)}, 1, Past{Attempt: 2, LastCause: Unknown, Requeues: 1}},
		"requeued by hand": {[]Event{e(1, Finished, Preemption), e(2, Started, Preemption)}, 2, Past{Attempt: 3, LastCause: Unknown, Requeues: 1}},
	} {
		if got := Recall(c.events, c.restarts); got != c.want {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range mutate.Seeds(`{"v":1,"attempt":2,"kind":"stop"}` + "\n" + `{"v":1,"attempt":1,"kind":"requeue"}` + "\n{\"v\"") {
		f.Add([]byte(seed), uint8(2))
	}
	f.Fuzz(func(t *testing.T, data []byte, restarts uint8) {
		if past := Recall(Parse(data), int(restarts)); past.Requeues < 0 || past.Requeues > int(restarts) {
			t.Fatalf("%d requeues in %d restarts", past.Requeues, restarts)
		}
	})
}
