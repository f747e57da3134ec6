package settings

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"xbatch/internal/dev/mutate"
)

func TestValues(t *testing.T) {
	for _, c := range []struct{ name, text, want string }{
		{"on-oom", " WARN ", "warn"},
		{"on-oom", "wran", "did you mean warn?"},
		{"on-timeout", "", "is not one of stop, checkpoint, requeue"},
		{"warn-before", "90s", "1m30s"},
		{"warn-before", "1H 30M", "1h30m"},
		{"warn-before", "02:00:00", "2h"},
		{"warn-before", "90", "has no unit: write 90s for seconds or 90m for minutes"},
		{"warn-before", "5:00", "is not a duration"},
		{"warn-before", "-1s", "must be more than zero"},
		{"stop-timeout", "Auto", "auto"},
		{"checkpoint-signal", "sigusr2", "USR2"},
		{"checkpoint-signal", "10", "USR1"},
		{"checkpoint-signal", "40", "40"},
		{"checkpoint-signal", "KILL", "no program can catch KILL"},
		{"checkpoint-signal", "99", "is not a signal"},
		{"max-mem", "2048", "2G"},
		{"max-mem", "1.5 GiB", "1536M"},
		{"max-mem", "64gb", "64G"},
		{"max-mem", "100B", "is not an amount of memory"},
		{"max-mem", "NaN", "is not an amount of memory"},
		{"max-restarts", "-1", "is not a whole number"},
		{"daemon", "Yes", "true"},
		{"filters", `a, b\,c,,`, `a,b\,c`},
		{"progress-pattern", `^step \d+ `, `^step \d+ `},
		{"progress-pattern", "loss (", "is not a regular expression: missing closing )"},
		{"filters", "a[", "is not a pattern"},
	} {
		d, _ := Find(c.name)
		var s Settings
		err := d.Bind(&s).Set(c.text)
		if err != nil && !strings.Contains(err.Error(), c.want) || err == nil && d.Get(s) != c.want {
			t.Errorf("%s=%q: got %q, %v; want %q", c.name, c.text, d.Get(s), err, c.want)
		}
	}
}

func TestListsCanBeExtended(t *testing.T) {
	c := Choices{}.Apply(
		Assignment{Name: "filters", Value: "a,b", Origin: "one"},
		Assignment{Name: "filters", Value: "z,...", Origin: "two"},
	)
	got := fmt.Sprint(c.Filters, " ", c.Origin("filters"))
	if got != "[z a b] two" {
		t.Errorf("got %s", got)
	}
}

func TestDirectives(t *testing.T) {
	set, err := ParseDirectives("job.sh", []string{
		"#!/bin/sh",
		"#XBATCH --on-oom warn --x-Max-Restarts=3 # why not",
		"#XBATCH\t--shell-traps",
		"#XBATCHED by hand",
		"#XBATCH --on-om=warn –guard=off",
		"#XBATCH --daemon --max-mem",
		"#XBATCH --ready-command='open",
	})
	want := []Assignment{
		{Name: "on-oom", Value: "warn", Origin: "job.sh:2:9"},
		{Name: "max-restarts", Value: "3", Origin: "job.sh:2:23"},
		{Name: "shell-traps", Value: "true", Origin: "job.sh:3:9"},
	}
	if !slices.Equal(set, want) {
		t.Errorf("got %v, want %v", set, want)
	}
	for _, want := range []string{
		`job.sh:5:9: there is no setting "on-om"; did you mean on-oom?`,
		`job.sh:5:22: "–guard=off" is not a flag`,
		"job.sh:6:9: daemon is for one step",
		"job.sh:6:18: max-mem needs a value",
		"job.sh:7:1: a quote is never closed",
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q is not in:\n%v", want, err)
		}
	}
}

// Whatever a setting accepts, it spells so that it reads back the same.
func FuzzValues(f *testing.F) {
	for _, seed := range mutate.Seeds("1h", "usr1", `a\,b,...`, "1.5G", "true", "00:00:01", "\xff", `a\`) {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, d := range All {
			var first, second Settings
			if d.Bind(&first).Set(text) != nil {
				continue
			}
			err := d.Bind(&second).Set(d.Get(first))
			if err != nil || d.Get(second) != d.Get(first) {
				t.Fatalf("%s=%q became %q and then %q, %v", d.Name, text, d.Get(first), d.Get(second), err)
			}
		}
	})
}

func TestAListCannotDoubleForEver(t *testing.T) {
	header := append([]string{"#XBATCH --launchers=a"}, slices.Repeat([]string{"#XBATCH --launchers=...,..."}, 40)...)
	set, err := ParseDirectives("job.sh", header)
	if err == nil {
		err = Choices{}.Apply(set...).Check()
	}
	if err == nil || !strings.HasPrefix(err.Error(), "job.sh:12:9: launchers: a list may hold 2000 patterns at most") {
		t.Errorf("got %v", err)
	}
}
