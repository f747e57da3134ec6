package job

import (
	"slices"
	"strings"
)

// DependencyType is what a job waits for of another.
type DependencyType string

// The types that need another job to have ended.
const (
	AfterOK   DependencyType = "afterok"
	AfterCorr DependencyType = "aftercorr"
	AfterAny  DependencyType = "afterany"
	Singleton DependencyType = "singleton"
)

// Condition is one part of a Dependency.
type Condition struct {
	Type DependencyType
	// Job is ID or ARRAY_TASK, with any +MINUTES. It is "" for Singleton.
	Job       string
	HasFailed bool
}

// Dependency is what a job waits for.
type Dependency struct {
	Conditions []Condition
	// IsAny means that one of them is enough.
	IsAny bool
}

// ParseDependency reads a value of --dependency, or what Slurm shows of one.
func ParseDependency(text string) Dependency {
	d := Dependency{IsAny: strings.Contains(text, "?")}
	for _, item := range strings.FieldsFunc(text, func(r rune) bool { return r == ',' || r == '?' }) {
		item, state, _ := strings.Cut(item, "(")
		kind, jobs, _ := strings.Cut(strings.ToLower(item), ":")
		if kind != "" && strings.Trim(kind, "0123456789_") == "" { // a plain id
			kind, jobs = string(AfterAny), kind
		}
		for id := range strings.SplitSeq(jobs, ":") {
			c := Condition{DependencyType(kind), strings.Replace(id, "_*", "", 1), state == "failed)"}
			d.Conditions = append(d.Conditions, c)
		}
	}
	return d
}

// NeedsSuccess reports whether the job must have finished.
func (c Condition) NeedsSuccess() bool { return c.Type == AfterOK || c.Type == AfterCorr }

// Has reports whether a condition is of that type.
func (d Dependency) Has(kind DependencyType) bool {
	return slices.ContainsFunc(d.Conditions, func(c Condition) bool { return c.Type == kind })
}

// String spells it as --dependency takes it.
func (d Dependency) String() string {
	var items []string
	for i, c := range d.Conditions {
		if i > 0 && !d.IsAny && c.Job != "" && c.Type == d.Conditions[i-1].Type {
			items[len(items)-1] += ":" + c.Job
		} else {
			items = append(items, strings.TrimSuffix(string(c.Type)+":"+c.Job, ":"))
		}
	}
	if d.IsAny {
		return strings.Join(items, "?")
	}
	return strings.Join(items, ",")
}
