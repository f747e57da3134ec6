// Package policy reads the layered TOML files and applies their rules to a request.
package policy

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"xbatch/internal/plan"
	"xbatch/internal/settings"
	"xbatch/internal/shell"
	"xbatch/internal/slurm/options"
)

// Policy is the rules of all files, in the order in which they apply.
type Policy struct {
	Programs settings.Recipes
	// Replaced has a sentence for each file that another of its name has taken the place of.
	Replaced         []string
	defaultPartition condition[string]
	rules            []*rule
}

type rule struct {
	name string
	// builtIn rules cost no look-up, and so see only what was requested.
	builtIn  bool
	patterns map[string]condition[shell.Patterns] // by match key
	numbers  map[string]comparisons
	script   *expression
	array    *bool
	set      []settings.Assignment
	flags    map[options.Command]options.Flags
}

// condition is a value, and where a file gives it.
type condition[T any] struct {
	value  T
	origin string
}

// Outcome is what the matching rules call for.
type Outcome struct {
	Set   []settings.Assignment
	Flags map[options.Command]options.Flags
	// Seen is what the rules have taken the job to be.
	Seen []Fact
}

// Apply gathers the rules that match r. A later rule overrides an earlier one.
func (p Policy) Apply(r Request) Outcome {
	out := Outcome{Flags: map[options.Command]options.Flags{}}
	v := view{Request: r, defaultPartition: p.defaultPartition.value}
	for _, rule := range p.rules {
		if !v.matches(rule) {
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
		v.added = out.Flags[cmp.Or(r.Command, options.Sbatch)].Beneath(r.Given)
	}
	out.Seen = v.seen
	return out
}

// ForEveryJob returns the settings of a job that has requested nothing, and of which nothing is known.
func (p Policy) ForEveryJob() settings.Choices {
	base := settings.Choices{Settings: settings.Default()}
	base.Programs = p.Programs
	return base.Apply(p.Apply(Request{}).Set...)
}

// CheckPartitions reports the names in the site's files that fit none of the cluster's partitions.
func (p Policy) CheckPartitions(names []string) error {
	var faults []error
	given := p.defaultPartition
	if given.value != "" && !slices.Contains(names, given.value) {
		hint := options.Suggest(given.value, names)
		faults = append(faults, fmt.Errorf("%s: there is no partition %q%s", given.origin, given.value, hint))
	}
	for _, rule := range p.rules {
		if c, found := rule.patterns["partition"]; found && !rule.builtIn && !c.value.Match(names...) {
			faults = append(faults, fmt.Errorf("%s: no partition matches %s", c.origin, strings.Join(c.value, ", ")))
		}
	}
	return errors.Join(faults...)
}

// Check reports a rule that would stop the submissions which it matches, whatever else does.
func (p Policy) Check() error {
	var ceilings, reactions, oversized []settings.Assignment
	for _, rule := range p.rules {
		for _, a := range rule.set {
			switch {
			case a.Name == "max-mem" || a.Name == "max-time":
				ceilings = append(ceilings, a)
			case a.Name == "on-oom" || a.Name == "on-timeout":
				reactions = append(reactions, a)
			case len(a.Value) > plan.MaxSize:
				oversized = append(oversized, a)
			}
		}
	}
	var faults []error
	for _, a := range reactions {
		faults = append(faults, settings.Choices{}.Apply(ceilings...).Apply(a).Check())
	}
	largest := p.ForEveryJob().Apply(oversized...)
	faults = append(faults, plan.Plan{Settings: largest.Settings}.CheckSize(largest.Origin))
	return errors.Join(faults...)
}
