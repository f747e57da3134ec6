package slurm

import (
	"errors"
	"slices"
	"strconv"
	"strings"

	"xbatch/internal/job"
	"xbatch/internal/slurm/options"
)

// Update changes a job.
func (c Client) Update(address string, updates ...job.Update) error {
	args := []string{"update", "JobId=" + address}
	for _, update := range updates {
		args = append(args, string(update.Field)+"="+update.Value)
	}
	_, err := c.Run("scontrol", args...)
	return err
}

// Change updates a job that has been requeued. Slurm may refuse an update and keep it all the same,
// and the job would then wait for ever. So one that is refused is undone.
func (c Client) Change(address string, updates ...job.Update) error {
	var before Fields
	err := Retry(func() (err error) {
		before, err = c.showJob(address)
		return err
	})
	if err == nil {
		updates, err = c.withPartitions(before, updates)
	}
	if err != nil {
		return err
	}
	err = Retry(func() error { return c.Update(address, updates...) })
	if err != nil && !errors.Is(err, job.ErrAway) {
		// If this is refused too, then so was all of the first.
		_ = Retry(func() error { return c.Update(address, c.undo(before, updates)...) })
	}
	return err
}

// withPartitions adds an update that leaves a job only those of its partitions that allow its new time
// limit. Slurm checks the limit against just one of them.
func (c Client) withPartitions(before Fields, updates []job.Update) ([]job.Update, error) {
	names := strings.Split(before["Partition"], ",")
	i := slices.IndexFunc(updates, func(u job.Update) bool { return u.Field == job.TimeLimit })
	if i < 0 || len(names) == 1 {
		return updates, nil
	}
	var partitions []Fields
	err := Retry(func() (err error) {
		partitions, err = c.partitions(names)
		return err
	})
	var kept []string
	for _, partition := range partitions {
		most := options.TimeLimit(partition["MaxTime"])
		if most == 0 || most >= options.TimeLimit(updates[i].Value) {
			kept = append(kept, partition["PartitionName"])
		}
	}
	if len(kept) == 0 || len(kept) == len(names) {
		return updates, err
	}
	return append(slices.Clone(updates), job.Update{Field: job.Partition, Value: strings.Join(kept, ",")}), nil
}

// undo returns the updates that lead back to before.
func (c Client) undo(before Fields, updates []job.Update) (back []job.Update) {
	for _, update := range updates {
		value := before.Text(string(update.Field))
		if update.Field == job.MemoryPerNode || update.Field == job.MemoryPerCPU {
			value = strconv.Itoa(requestedMemory(before, c.env).Size)
		}
		if value == "0" { // it is not known, and that would ask for all of a node's
			continue
		}
		back = append(back, job.Update{Field: update.Field, Value: value})
	}
	return back
}

// MarkPrefix stands before the cause in a job's Comment.
const MarkPrefix = "xbatch:"

// Mark puts a cause in a job's Comment, unless that holds anything but an earlier one.
func (c Client) Mark(address, cause string) error {
	rows, err := c.columns(address, "Comment")
	if err != nil {
		return err
	}
	for _, row := range rows {
		comment := strings.TrimPrefix(row["Comment"], "(null)")
		earlier, marked := strings.CutPrefix(comment, MarkPrefix)
		if comment != "" && (!marked || strings.ContainsAny(earlier, " \n")) {
			return nil
		}
	}
	return c.Update(address, job.Update{Field: job.Comment, Value: MarkPrefix + cause})
}
