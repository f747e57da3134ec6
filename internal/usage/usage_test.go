package usage

import "testing"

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
		"an array": {
			Most([]Usage{small, {PeakMB: 100, CPUSeconds: 270, CPUs: 4, Seconds: 120}}),
			"160M of memory (limit 3000M), 2.0 of 4 CPUs, 2m of time", "--mem=210M --time=0:04:00",
		},
		"one task's memory is unknown": {Most([]Usage{{PeakMB: 100}, {Seconds: 60}}), "1m of time", "--time=0:03:00"},
	} {
		text, request := c.usage.String(), c.usage.Request()
		if text != c.text || request != c.request {
			t.Errorf("%s: got %q and %q", name, text, request)
		}
	}
}
