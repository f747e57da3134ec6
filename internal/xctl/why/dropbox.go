package why

import (
	"path/filepath"
	"slices"
	"strings"

	"xbatch/internal/record"
	"xbatch/internal/record/news"
	"xbatch/internal/xctl/report"
)

// addDropped adds the site's copies of the events of jobs that have no record here.
func (s Sources) addDropped(events map[string][]record.Event, facts map[string]Facts, id string) {
	if s.DropBox == "" || len(events) > 0 {
		return
	}
	sources, _ := report.Sources([]string{s.DropBox}) // most users may not list it
	var (
		reader         report.Reader
		owner          string
		known, isArray bool
	)
	for name, f := range facts {
		owner, known, isArray = f.User, true, strings.Contains(name, "_")
	}
	for _, source := range sources {
		name, _, _ := strings.Cut(filepath.Base(source.Path), ".")
		task, ofArray := strings.CutPrefix(name, id+"_")
		isTask := ofArray && task != "" && strings.Trim(task, "0123456789") == "" && (!known || isArray)
		if name != id && !isTask {
			continue
		}
		reader.Read(source, func(e record.Event) {
			if e.Job == name && (!known || owner == e.User) {
				e.Text, e.Details = news.Describe(e), nil
				events[name] = append(events[name], e)
			}
		})
	}
	for name, all := range events {
		slices.SortStableFunc(all, func(a, b record.Event) int { return a.Time.Compare(b.Time) })
		last := all[len(all)-1] // ids come round again
		events[name] = slices.DeleteFunc(all, func(e record.Event) bool {
			return e.Submission != last.Submission || e.User != last.User
		})
	}
}
