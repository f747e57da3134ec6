package rerun

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"xbatch/internal/job"
	"xbatch/internal/record"
	"xbatch/internal/slurm"
	"xbatch/internal/slurm/options"
	"xbatch/internal/usage"
	"xbatch/internal/xctl/why"
)

// raise is what a task gets of a resource that it has lacked.
type raise struct {
	// flag has no name if the request stays as it is.
	flag      options.Flag
	atCeiling bool
}

// lastLack finds the last of a task's runs that has lacked a resource.
func lastLack(runs []run, resource why.Resource) (run, bool) {
	for _, r := range slices.Backward(runs) {
		if r.Lacks == resource {
			return r, true
		}
	}
	return run{}, false
}

func seatOf(r run, given options.Flags) slurm.Seat {
	seat := slurm.Seat{Partitions: r.Facts.Partition, QOS: r.Facts.QOS, Account: r.Facts.Account, User: r.Facts.User}
	for _, e := range r.Events {
		if e.Kind == record.Unfinished && e.Allocation != nil {
			seat.Partitions = cmp.Or(seat.Partitions, e.Partition)
		}
	}
	seat.Partitions = cmp.Or(given.Value("partition"), seat.Partitions)
	seat.QOS, seat.Account = cmp.Or(given.Value("qos"), seat.QOS), cmp.Or(given.Value("account"), seat.Account)
	return seat
}

// moreMemory doubles what a task has had, unless its owner has already asked for more than that. It keeps to the
// job's own option, since Slurm refuses two.
func moreMemory(had usage.Usage, given options.Flags, ceiling job.Megabytes) raise {
	name, size := strings.TrimPrefix(had.Option, "--"), job.Megabytes(had.RequestMB)
	var asked job.Megabytes
	if option, isGiven := given.Last("mem", "mem-per-cpu", "mem-per-gpu"); isGiven {
		switch {
		case asked.Set(option.Value) != nil: // --mem=0 is all that a node has
			return raise{atCeiling: true}
		case option.Name != name:
			name, size = option.Name, asked
		case asked > size && size > 0:
			return raise{}
		}
	}
	if size = max(size, asked); size == 0 {
		return raise{}
	}
	if name != "mem" && had.LimitMB > int(size) {
		ceiling /= job.Megabytes(had.LimitMB) / size
	}
	more := max(min(2*size, ceiling), size)
	return raise{flag(name, more.String()), more == size}
}

// moreTime is the same for the time limit.
func moreTime(had usage.Usage, given options.Flags, ceiling time.Duration) raise {
	asked := options.TimeLimit(given.Value("time"))
	limit := time.Duration(had.LimitSeconds) * time.Second
	if limit == 0 { // Slurm ends a job up to a minute late
		limit = (time.Duration(had.Seconds+5) * time.Second).Truncate(time.Minute)
	}
	if asked > limit && had.LimitSeconds > 0 || asked >= 2*limit {
		return raise{}
	}
	limit = max(limit, asked)
	more := max(min(2*limit, ceiling), limit)
	_, value, _ := strings.Cut(usage.TimeOption(more), "=")
	return raise{flag("time", value), more == limit}
}
