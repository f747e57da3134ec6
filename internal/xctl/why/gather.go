package why

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"xbatch/internal/job"
	"xbatch/internal/record"
	"xbatch/internal/record/store"
	"xbatch/internal/slurm"
)

// Sources are the places that know of jobs.
type Sources struct {
	Client    slurm.Client
	User      string
	RecordDir string
	// DropBox is the site's, or "". Only its owner can read it.
	DropBox string
}

// Gather explains the job with id, which is ID or ARRAY_TASK: one report, or one for each task of an array.
func (s Sources) Gather(id string) ([]Report, error) { return s.gather(id, 3) }

// gather follows a chain of failed dependencies that many jobs back.
func (s Sources) gather(id string, depth int) ([]Report, error) {
	facts, id, queryErr := s.querySlurm(id)
	events := map[string][]record.Event{}
	for _, file := range ofOneCluster(store.Find(s.RecordDir, id), s.Client) {
		// The id of another user's job may be that of an old one of ours.
		user := facts[file.Job()].User
		if user == "" || s.User == "" || user == s.User {
			events[file.Job()] = file.Read()
		}
	}
	s.addDropped(events, facts, id)
	names := slices.Concat(slices.Collect(maps.Keys(facts)), slices.Collect(maps.Keys(events)))
	slices.SortFunc(names, func(a, b string) int { return cmp.Or(len(a)-len(b), strings.Compare(a, b)) })
	names = slices.Compact(names)
	if len(names) == 0 {
		slurmSays := "Slurm does not know it"
		if errors.Is(queryErr, job.ErrAway) {
			slurmSays = queryErr.Error()
		}
		return nil, fmt.Errorf("there is no record of job %s, and %s", id, slurmSays)
	}
	reports, ends := make([]Report, len(names)), map[string]string{}
	for i, name := range names {
		f := facts[name]
		_, known := ends[f.Awaited]
		if !known && f.Awaited != "" && depth > 0 {
			ends[f.Awaited] = s.endOf(f.Awaited, depth-1)
		}
		f.AwaitedEnd = ends[f.Awaited]
		f.checkLog()
		reports[i] = Explain(name, f, events[name])
		reports[i].warnOfStopFiles(events[name])
	}
	blameNodes(reports)
	return reports, nil
}

// querySlurm also returns the id under which the records are kept.
func (s Sources) querySlurm(id string) (map[string]Facts, string, error) {
	facts := map[string]Facts{}
	jobs, err := s.Client.Show("job", id)
	// The controller forgets a task minutes after its end, and its steps at once.
	rows, _ := s.Client.Accounts(id, accountingFields) // a site may have no accounting
	// The other ways of measuring count the page cache.
	measuresRSS := sync.OnceValue(func() bool {
		config, _ := s.Client.Config() // what is not known is not trusted
		return config["JobAcctGatherType"] == "jobacct_gather/linux" ||
			config.Has("JobAcctGatherParams", "no_file_cache")
	})
	for _, f := range fromAccounting(rows) {
		if f.Used.PeakMB > 0 && !measuresRSS() {
			f.Used.PeakMB = 0
		}
		if !f.isRange() || len(jobs) == 0 || job.Ended(f.State) { // the accounts are late with those that wait
			facts[f.Job] = f
		}
	}
	for _, fields := range jobs {
		if fields.Int("HetJobOffset") > 0 {
			continue
		}
		f := fromController(fields)
		f.RanOut, f.Used = facts[f.Job].RanOut, facts[f.Job].Used
		facts[f.Job] = f
		if len(jobs) == 1 && fields["ArrayJobId"] != id {
			id = f.Job // an array's task, if it was given by its own id
		}
	}
	return facts, id, err
}

// endOf says how a job that another has waited for ended: for an array, its first task that failed.
func (s Sources) endOf(id string, depth int) string {
	reports, _ := s.gather(id, depth) // it may be forgotten
	if len(reports) == 0 {
		return ""
	}
	failed := slices.IndexFunc(reports, func(r Report) bool { return r.Cause != "completed" })
	return reports[max(failed, 0)].Summary
}

// ofOneCluster keeps the records of the cluster that answers, since clusters can share a home.
func ofOneCluster(files []store.File, client slurm.Client) []store.File {
	if len(files) == 0 {
		return nil
	}
	config, _ := client.Config() // without it any one cluster's will do
	cluster := cmp.Or(config["ClusterName"], files[0].Cluster())
	return slices.DeleteFunc(files, func(f store.File) bool { return f.Cluster() != cluster })
}

// Latest returns the user's newest job that the controller or the accounts know.
func (s Sources) Latest() (string, error) {
	ids, err := s.Client.Mine("all")
	if len(ids) == 0 {
		args := []string{"--noheader", "--parsable2", "--allocations", "--starttime=now-30days", "--format=JobID"}
		rows, _ := s.Client.Run("sacct", args...) // a site may have no accounting
		ids = strings.Fields(rows)
		slices.Reverse(ids)
	}
	if len(ids) == 0 {
		return "", cmp.Or(err, errors.New("no recent job of yours is known to Slurm: give a job's id"))
	}
	return ids[0][:strings.IndexAny(ids[0]+"_", "_+")], nil
}
