package procfs

import (
	"os"
	"time"

	"xbatch/internal/node/proctree"
)

// Written returns a number that changes when any of pids or their descendants writes.
func Written(pids []int) (sum uint64) {
	for p := range Walk(pids) {
		sum += output(read(p.PID, "io"))
	}
	return sum
}

// Effort returns a number that changes each time that pids and their descendants have used that much
// CPU time, or have written a megabyte.
func Effort(pids []int, cpu time.Duration) uint64 {
	return uint64(CPUTime(pids)/max(cpu, tick))<<32 + Written(pids)>>20
}

// Writes counts all that the processes in the trees have made, with their children that have ended. It leaves
// out srun, which makes some to start its step, and a guard, which is among the trees while it exits.
func Writes(trees []*proctree.Process) (count uint64) {
	for _, p := range proctree.All(trees...) {
		if !p.IsStep() && !p.IsOurs() {
			count += writesOf(p.PID)
		}
	}
	return count
}

// HasLog reports whether a process prints where this one does.
func HasLog(p *proctree.Process) bool {
	isLog := func(target string) bool { return Descriptor{Target: target}.IsLog() && target != os.DevNull }
	return isLog(p.Stdout) || isLog(p.Stderr)
}

// Printed returns a number that changes when a process in the trees may have written to the log. Unlike
// Activity it counts writes of any size.
func Printed(trees []*proctree.Process) (sum uint64) {
	for _, p := range proctree.All(trees...) {
		switch {
		case !HasLog(p):
		case p.IsStep(): // the trees end at the stand-in, and it is the srun below that prints
			for below := range Walk([]int{p.PID}) {
				sum += writesOf(below.PID)
			}
		default:
			sum += writesOf(p.PID)
		}
	}
	return sum
}

// writesOf leaves out the heartbeats.
func writesOf(pid int) uint64 {
	count := number(read(pid, "io"), "syscw:")
	for _, chatter := range heartbeatCounters(pid) {
		count -= number(chatter, "syscw:")
	}
	return count
}
