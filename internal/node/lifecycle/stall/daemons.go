package stall

import "xbatch/internal/survey"

// daemonSigns counts the signs of life of daemons. A heartbeat is activity without effort, and a program that
// spins while it waits is effort without activity, so a sign takes both.
type daemonSigns struct {
	last  survey.Toil
	count uint64
}

// take returns the count so far.
func (d *daemonSigns) take(t survey.Toil) uint64 {
	if t.Activity != d.last.Activity && t.Effort != d.last.Effort {
		d.last = t
		d.count++
	}
	return d.count
}
