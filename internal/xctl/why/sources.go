package why

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"sync"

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
	// OnSkip is told of what is passed over in a record.
	OnSkip func(what string)

	configOrError func() (slurm.Fields, error)
}

// NewSources returns those of a user.
func NewSources(client slurm.Client, user, recordDir string) Sources {
	return Sources{
		Client: client, User: user, RecordDir: recordDir,
		OnSkip: func(string) {}, configOrError: sync.OnceValues(client.Config),
	}
}

// Reruns are those of the cluster that answers.
func (s Sources) Reruns() (store.Reruns, error) {
	config, err := s.configOrError()
	return store.RerunsOf(s.RecordDir, config["ClusterName"]), err
}

func (s Sources) config() slurm.Fields {
	config, _ := s.configOrError() // what is not known is not trusted
	return config
}

// records returns the events of the job's tasks, on the cluster that answers, since clusters can share a home.
func (s Sources) records(a answer) map[string][]record.Event {
	files := store.Find(s.RecordDir, a.id)
	if len(files) > 0 {
		cluster := cmp.Or(s.config()["ClusterName"], files[0].Cluster()) // without an answer any one will do
		files = slices.DeleteFunc(files, func(f store.File) bool { return f.Cluster() != cluster })
	}
	read, skipped := make([][]record.Event, len(files)), make([]string, len(files))
	inParallel(len(files), func(i int) { read[i], skipped[i] = files[i].ReadOrSkip() })
	events, submitted := map[string][]record.Event{}, a.submitted()
	for i, file := range files {
		if skipped[i] != "" {
			s.OnSkip(skipped[i])
		}
		// The id of another user's job may be that of an old one of ours, and so may that of our own.
		if a.isOwn(s.User) && !isBefore(read[i], submitted) {
			events[file.Job()] = read[i]
		}
	}
	dropOlderJobs(events)
	return events
}

// dropOlderJobs keeps the records of the last submission.
func dropOlderJobs(events map[string][]record.Event) {
	var newest record.Event
	for _, all := range events {
		if len(all) > 0 && all[0].Time.After(newest.Time) {
			newest = all[0]
		}
	}
	for name, all := range events {
		if len(all) > 0 && all[0].Submission != newest.Submission {
			delete(events, name)
		}
	}
}

// inParallel hides the latency of a shared file system.
func inParallel(count int, do func(i int)) {
	const workers = 16
	var all sync.WaitGroup
	for first := range workers {
		all.Go(func() {
			for i := first; i < count; i += workers {
				do(i)
			}
		})
	}
	all.Wait()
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
