package slurm

import (
	"cmp"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"xbatch/internal/job"
	"xbatch/internal/slurm/options"
)

// Time finds out a job's time limit, and how far that may grow in any of its partitions. Slurm shows
// only the one in which the job runs, so submitted is the list that it was submitted with.
func (c Client) Time(address, submitted string) (job.Time, error) {
	fields, err := c.showJob(address)
	if err != nil {
		return job.Time{}, err
	}
	if fields["HetJobId"] != "" {
		return job.Time{}, errors.New("the time limit of a heterogeneous job cannot be changed")
	}
	names := strings.Split(submitted, ",")
	if !slices.Contains(names, fields["Partition"]) { // the job has been moved
		names = []string{fields["Partition"]}
	}
	partitions, err := c.partitions(names)
	if err != nil {
		return job.Time{}, err
	}
	config, err := c.Config()
	if err != nil {
		return job.Time{}, err
	}
	var best job.Time
	for _, partition := range partitions {
		t, err := c.timeIn(partition, fields, config)
		if err != nil {
			return job.Time{}, err
		}
		if t.Ceiling > best.Ceiling {
			best = t
		}
		if best.Ceiling >= 2*best.Limit {
			break
		}
	}
	return best, nil
}

// timeIn is Time for one partition.
func (c Client) timeIn(partition, f, config Fields) (job.Time, error) {
	t := job.Time{
		Limit:   options.TimeLimit(f["TimeLimit"]),
		Ceiling: cmp.Or(options.TimeLimit(partition["MaxTime"]), job.NoLimit),
		Limiter: job.ByPartition,
	}
	lower := func(ceiling time.Duration, limiter job.Limiter) {
		if ceiling < t.Ceiling {
			t.Ceiling, t.Limiter = max(ceiling.Truncate(time.Minute), t.Limit), limiter
		}
	}
	limits, err := c.limits(f, partition, config)
	if err != nil {
		return t, err
	}
	lower(limits.mostTime(t.Limit, f), job.ByQOS)
	if !f.Time("Deadline").IsZero() {
		const requeueDelay = 5 * time.Minute // generously
		lower(time.Until(f.Time("Deadline"))-requeueDelay, job.ByDeadline)
	}
	if t.Ceiling <= t.Limit {
		return t, nil
	}

	minutes := int(min(2*t.Limit, t.Ceiling) / time.Minute)
	request := requestOf(f, c.env)
	change := []string{"--partition=" + partition["PartitionName"], "--time=" + strconv.Itoa(minutes)}
	outlook, err := c.foresee(request, change...)
	if outlook == blocked { // it is better to wait for the end of a maintenance than to be cut short
		outlook, err = c.foreseeAt(later, request, change)
		if outlook == untold {
			outlook = blocked
		}
	}
	if errors.Is(err, job.ErrAway) {
		return t, err
	}
	// Only the present partition is known to suit the job.
	if outlook == blocked || outlook == untold && partition["PartitionName"] != f["Partition"] {
		lower(t.Limit, job.ByTrial)
	}
	return t, nil
}

// partitions shows those partitions. One that the site hides has only its name.
func (c Client) partitions(names []string) (all []Fields, err error) {
	for _, name := range names {
		shown, err := c.showOr(Fields{"PartitionName": name}, "partition", name)
		if err != nil {
			return nil, err
		}
		all = append(all, shown[0])
	}
	return all, nil
}
