// Package usage says what a job has used, and what to request next time. It does no I/O.
package usage

import (
	"fmt"
	"strings"
	"time"

	"xbatch/internal/job"
	"xbatch/internal/settings"
)

// Usage is what one job has used of what it had. A figure that is not known is 0.
type Usage struct {
	// PeakMB is that of the fullest node, without the page cache. LimitMB is what a node had.
	PeakMB  int `json:"peak_mb,omitempty"`
	LimitMB int `json:"limit_mb,omitempty"`
	// Option and RequestMB are how LimitMB was requested, such as --mem-per-cpu and 200.
	Option    string `json:"option,omitempty"`
	RequestMB int    `json:"request_mb,omitempty"`
	// CPUSeconds is what was used of CPUs. With FirstNode both are those of the first of several nodes.
	CPUSeconds float64 `json:"cpu_seconds,omitempty"`
	CPUs       int     `json:"cpus,omitempty"`
	FirstNode  bool    `json:"first_node,omitempty"`

	Seconds      int `json:"seconds,omitempty"`
	LimitSeconds int `json:"limit_seconds,omitempty"`
}

// String lists the figures that are known.
func (u Usage) String() string {
	var parts []string
	if u.PeakMB > 0 {
		limit := outOf(u.LimitMB, job.Megabytes(u.LimitMB).String())
		parts = append(parts, fmt.Sprintf("%dM of memory%s", u.PeakMB, limit))
	}
	if u.CPUSeconds > 0 && u.CPUs > 0 && u.Seconds > 0 {
		parts = append(parts, u.cpuShare())
	}
	if u.Seconds > 0 {
		parts = append(parts, spell(u.Seconds)+" of time"+outOf(u.LimitSeconds, spell(u.LimitSeconds)))
	}
	return strings.Join(parts, ", ")
}

func (u Usage) cpuShare() string {
	text := fmt.Sprintf("%.1f of %d CPUs", u.CPUSeconds/float64(u.Seconds), u.CPUs)
	if u.CPUs == 1 {
		text = strings.TrimSuffix(text, "s")
	}
	if u.FirstNode {
		text += " on its first node"
	}
	return text
}

func spell(seconds int) string { return settings.FormatDuration(time.Duration(seconds) * time.Second) }

func outOf(limit int, text string) string {
	if limit == 0 {
		return ""
	}
	return " (limit " + text + ")"
}

// TooLittle is memory that almost no program fits in, so that a number below it was meant as gigabytes.
const TooLittle job.Megabytes = 100

// MoreMemory is the option for a job that has run out of what that one gave it.
func MoreMemory(option string, had job.Megabytes) string {
	more := fmt.Sprintf("%s=%s", option, 2*had)
	const mostByCPU = 32 // gigabytes
	if had < TooLittle && (option != "--mem-per-cpu" || had <= mostByCPU) {
		return fmt.Sprintf("%s, or %s=%dG if you meant that: a plain number is megabytes", more, option, had)
	}
	return more
}

// Request returns the options for a job like one that has finished with this usage.
func (u Usage) Request() string {
	var options []string
	if u.PeakMB > 0 {
		options = append(options, u.memoryOption(u.PeakMB))
	}
	if u.Seconds > 0 {
		options = append(options, TimeOption(timeFor(u.Seconds)))
	}
	return strings.Join(options, " ")
}

// memoryOption requests what a peak needs, in the way that u was requested.
func (u Usage) memoryOption(peak int) string {
	if u.LimitMB == 0 || u.RequestMB == 0 {
		return "--mem=" + roundUp(memoryFor(peak)).String()
	}
	return u.Option + "=" + roundUp((memoryFor(peak)*u.RequestMB+u.LimitMB-1)/u.LimitMB).String()
}

// memoryFor leaves a quarter to spare.
func memoryFor(peak int) int { return max(peak*5/4, peak+50) }

// timeFor leaves a half.
func timeFor(seconds int) time.Duration {
	return time.Duration(max(seconds*3/2, seconds+60)/60+1) * time.Minute
}

func roundUp(size int) job.Megabytes {
	step := 10
	if size > 4<<10 {
		step = 1 << 10
	} else if size > 1000 {
		step = 100
	}
	return job.Megabytes((size + step - 1) / step * step)
}

// TimeOption requests that limit.
func TimeOption(limit time.Duration) string {
	return fmt.Sprintf("--time=%d:%02d:00", limit/time.Hour, limit%time.Hour/time.Minute)
}
