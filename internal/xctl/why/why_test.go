package why

import (
	"strings"
	"testing"
	"time"

	"xbatch/internal/record"
	"xbatch/internal/slurm"
)

// accounted reads rows that have the first of accountingFields.
func accounted(text string) []Facts {
	var rows []slurm.Fields
	for line := range strings.Lines(text) {
		row := slurm.Fields{}
		for i, value := range strings.Split(strings.TrimSpace(line), "|") {
			row[accountingFields[i]] = value
		}
		rows = append(rows, row)
	}
	return fromAccounting(rows)
}

func TestFromAccounting(t *testing.T) {
	var reports []Report
	for _, f := range accounted(`7_1|OUT_OF_MEMORY|0:125|100|200|4G|01:00:00|n1|me||||||a
7_2|CANCELLED by 1000|0:0|100|200|4G|01:00:00|n1|me||||||a
7_3|TIMEOUT|0:0|100|200|4G|01:00:00|n1|me||||||a
7_4|TIMEOUT|0:0|100|200|4G|01:00:00|n1|me||||||a
7_5|NODE_FAIL|1:0|100|200|4G|01:00:00|n1|me||||||a
7_[6-9]|PENDING|0:0|Unknown|Unknown|4G|01:00:00|None assigned|me||||||a
`) {
		reports = append(reports, Explain(f.Job, f, nil))
	}
	text := Text(Job{ID: "7", Reports: reports})
	for _, want := range []string{
		"task 1: it ran out of memory", "the 4G that it had in all",
		"task 2: it was cancelled",
		"tasks 3-4: it reached its time limit of 01:00:00",
		"task 5: one of its nodes failed",
		"tasks 6-9: it is waiting",
	} {
		if !strings.Contains(text, want) {
			t.Errorf("%q is not in:\n%s", want, text)
		}
	}
}

func TestAdviceNamesTheJobsOwnOption(t *testing.T) {
	for field, want := range map[string]string{"MinMemoryNode": "--mem=8G", "MinMemoryCPU": "--mem-per-cpu=8G"} {
		f := fromController(slurm.Fields{"JobId": "7", "JobState": "OUT_OF_MEMORY", field: "4G"})
		got := Explain("7", f, nil).Advice
		if !strings.HasSuffix(got, " "+want) {
			t.Errorf("%s: got %q", field, got)
		}
	}
}

func TestCause(t *testing.T) {
	now := time.Now()
	e := func(attempt int, kind record.Kind, cause record.Cause) record.Event {
		return record.Event{Attempt: attempt, Kind: kind, Cause: cause, Time: now}
	}
	oom := e(1, record.OutOfMemory, record.Memory)
	for name, c := range map[string]struct {
		facts  Facts
		events []record.Event
		want   string
	}{
		"a step's kill shows as FAILED": {
			Facts{State: "FAILED", Status: 137}, []record.Event{oom}, "oom",
		},
		"a kill that stopped nothing": {
			Facts{State: "FAILED", Status: 1}, []record.Event{e(1, record.OutOfMemory, "")}, "failed",
		},
		"a step died of the grace TERM": {
			Facts{State: "FAILED", Status: 143, Preempted: true}, nil, "preempt",
		},
		"an earlier attempt's kill": {
			Facts{State: "COMPLETED", Restarts: 1}, []record.Event{oom}, "completed",
		},
		"an older job with the same id": {
			Facts{State: "COMPLETED", Start: now.Add(time.Hour)}, []record.Event{oom}, "completed",
		},
		"the record alone, of a timeout": {
			Facts{}, []record.Event{e(1, record.Stopped, record.Timeout)}, "timeout",
		},
		"the record alone, of a restart": {
			Facts{}, []record.Event{oom, e(2, record.Started, record.Memory)}, "unknown",
		},
	} {
		got := Explain("7", c.facts, c.events)
		if got.Cause != c.want {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

func TestAdvice(t *testing.T) {
	for want, c := range map[string]struct {
		facts  Facts
		events []record.Event
	}{
		"a higher --x-max-time": {
			Facts{State: "TIMEOUT"},
			[]record.Event{{Kind: record.GaveUp, Bound: record.MaxTime}},
		},
		"--x-on-timeout=retry": {
			Facts{State: "TIMEOUT"},
			[]record.Event{{Kind: record.Unsaved}, {Kind: record.GaveUp, Bound: record.MaxRestarts}},
		},
		"--x-checkpoint-process": {
			Facts{State: "TIMEOUT"},
			[]record.Event{{Kind: record.Warned}, {Kind: record.Unsaved}},
		},
		"--x-warn-before": {
			Facts{State: "TIMEOUT"},
			[]record.Event{{Kind: record.Warned}},
		},
		"or raise --x-max-mem": {
			Facts{State: "OUT_OF_MEMORY"},
			[]record.Event{{Kind: record.GaveUp, Bound: record.MaxMem}},
		},
		"submit it again to resume": {
			Facts{State: "FAILED", Status: 85},
			[]record.Event{{Kind: record.Noted}},
		},
		"the guard only observed": {
			Facts{State: "COMPLETED"},
			[]record.Event{{Kind: record.TaskFailed, Would: record.Failure, Task: new(record.Task)}},
		},
		"the end of its log, and sub": {
			Facts{State: "PREEMPTED"},
			[]record.Event{{Kind: record.Yielded, Status: 1}},
		},
	} {
		got := attempt{c.facts, c.events}.verdict()
		if !strings.Contains(got.Advice, want) {
			t.Errorf("%q is not in %+v", want, got)
		}
	}
}

func TestUsageFromAccounting(t *testing.T) {
	const (
		job       = "7|COMPLETED|0:0|100|3700|8G|02:00:00|n[1-2]|me|1-00:00:00|48|2|||a\n"
		script    = "7.batch|COMPLETED|0:0|100|3700|||n1||00:01.500|24|1|1|10240K|batch\n"
		twoTasks  = "7.0|COMPLETED|0:0|100|3700|||n[1-2]||1-00:00:00|48|2|2|1G|a\n"
		manyTasks = "7.0|COMPLETED|0:0|100|3700|||n[1-2]||1-00:00:00|48|2|48|1G|a\n"
	)
	for step, want := range map[string]string{
		twoTasks:  "1034M of memory (limit 4G), 24.0 of 48 CPUs, 1h of time (limit 2h)",
		manyTasks: "24.0 of 48 CPUs, 1h of time (limit 2h)",
	} {
		got := Explain("7", accounted(job + script + step)[0], nil).Usage.String()
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
