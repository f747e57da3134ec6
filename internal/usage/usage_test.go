package usage

import (
	"slices"
	"testing"
)

func TestUsage(t *testing.T) {
	small := Usage{
		PeakMB: 160, LimitMB: 3000, Option: "--mem", RequestMB: 3000,
		CPUSeconds: 90, CPUs: 4, Seconds: 60, LimitSeconds: 3600,
	}
	for name, c := range map[string]struct {
		usage         Usage
		text, request string
	}{
		"all is known": {
			small,
			"160M of memory (limit 3000M), 1.5 of 4 CPUs, 1m of time (limit 1h)", "--mem=210M --time=0:03:00",
		},
		"by the CPU": {
			Usage{PeakMB: 8000, LimitMB: 32768, Option: "--mem-per-cpu", RequestMB: 4096},
			"8000M of memory (limit 32G)", "--mem-per-cpu=1300M",
		},
		"only time": {Usage{Seconds: 7200, CPUs: 4}, "2h of time", "--time=3:01:00"},
	} {
		text, request := c.usage.String(), c.usage.Request()
		if text != c.text || request != c.request {
			t.Errorf("%s: got %q and %q", name, text, request)
		}
	}
}

func TestArray(t *testing.T) {
	usual := slices.Repeat([]Usage{{PeakMB: 30, Seconds: 60}}, 11)
	with := func(u Usage) []Usage { return append(slices.Clone(usual), u) }
	for name, c := range map[string]struct {
		array        Array
		text, advice string
	}{
		"tasks that are alike fit one request": {
			Array{Finished: []Usage{
				{PeakMB: 160, CPUSeconds: 90, CPUs: 4, Seconds: 60},
				{PeakMB: 100, CPUSeconds: 270, CPUs: 4, Seconds: 120},
			}},
			"a median of 130M of memory (at most 160M), a median of 1m30s of time (at most 2m), 2.0 of 4 CPUs",
			"--mem=210M --time=0:04:00",
		},
		"an outlier is retried": {
			Array{Finished: with(Usage{PeakMB: 260, Seconds: 3600})},
			"a median of 30M of memory (at most 260M), a median of 1m of time (at most 1h)",
			"--mem=80M --time=0:03:00, and retry up to 330M and 1h31m with " +
				"--x-on-oom=retry --x-max-mem=330M --x-on-timeout=retry --x-max-time=1h31m",
		},
		"so is one that has run out": {
			Array{Finished: usual, LackedMemory: []int{100}},
			"a median of 30M of memory (at most 30M), a median of 1m of time (at most 1m)",
			"--mem=80M --time=0:03:00, and retry up to 250M with --x-on-oom=retry --x-max-mem=250M",
		},
		"one task's memory is unknown": {
			Array{Finished: with(Usage{Seconds: 60})}, "a median of 1m of time (at most 1m)", "--time=0:03:00",
		},
		"a task has resumed": {
			Array{Finished: usual, HasResumed: true}, "a median of 30M of memory (at most 30M)", "--mem=80M",
		},
		"none has finished": {Array{LackedMemory: []int{100}}, "", ""},
	} {
		if text, advice := c.array.String(), c.array.Advice(); text != c.text || advice != c.advice {
			t.Errorf("%s: got %q and %q", name, text, advice)
		}
	}
}
