// Package usage says what a job has used, and what to request next time. It does no I/O.
package usage

import (
	"fmt"
	"slices"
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

// Most joins the tasks of an array, which must all fit in one request.
func Most(all []Usage) (most Usage) {
	var cpuSeconds, seconds float64
	for _, u := range all {
		if u.PeakMB > most.PeakMB {
			most.PeakMB, most.LimitMB = u.PeakMB, u.LimitMB
			most.Option, most.RequestMB = u.Option, u.RequestMB
		}
		if u.Seconds > most.Seconds {
			most.Seconds, most.LimitSeconds = u.Seconds, u.LimitSeconds
		}
		if u.CPUSeconds > 0 {
			cpuSeconds += u.CPUSeconds
			seconds += float64(u.Seconds)
			most.CPUs, most.FirstNode = u.CPUs, u.FirstNode
		}
	}
	if seconds > 0 { // the share of all, as if the longest had used it
		most.CPUSeconds = cpuSeconds / seconds * float64(most.Seconds)
	}
	if slices.ContainsFunc(all, func(u Usage) bool { return u.PeakMB == 0 }) {
		most.PeakMB = 0
	}
	return most
}

// String lists the figures that are known.
func (u Usage) String() string {
	var parts []string
	if u.PeakMB > 0 {
		limit := outOf(u.LimitMB, job.Megabytes(u.LimitMB).String())
		parts = append(parts, fmt.Sprintf("%dM of memory%s", u.PeakMB, limit))
	}
	if u.CPUSeconds > 0 && u.CPUs > 0 && u.Seconds > 0 {
		text := fmt.Sprintf("%.1f of %d CPUs", u.CPUSeconds/float64(u.Seconds), u.CPUs)
		if u.CPUs == 1 {
			text = strings.TrimSuffix(text, "s")
		}
		if u.FirstNode {
			text += " on its first node"
		}
		parts = append(parts, text)
	}
	if u.Seconds > 0 {
		parts = append(parts, spell(u.Seconds)+" of time"+outOf(u.LimitSeconds, spell(u.LimitSeconds)))
	}
	return strings.Join(parts, ", ")
}

func spell(seconds int) string { return settings.FormatDuration(time.Duration(seconds) * time.Second) }

func outOf(limit int, text string) string {
	if limit == 0 {
		return ""
	}
	return " (limit " + text + ")"
}

// Request returns the options for a job like one that has finished with this usage. Memory has a
// quarter to spare, and time a half.
func (u Usage) Request() string {
	var options []string
	if u.PeakMB > 0 {
		option, size := "--mem", max(u.PeakMB*5/4, u.PeakMB+50)
		if u.LimitMB > 0 && u.RequestMB > 0 {
			option, size = u.Option, (size*u.RequestMB+u.LimitMB-1)/u.LimitMB
		}
		step := 10
		if size > 4<<10 {
			step = 1 << 10
		} else if size > 1000 {
			step = 100
		}
		options = append(options, option+"="+job.Megabytes((size+step-1)/step*step).String())
	}
	if u.Seconds > 0 {
		minutes := max(u.Seconds*3/2, u.Seconds+60)/60 + 1
		options = append(options, fmt.Sprintf("--time=%d:%02d:00", minutes/60, minutes%60))
	}
	return strings.Join(options, " ")
}
