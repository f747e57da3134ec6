package record

import (
	"os"
	"reflect"
	"testing"

	"xbatch/internal/dev/mutate"
)

// The first release's lines must stay readable, and so must those of a later one.
func TestFormat1Opens(t *testing.T) {
	data, err := os.ReadFile("testdata/format-1.jsonl")
	events := Parse(data)
	if err != nil || len(events) != 4 {
		t.Fatalf("got %+v, %v", events, err)
	}
	if events[0].Advice != "--mem=200M" || events[1].Cause != Memory || events[2].Time.Year() != 2026 {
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
		"first attempt": {
			[]Event{e(1, Finished, Preemption)}, 0,
			Past{Attempt: 1},
		},
		"no record": {
			nil, 3,
			Past{Attempt: 4, LastCause: Unknown, Requeues: 3, Failures: 3},
		},
		"ours": {
			[]Event{e(1, Requeued, Timeout), e(1, Stopped, Requeue)}, 1,
			Past{Attempt: 2, LastCause: Timeout, Requeues: 1},
		},
		"not ours": {
			[]Event{e(1, Stopped, Requeue), e(2, Requeued, Memory)}, 2,
			Past{Attempt: 3, LastCause: Memory, Requeues: 1},
		},
		"a stall": {
			[]Event{e(1, Requeued, Stall), e(2, Requeued, Health)}, 2,
			Past{Attempt: 3, LastCause: Health, Requeues: 2, Failures: 1, Unhealthy: 1},
		},
		"grace ran out": {
			[]Event{e(1, Stopped, Preemption)}, 1,
			Past{Attempt: 2, LastCause: Preemption, StillPreempted: true},
		},
		"the preemption still shows": {
			[]Event{e(1, Stopped, Preemption), e(2, Requeued, Timeout)}, 2,
			Past{Attempt: 3, LastCause: Timeout, Requeues: 1, StillPreempted: true},
		},
		"left early": {
			[]Event{e(1, Preempted, Preemption), e(1, Yielded, Preemption)}, 1,
			Past{Attempt: 2, LastCause: Preemption},
		},
		"finished": {
			[]Event{{Attempt: 1, Kind: Finished, Cause: Preemption, Status: 3}}, 1,
			Past{Attempt: 2, LastCause: Preemption, Finished: true, Status: 3},
		},
		"refused a change": {
			[]Event{e(1, Requeued, Memory), {Attempt: 1, Kind: Finished, Status: 137}}, 1,
			Past{Attempt: 2, LastCause: Memory, Requeues: 1, Finished: true, Status: 137},
		},
		"killed in its grace": {
			[]Event{e(1, Preempted, Preemption)}, 1,
			Past{Attempt: 2, LastCause: Preemption, Requeues: 1, Failures: 1, StillPreempted: true},
		},
		"an older job's": {
			[]Event{e(1, Finished, Preemption), e(2, Started, Preemption)}, 1,
			Past{Attempt: 2, LastCause: Unknown, Requeues: 1, Failures: 1},
		},
		"requeued by hand": {
			[]Event{e(1, Finished, Preemption), e(2, Started, Preemption)}, 2,
			Past{Attempt: 3, LastCause: Unknown, Requeues: 1, Failures: 1},
		},
		"two restarts in place, and then a requeue": {
			[]Event{e(1, Restarted, Failure), e(2, Restarted, Stall), e(3, Requeued, Timeout)}, 1,
			Past{Attempt: 4, LastCause: Timeout, InPlace: 2, Requeues: 1, Failures: 2},
		},
		"progress forgives failures and suspects": {
			[]Event{
				{Attempt: 1, Kind: Blamed, Suspects: []string{"n2"}}, e(1, Restarted, Failure),
				{Attempt: 2, Kind: Blamed, Suspects: []string{"n3"}},
				{Attempt: 2, Kind: Requeued, Cause: Failure, Course: Course{Progressed: true, FailedFirst: "n3"}},
			}, 1,
			Past{
				Attempt: 3, LastCause: Failure, InPlace: 1, Requeues: 1,
				Suspected: []string{"n3"}, FailedFirst: "n3", HasProgressed: true,
			},
		},
		"the line of a restart is lost": {
			[]Event{{Attempt: 2, Kind: Requeued, Cause: Timeout, Submission: "s"}}, 1,
			Past{Attempt: 3, LastCause: Timeout, InPlace: 1, Requeues: 1, Failures: 1},
		},
		"a refused requeue, and then another": {
			[]Event{e(1, Requeued, Health), e(1, Requeued, Requested)}, 1,
			Past{Attempt: 2, LastCause: Requested, Requeues: 1},
		},
	} {
		got := Recall(c.events, c.restarts)
		if !reflect.DeepEqual(got, c.want) {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}

func FuzzParse(f *testing.F) {
	const lines = `{"v":1,"attempt":2,"kind":"stop"}
{"v":1,"attempt":1,"kind":"requeue"}
{"v"`
	for _, seed := range mutate.Seeds(lines) {
		f.Add([]byte(seed), uint8(2))
	}
	f.Fuzz(func(t *testing.T, data []byte, restarts uint8) {
		past := Recall(Parse(data), int(restarts))
		if past.Requeues < 0 || past.Requeues > int(restarts) {
			t.Fatalf("%d requeues in %d restarts", past.Requeues, restarts)
		}
	})
}
