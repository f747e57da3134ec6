package restart

import (
	"strconv"
	"strings"
	"time"
)

// dateLayouts are those in which programs print today's date.
var dateLayouts = []string{"2006-01-02", "2006/01/02", "01/02/2006", "Mon Jan _2", "Mon 02 Jan"}

// clock finds the time of day in what an attempt has printed. Only a time within the attempt counts,
// since any other may be a simulation's, which shows progress.
type clock struct {
	from, to time.Time
	dates    *strings.Replacer
}

func newClock(began, ended time.Time) clock {
	const slack = 5 * time.Second
	c := clock{from: began.Add(-slack), to: ended.Add(slack)}
	var pairs []string
	for day := c.from.AddDate(0, 0, -1); day.Before(c.to.AddDate(0, 0, 1)); day = day.AddDate(0, 0, 1) {
		for _, layout := range dateLayouts {
			pairs = append(pairs, day.Format(layout), "")
		}
	}
	c.dates = strings.NewReplacer(pairs...)
	return c
}

// erase returns a line without its readings of the clock.
func (c clock) erase(line string) string {
	const digits = "0123456789"
	var kept strings.Builder
	rest := c.dates.Replace(line)
	for {
		start := strings.IndexAny(rest, digits)
		if start < 0 {
			return kept.String() + rest
		}
		kept.WriteString(rest[:start])
		after := strings.TrimLeft(rest[start:], digits+":.,")
		number := rest[start : len(rest)-len(after)]
		if !c.shows(number) {
			kept.WriteString(number)
		}
		rest = after
	}
}

// shows reports whether a number is a time of day, or the seconds since 1970, within the attempt.
func (c clock) shows(number string) bool {
	whole, _, _ := strings.Cut(strings.ReplaceAll(number, ",", "."), ".")
	whole = strings.TrimSuffix(whole, ":")
	if seconds, err := strconv.ParseInt(whole, 10, 64); err == nil {
		return c.from.Unix() <= seconds && seconds <= c.to.Unix() && seconds > 0
	}
	t, err := time.Parse(time.TimeOnly, whole)
	return err == nil && (c.hasPassed(t, time.Local) || c.hasPassed(t, time.UTC))
}

func (c clock) hasPassed(timeOfDay time.Time, zone *time.Location) bool {
	year, month, day := c.from.In(zone).Date()
	t := time.Date(year, month, day, timeOfDay.Hour(), timeOfDay.Minute(), timeOfDay.Second(), 0, zone)
	if t.Before(c.from) {
		t = t.AddDate(0, 0, 1)
	}
	return t.Before(c.to)
}
