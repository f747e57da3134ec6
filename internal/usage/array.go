package usage

import (
	"fmt"
	"slices"
	"strings"

	"xbatch/internal/settings"
)

// Array is what the tasks of an array have shown of their needs.
type Array struct {
	Finished []Usage
	// LackedMemory and LackedTime are the limits that other tasks have run out of, in megabytes and seconds.
	LackedMemory, LackedTime []int
	// HasResumed means that a task may have done a part of its work in an earlier attempt.
	HasResumed bool
}

// amounts lists one figure of the finished tasks in rising order, or nothing unless all of them have it.
func (a Array) amounts(of func(Usage) int) []int {
	all := make([]int, len(a.Finished))
	for i, u := range a.Finished {
		all[i] = of(u)
	}
	slices.Sort(all)
	if len(all) == 0 || all[0] == 0 {
		return nil
	}
	return all
}

func (a Array) peaks() []int { return a.amounts(func(u Usage) int { return u.PeakMB }) }

func (a Array) times() []int {
	if a.HasResumed {
		return nil
	}
	return a.amounts(func(u Usage) int { return u.Seconds })
}

// KnowsMemory reports whether that was measured.
func (a Array) KnowsMemory() bool { return a.peaks() != nil }

// String lists the figures that are known.
func (a Array) String() string {
	var parts []string
	if peaks := a.peaks(); peaks != nil {
		parts = append(parts, fmt.Sprintf("a median of %dM of memory (at most %dM)", median(peaks), slices.Max(peaks)))
	}
	if times := a.times(); times != nil {
		const format = "a median of %s of time (at most %s)"
		parts = append(parts, fmt.Sprintf(format, spell(median(times)), spell(slices.Max(times))))
	}
	if sum := a.cpuUse(); sum.CPUSeconds > 0 {
		parts = append(parts, sum.cpuShare())
	}
	return strings.Join(parts, ", ")
}

// cpuUse adds up the tasks, unless one lacks the figure or has had other CPUs.
func (a Array) cpuUse() (sum Usage) {
	for _, u := range a.Finished {
		if u.CPUs == 0 || u.Seconds == 0 || u.CPUs != a.Finished[0].CPUs {
			return Usage{}
		}
		sum.CPUs, sum.FirstNode = u.CPUs, u.FirstNode
		sum.CPUSeconds, sum.Seconds = sum.CPUSeconds+u.CPUSeconds, sum.Seconds+u.Seconds
	}
	return sum
}

func median(sorted []int) int { return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2 }

// Advice names the options that fit the usual task, and the settings that retry the few which need far more.
func (a Array) Advice() string {
	var options, bounds, retries []string
	if peaks := a.peaks(); peaks != nil {
		usual, most := needs(peaks, a.LackedMemory)
		options = append(options, a.Finished[0].memoryOption(usual))
		if most > usual {
			bound := roundUp(memoryFor(most)).String()
			bounds, retries = append(bounds, bound), append(retries, "--x-on-oom=retry --x-max-mem="+bound)
		}
	}
	if times := a.times(); times != nil {
		usual, most := needs(times, a.LackedTime)
		options = append(options, TimeOption(timeFor(usual)))
		if timeFor(most) > timeFor(usual) {
			bound := settings.FormatDuration(timeFor(most))
			bounds, retries = append(bounds, bound), append(retries, "--x-on-timeout=retry --x-max-time="+bound)
		}
	}
	advice := strings.Join(options, " ")
	if bounds != nil {
		advice += ", and retry up to " + strings.Join(bounds, " and ") + " with " + strings.Join(retries, " ")
	}
	return advice
}

// needs takes a task for unusual if it needs over twice what three in four do. Of one that has run out, it is
// only known that it needs more, so there is always room for a retry.
func needs(used, lacked []int) (usual, most int) {
	all := slices.Clone(used)
	for _, limit := range lacked {
		all = append(all, 2*limit)
	}
	slices.Sort(all)
	upperQuartile := all[(3*len(all)+3)/4-1]
	end, _ := slices.BinarySearch(all, 2*upperQuartile+1)
	usual, most = all[end-1], all[len(all)-1]
	if len(lacked) > 0 {
		most = max(most, 2*usual)
	}
	return usual, most
}
