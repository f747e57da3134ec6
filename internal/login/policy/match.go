package policy

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"xbatch/internal/slurm/options"
)

// Request is a job or a step, as the rules get to see it.
type Request struct {
	Command options.Command
	// Given is the options that the user has given, in any way.
	Given         options.Flags
	User, JobName string
	Script        []byte // for a step, its command line
	// Defaults is nil where the cluster cannot be queried.
	Defaults Defaults
}

// Defaults looks up what Slurm will fill in. Each gives nothing if that cannot be found out.
// A cluster of "" is this machine's.
type Defaults interface {
	Cluster() string
	Partition(cluster string) string
	Account(cluster string) string
	QOS(cluster, account, partition string) string
	TimeLimit(cluster, partition string) string
	Groups() []string
}

// Fact is what the value of one key was taken to be.
type Fact struct{ Key, Value, Source string }

// view is a request with what the rules so far have added to it.
type view struct {
	Request
	defaultPartition string
	added            options.Flags
	// looksUp means that the rule at hand may query the cluster.
	looksUp bool
	seen    []Fact
}

// matches tries all that is free first, so that nothing is looked up for a rule which fails anyway.
func (v *view) matches(r *rule) bool {
	if r.array != nil && *r.array != v.Given.Has("array") || r.script != nil && !r.script.isIn(v.Script) {
		return false
	}
	var open []string
	v.looksUp = false
	for _, key := range matchKeys {
		if holds, known := v.holds(r, key); !holds && known {
			return false
		} else if !holds {
			open = append(open, key)
		}
	}
	v.looksUp = !r.builtIn && v.Defaults != nil
	return !slices.ContainsFunc(open, func(key string) bool {
		holds, _ := v.holds(r, key)
		return !holds
	})
}

// holds tests one key of a rule, and says whether a look-up could change that.
func (v *view) holds(r *rule, key string) (holds, known bool) {
	patterns, byName := r.patterns[key]
	numbers, byNumber := r.numbers[key]
	if !byName && !byNumber {
		return true, true
	}
	fact := v.find(key)
	if fact.Value != "" || v.looksUp {
		v.note(fact)
	}
	if byNumber {
		return numbers.hold(key, fact.Value), fact.Value != ""
	}
	values := strings.Split(fact.Value, ",")
	if key == "job-name" {
		values = []string{fact.Value}
	}
	// A rule may count on what the user has requested, whatever has been filled in since.
	requested := v.Given.Value(key)
	switch key {
	case "partition":
		values = append(values, strings.Split(cmp.Or(requested, v.defaultPartition), ",")...)
	case "account", "qos":
		values = append(values, requested)
	}
	return patterns.value.Match(values...), fact.Value != ""
}

func (v *view) note(fact Fact) {
	v.seen = append(slices.DeleteFunc(v.seen, func(old Fact) bool { return old.Key == fact.Key }), fact)
}

// find works out the value of a key.
func (v *view) find(key string) Fact {
	switch key {
	case "user":
		return Fact{key, v.User, "the submitter"}
	case "job-name":
		return Fact{key, cmp.Or(v.added.Value(key), v.JobName), "the job"}
	case "group":
		return v.lookUp(key, "the submitter's", func() string { return strings.Join(v.Defaults.Groups(), ",") })
	case "nodes":
		return Fact{key, strconv.Itoa(slices.Concat(v.added, v.Given).Nodes()), "the job's options"}
	case "gpus":
		return Fact{key, strconv.Itoa(slices.Concat(v.added, v.Given).GPUs()), "the job's options"}
	}
	option := strings.Replace(key, "cluster", "clusters", 1)
	value := v.Given.Value(option)
	if value != "" {
		return Fact{key, value, "the job's options"}
	}
	if flag, added := v.added.Last(option); added {
		return Fact{key, flag.Value, flag.Origin}
	}
	return v.findDefault(key)
}

func (v *view) findDefault(key string) Fact {
	partition := func() string {
		first, _, _ := strings.Cut(v.find("partition").Value, ",")
		return first
	}
	cluster := slices.Concat(v.added, v.Given).Value("clusters")
	switch {
	case key == "partition" && v.defaultPartition != "":
		return Fact{key, v.defaultPartition, "default-partition"}
	case key == "reservation":
		return Fact{key, "", "the job's options"}
	case strings.Contains(cluster, ",") || strings.EqualFold(cluster, "all"):
		return Fact{key, "", "the default of one of several clusters, which is not looked up"}
	case key == "partition":
		return v.lookUp(key, "the cluster's default", func() string { return v.Defaults.Partition(cluster) })
	case key == "account":
		return v.lookUp(key, "the user's default", func() string { return v.Defaults.Account(cluster) })
	case key == "qos":
		return v.lookUp(key, "the account's default", func() string {
			return v.Defaults.QOS(cluster, v.find("account").Value, partition())
		})
	case key == "time":
		return v.lookUp(key, "the partition's default", func() string {
			return v.Defaults.TimeLimit(cluster, partition())
		})
	}
	return v.lookUp(key, "this cluster", func() string { return v.Defaults.Cluster() })
}

func (v *view) lookUp(key, source string, query func() string) Fact {
	value := ""
	if v.looksUp {
		value = query()
	}
	if value == "" {
		source += ", which could not be found out"
	}
	return Fact{key, value, source}
}
