// Package policy reads the layered TOML files and applies their rules to a request.
package policy

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	"xbatch/internal/settings"
	"xbatch/internal/shell"
	"xbatch/internal/slurmopt"
)

// Policy is the rules of all files, in the order in which they apply.
type Policy struct {
	defaultPartition string
	rules            []*rule
}

type rule struct {
	name     string
	patterns map[string]shell.Patterns // by match key
	script   *regexp.Regexp
	array    *bool
	set      []settings.Assignment
	flags    map[slurmopt.Command]slurmopt.Flags
}

// Request is what a rule can match.
type Request struct {
	Partition, QOS, Account, User, JobName string
	Script                                 []byte // for a step, its command line
	Array                                  bool
}

// Outcome is what the matching rules ask for.
type Outcome struct {
	Set   []settings.Assignment
	Flags map[slurmopt.Command]slurmopt.Flags
}

// Apply gathers the rules that match r. A later rule overrides an earlier one.
func (p Policy) Apply(r Request) Outcome {
	if r.Partition == "" {
		r.Partition = p.defaultPartition
	}
	out := Outcome{Flags: map[slurmopt.Command]slurmopt.Flags{}}
	for _, rule := range p.rules {
		if !rule.matches(r) {
			continue
		}
		for _, a := range rule.set {
			if rule.name != "" {
				a.Origin += " (rule " + rule.name + ")"
			}
			out.Set = append(out.Set, a)
		}
		for command, flags := range rule.flags {
			out.Flags[command] = slices.Concat(out.Flags[command].Beneath(flags), flags)
		}
	}
	return out
}

// Check reports a rule that would stop the submissions which it matches, whatever else does.
func (p Policy) Check() error {
	var ceilings, reactions []settings.Assignment
	for _, rule := range p.rules {
		for _, a := range rule.set {
			switch a.Name {
			case "max-mem":
				ceilings = append(ceilings, a)
			case "on-oom":
				reactions = append(reactions, a)
			}
		}
	}
	var faults []error
	for _, a := range reactions {
		faults = append(faults, settings.Choices{}.Apply(ceilings...).Apply(a).Check())
	}
	return errors.Join(faults...)
}

func (r *rule) matches(req Request) bool {
	for key, patterns := range r.patterns {
		if !patterns.Match(req.values(key)...) {
			return false
		}
	}
	return (r.array == nil || *r.array == req.Array) && (r.script == nil || search(r.script, req.Script))
}

func (r Request) values(key string) []string {
	switch key {
	case "partition":
		return strings.Split(r.Partition, ",")
	case "qos":
		return strings.Split(r.QOS, ",")
	case "account":
		return []string{r.Account}
	case "user":
		return []string{r.User}
	}
	return []string{r.JobName}
}
