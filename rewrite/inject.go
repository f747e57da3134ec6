package rewrite

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"time"

	"xbatch/internal/plan"
	"xbatch/internal/settings"
	"xbatch/internal/slurm/options"
)

// longestWarning is the most that --signal accepts.
const longestWarning = 65535 * time.Second

// Inject returns the options that we add for p, given the policy's defaults, and p with what the
// guard must know about them. It adds nothing that the user has decided.
func Inject(r Request, p plan.Plan, defaults options.Flags) (options.Flags, plan.Plan) {
	var flags options.Flags
	if p.Acts() {
		flags = defaults.Beneath(r.Given)
	}
	given := slices.Concat(flags, r.Given)
	add := func(name, value string) bool {
		if !p.Acts() || given.Covers(name) {
			return false
		}
		flags = append(flags, options.Flag{Name: name, Value: value, HasValue: value != ""})
		return true
	}

	p.Job.Array = given.Has("array")
	requeue, _ := given.Last("requeue", "no-requeue")
	p.Job.NoRequeue = requeue.Name == "no-requeue"
	if p.OnTimeout == settings.Retry {
		p.Job.Partitions = given.Value("partition")
	}
	name, _ := options.WarningSignal(given.Value("signal"))
	if sig, ok := settings.ParseSignal(name); ok && settings.Catchable(sig) {
		p.Job.OwnSignal = sig
	}

	if given.Has("time-min") && p.Acts() && p.Returns() {
		p.Job.WholeLimit = options.TimeLimit(given.Value("time"))
	}
	if shape, err := shapeOf(r, given); err == nil && p.SpareNodes > 0 && p.Acts() {
		add("no-kill", "")
		flags = append(flags, shape.widened(p.SpareNodes)...)
		p.Job.Nodes, p.Job.OurSpread = shape.nodes, shape.tasksPerNode > 0 && !given.Covers("ntasks-per-node")
	}
	if p.OnTimeout != settings.Stop {
		// WINCH is ignored by default, so it harms no job whose guard is missing. Slurm knows
		// it only by number.
		p.Job.OurWarning = add("signal", fmt.Sprintf("B:28@%d", warning(p, given)/time.Second))
	}
	if p.Requeues() || p.HealthCommand != "" {
		add("requeue", "")
	}
	if p.Acts() && !given.Covers("open-mode") && !p.Site.AppendsLogs {
		p.Job.OutputLog = kindOf(given.Value("output"), given)
		p.Job.ErrorLog = kindOf(cmp.Or(given.Value("error"), given.Value("output")), given)
		// A node that fails leaves no time to keep a log, so the guard must find it at the next start.
		areItsOwn := p.Job.OutputLog == plan.OwnLog && p.Job.ErrorLog == plan.OwnLog && !p.Site.FiltersOptions
		if p.Returns() && !p.Job.NoRequeue || areItsOwn {
			p.Job.OurOpenMode = add("open-mode", "append")
		}
	}
	if r.wrapped { // sbatch reads no directives in the text of --wrap, which becomes a file
		flags = append(flags, options.Flag{Name: "ignore-pbs"})
	}
	return flags, p
}

func warning(p plan.Plan, given options.Flags) time.Duration {
	return min(max(p.Warning(options.TimeLimit(given.Value("time"))), time.Second), longestWarning)
}

// kindOf classifies a log by its name, which is "" for Slurm's default.
func kindOf(name string, given options.Flags) plan.Log {
	isArray := given.Has("array")
	switch {
	case name == "" || name == "/dev/null" || options.PatternUses(name, "jJ"):
		return plan.OwnLog
	case isArray && !options.PatternUses(name, "a"):
		return plan.Theirs
	case options.PatternUses(name, "A"):
		return plan.OwnLog
	}
	return plan.FixedLog
}

// logsToEmpty lists the descriptors that a launcher without a guard must empty, as Slurm would have, in a
// first attempt and in a later one.
func logsToEmpty(p plan.Plan) (first, later []string) {
	for i, kind := range []plan.Log{p.Job.OutputLog, p.Job.ErrorLog} {
		if p.Job.OurOpenMode && kind == plan.FixedLog {
			first = append(first, strconv.Itoa(i+1))
		}
		if p.Job.OurOpenMode && kind != plan.Theirs && !p.Resumes() {
			later = append(later, strconv.Itoa(i+1))
		}
	}
	return first, later
}
