package why

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"xbatch/internal/job"
	"xbatch/internal/record"
	"xbatch/internal/slurm"
)

// answer is what Slurm has said of a job and its tasks.
type answer struct {
	// id is the one under which their records are kept.
	id    string
	facts map[string]Facts
	// isAccounted means that the accounts know the job, which forget no task that has started.
	isAccounted bool
	// fault is set if the controller or the accounts may know more than they have said.
	fault error
}

func (s Sources) querySlurm(id string) answer {
	var (
		jobs        []slurm.Fields
		accounts    sync.WaitGroup
		accountsErr error
	)
	a := answer{id: id}
	accounts.Go(func() {
		// The controller forgets a task minutes after its end, and its steps at once.
		var rows []slurm.Fields
		rows, accountsErr = s.Client.Accounts(id, accountingFields)
		a.facts = lastRuns(fromAccounting(rows))
	})
	jobs, err := s.Client.Show("job", id)
	accounts.Wait()
	if err != nil && !slurm.MeansUnknownJob(err) {
		a.fault = err
	} else if accountsErr != nil && strings.HasSuffix(s.config()["AccountingStorageType"], "slurmdbd") {
		a.fault = fmt.Errorf("sacct has failed: %w", accountsErr)
	}
	if len(jobs) > 0 {
		owner := fromController(jobs[0]).User
		maps.DeleteFunc(a.facts, func(_ string, f Facts) bool { return f.User != owner })
	}
	a.isAccounted = len(a.facts) > 0
	for name, f := range a.facts {
		if f.Used.PeakMB > 0 && !f.hasTruePeak(s.config()) {
			f.Used.PeakMB = 0
			a.facts[name] = f
		}
		if f.isRange() && len(jobs) > 0 && !job.Ended(f.State) { // the accounts are late with those that wait
			delete(a.facts, name)
		}
	}
	for _, fields := range jobs {
		if fields.Int("HetJobOffset") > 0 {
			continue
		}
		f := fromController(fields)
		f.RanOut, f.Used = a.facts[f.Job].RanOut, a.facts[f.Job].Used
		a.facts[f.Job] = f
		if len(jobs) == 1 && fields["ArrayJobId"] != id {
			a.id = f.Job // an array's task, if it was given by its own id
		}
	}
	return a
}

// names lists the job or its tasks in order. Each task is in one name only, and a task's own goes before a range,
// which the accounts may not have brought up to date.
func (a answer) names(events map[string][]record.Event) []string {
	all := slices.Concat(slices.Collect(maps.Keys(a.facts)), slices.Collect(maps.Keys(events)))
	slices.SortFunc(all, func(a, b string) int { return cmp.Or(len(a)-len(b), strings.Compare(a, b)) })
	all = slices.Compact(all)
	var names []string
	for _, name := range all {
		f := a.facts[name]
		id, tasks := job.SplitAddress(name)
		rest := slices.DeleteFunc(slices.Clone(tasks), func(task int) bool {
			own := job.Tasks{task}.Address(id)
			return f.isRange() && (a.facts[own].State != "" || events[own] != nil)
		})
		if len(rest) < len(tasks) {
			name = id + "_" + rest.String()
			f.Job = name
			a.facts[name] = f
		}
		if len(rest) > 0 || len(tasks) == 0 {
			names = append(names, name)
		}
	}
	return names
}

// submitted is zero if requeues have hidden that.
func (a answer) submitted() (earliest time.Time) {
	for _, f := range a.facts {
		if f.Restarts > 0 {
			return time.Time{}
		}
		if earliest.IsZero() || f.Submit.Before(earliest) {
			earliest = f.Submit
		}
	}
	return earliest
}

func (a answer) isOwn(user string) bool {
	for _, f := range a.facts {
		return user == "" || f.User == "" || f.User == user
	}
	return true
}
