package restart

import (
	"errors"
	"reflect"
	"testing"
	"time"

	"xbatch/internal/job"
	"xbatch/internal/node/lifecycle/action"
	"xbatch/internal/record"
	"xbatch/internal/record/news"
	"xbatch/internal/settings"
)

func settingsWith(t *testing.T, flags string) settings.Settings {
	set, err := settings.ParseOptions(flags, false)
	if err != nil {
		t.Fatal(err)
	}
	return settings.Choices{Settings: settings.Default()}.Apply(set...).Settings
}

func TestDecide(t *testing.T) {
	const requeue, retry = "--on-timeout=requeue --max-restarts=3", "--on-oom=retry --max-mem=300M"
	var (
		runs      = Answers{Runs: true}
		refusal   = news.Refused{Err: errors.New("disabled")}
		n2        = news.Blame{Nodes: []string{"n2"}, Ground: record.FailsCheck}
		needed    = news.NodesNeeded{Nodes: n2.Nodes, Reason: "why"}
		tooFew    = Answers{Runs: true, Exclusion: &job.Exclusion{Obstacle: "why"}}
		atCeiling = &job.Time{Limit: time.Hour, Ceiling: time.Hour}
		spent     = news.Reached{Bound: record.MaxRestarts, Count: 3}
	)
	on := func(release job.Release, requeues bool) Answers {
		return Answers{Runs: true, Preemption: &job.Preemption{Release: release, Requeues: requeues}}
	}
	has := func(size int) Answers {
		return Answers{Runs: true, Memory: &job.Memory{Field: "Mem", Size: size, Units: 1, Ceiling: 4000}}
	}
	for name, c := range map[string]struct {
		flags string
		facts Facts
		want  Decision
	}{
		"a healthy job costs no request": {"", Facts{Succeeded: true}, Leave{}},
		"nor does a stop":                {"", Facts{Cause: record.Memory}, Leave{}},
		"no requeue without a query":     {requeue, Facts{Cause: record.Timeout}, Query{}},
		"a requeue":                      {requeue, Facts{Cause: record.Timeout, Slurm: runs}, Requeue{}},
		"max-restarts": {
			requeue, Facts{Cause: record.Timeout, Past: record.Past{Requeues: 3}, Slurm: runs}, GiveUp{Obstacle: spent},
		},
		"which an order does not meet": {
			requeue, Facts{Cause: record.Manual, Past: record.Past{Requeues: 3}, Slurm: runs}, Requeue{},
		},
		"a signal from outside": {
			requeue, Facts{Cause: record.Requested, Interrupted: true, Slurm: runs},
			GiveUp{Obstacle: news.Interrupted{}},
		},
		"a retry must know the memory": {
			retry, Facts{Cause: record.Memory, Slurm: runs}, Inspect{About: action.AboutMemory},
		},
		"and gets what max-mem allows": {
			retry, Facts{Cause: record.Memory, MemoryOption: "--mem", Slurm: has(200)},
			Requeue{Updates: []job.Update{{Field: "Mem", Value: "300", Option: "--mem=300M"}}},
		},
		"if that is more": {
			retry, Facts{Cause: record.Memory, Slurm: has(300)},
			GiveUp{Obstacle: news.NoMoreMemory{Has: 300, Bound: record.MaxMem}},
		},
		"the partition allows no more time": {
			"--on-timeout=retry --max-time=9h",
			Facts{Cause: record.Timeout, Slurm: Answers{Runs: true, Time: atCeiling}},
			GiveUp{Obstacle: news.NoMoreTime{Has: time.Hour}},
		},
		"a failure may get its node again": {
			"--on-failure=requeue", Facts{Cause: record.Failure, Blame: n2, Slurm: tooFew}, Requeue{Kept: &needed},
		},
		"a check would only fail there again": {
			"", Facts{Cause: record.Health, Unstarted: true, Blame: n2, Slurm: tooFew}, RunAgain{needed},
		},
		"a refusal loses no script": {
			"", Facts{Cause: record.Health, Unstarted: true, Slurm: Answers{Failure: refusal}}, RunAgain{refusal},
		},
		"preempted on 22.05":     {"", Facts{Cause: record.Preemption, Slurm: on(2205, true)}, Requeue{}},
		"preempted on 24.11":     {"", Facts{Cause: record.Preemption, Slurm: on(2411, true)}, Leave{ToSlurmsRequeue}},
		"preempted under CANCEL": {"", Facts{Cause: record.Preemption, Slurm: on(2205, false)}, Leave{ToSlurmsCancel}},
		"preempted, and refused": {
			"", Facts{Cause: record.Preemption, Slurm: Answers{Failure: refusal}},
			GiveUp{Obstacle: refusal, Manner: AtGraceEnd},
		},
		"finished in the grace time": {
			"--on-preempt=continue", Facts{Succeeded: true, InGrace: true, Slurm: on(2411, true)}, Leave{ForGood},
		},
	} {
		c.facts.Plan.Settings = settingsWith(t, c.flags)
		if got := Decide(c.facts); !reflect.DeepEqual(got, c.want) {
			t.Errorf("%s: got %#v, want %#v", name, got, c.want)
		}
	}
}

func TestEachRuleNamesARealSetting(t *testing.T) {
	for _, rule := range Rules {
		if rule.Cause.Phrase() == record.Unknown.Phrase() {
			t.Errorf("%s has no row in package record", rule.Cause)
		}
		for _, value := range rule.Returns.Values {
			option := "--" + rule.Returns.Setting + "=" + string(value)
			if IsWanted(rule.Cause, settings.Default()) || !IsWanted(rule.Cause, settingsWith(t, option)) {
				t.Errorf("%s: %s does not bring a requeue", rule.Cause, option)
			}
		}
	}
}
