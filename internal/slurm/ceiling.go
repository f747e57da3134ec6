package slurm

import (
	"cmp"
	"math"
	"strconv"
	"strings"
	"time"

	"xbatch/internal/job"
	"xbatch/internal/slurm/options"
)

// Seat is where a job that has yet to be submitted would run. Anything in it may be unknown.
type Seat struct{ Partitions, QOS, Account, User string }

// Ceiling is the most that a job may ask for there. Slurm accepts some that ask for more, and never starts them.
type Ceiling struct {
	Time time.Duration
	// Memory is that of a node.
	Memory job.Megabytes
}

// Ceiling takes what cannot be found out for no limit.
func (c Client) Ceiling(seat Seat) (best Ceiling) {
	config, _ := c.Config()
	partitions, err := c.partitions(strings.Split(seat.Partitions, ","))
	if err != nil || seat.Partitions == "" {
		return Ceiling{job.NoLimit, math.MaxInt}
	}
	for _, partition := range partitions {
		f := Fields{"QOS": seat.QOS, "Account": seat.Account, "UserId": seat.User, "TimeLimit": "1", "TRES": "mem=1"}
		var l limits
		if seat.QOS != "" {
			l, _ = c.limits(f, partition, config)
		}
		longest := min(cmp.Or(options.TimeLimit(partition["MaxTime"]), job.NoLimit), l.mostTime(time.Minute, f))
		most := min(c.largestNode(partition["PartitionName"]), l.mostMemory(1, f, partition))
		most = min(most, cmp.Or(partition.Int("MaxMemPerNode"), config.Int("MaxMemPerNode"), math.MaxInt))
		best = Ceiling{max(best.Time, longest), max(best.Memory, job.Megabytes(most))}
	}
	return best
}

func (c Client) largestNode(partition string) (largest int) {
	out, _ := c.Run("sinfo", "--noheader", "--all", "--exact", "--partition="+partition, "--format=%m")
	for word := range strings.FieldsSeq(out) {
		size, _ := strconv.Atoi(word) // a wrapper may add a banner
		largest = max(largest, size)
	}
	return cmp.Or(largest, math.MaxInt)
}
