package world

import (
	"slices"
	"syscall"
	"testing"
	"time"

	"xbatch/internal/plan"
	"xbatch/internal/settings"
	"xbatch/internal/shell"
)

// submission is what stays the same in all attempts.
type submission struct {
	plan  plan.Plan
	flags []settings.Assignment
	nodes []string
	habits
}

// habits are how the script and its programs behave.
type habits struct {
	Script  shape
	Traps   traps
	Errexit bool
	Program program
	// Units is how long the work is, and Status how it ends by itself.
	Units, Status int
	// Prints is the layout of the time that starts each of its lines, or "" if it prints none.
	Prints  string
	Resumes bool
	// HasNoRecord means that the nodes cannot write the owner's home.
	HasNoRecord bool
	// HasMonitor means that one prints to the log all the time, and HasNoLog that the guard cannot read that.
	HasMonitor, HasNoLog bool
}

// A choice is given in one of that many jobs.
type choice struct {
	setting string
	oneIn   int
	values  []string
}

var choices = []choice{
	{"guard", 8, []string{"observe", "observe", "off"}},
	{"on-oom", 2, []string{"abort", "warn", "retry", "retry"}},
	{"max-mem", 1, []string{"1G", "3G", "64G"}},
	{"on-timeout", 1, []string{"stop", "checkpoint", "requeue", "requeue", "requeue", "retry"}},
	{"max-time", 1, []string{"2m", "3m", "1h"}},
	{"warn-before", 2, []string{"20s"}},
	{"done-command", 5, []string{"finished"}},
	{"on-preempt", 1, []string{"stop", "continue", "checkpoint"}},
	{"checkpoint-signal", 12, []string{"USR1"}},
	{"checkpoint-process", 12, []string{"solver"}},
	{"checkpoint-command", 8, []string{"touch STOP"}},
	{"stall-timeout", 3, []string{"40s"}},
	{"startup-timeout", 5, []string{"30s", "90s"}},
	{"progress-pattern", 6, []string{"unit"}},
	{"stall-factor", 6, []string{"5"}},
	{"on-stall", 1, []string{"abort", "warn", "requeue", "restart"}},
	{"progress-files", 5, []string{"state"}},
	{"stack-command", 3, []string{"stack"}},
	{"on-failure", 2, []string{"abort", "requeue", "restart", "restart"}},
	{"spare-nodes", 3, []string{"1"}},
	{"max-failures", 3, []string{"0", "1"}},
	{"health-command", 4, []string{"healthy"}},
	{"prelude", 8, []string{"prepare"}},
	{"max-restarts", 3, []string{"0", "1", "2"}},
	{"stop-timeout", 6, []string{"1s", "10s"}},
	{"shell-traps", 4, []string{"false"}},
	{"ready-command", 2, []string{"ready"}},
}

// The world gives these settings one value each, or they never reach a decision.
var otherSettings = shell.Patterns{
	"supervisors", "launchers", "mpi-launchers", "never-signal", "filters", "monitors",
	"scratch", "daemon", "daemon-commands", "ready-timeout", "launch-timeout", "health-timeout",
	"summary", "report-to", "mark", "clean-env", "notify-command", "halt-after",
}

func TestWorldKnowsEverySetting(t *testing.T) {
	known := slices.Clone(otherSettings)
	for _, c := range choices {
		known = append(known, c.setting)
	}
	for _, setting := range settings.All {
		if !known.Match(setting.Name) {
			t.Errorf("add %s to choices, or to otherSettings if no guard decides by it", setting.Name)
		}
	}
}

func (w *world) submit() {
	j := &w.job
	for _, c := range choices {
		if w.oneIn(c.oneIn) {
			j.flags = append(j.flags, settings.Assignment{Name: c.setting, Value: pick(w, c.values...)})
		}
	}
	chosen := settings.Choices{Settings: policy()}.Apply(j.flags...)
	j.nodes = pick(w, []string{"n1"}, []string{"n1", "n2"})
	if chosen.Guard != settings.On || len(j.nodes) == 1 {
		chosen.SpareNodes = 0
	}
	w.promise(chosen.Check() == nil, "the world submits what xbatch would refuse")
	j.plan.Settings = chosen.Settings
	j.habits = habits{
		Script:      pick(w, shapes...),
		Traps:       traps{Exit: w.oneIn(3), Term: w.oneIn(6), Save: w.oneIn(8)},
		Errexit:     w.oneIn(2),
		Program:     pick(w, programs...),
		Units:       pick(w, 2, 8, 8, 16, 40, 60),
		Status:      pick(w, 0, 0, 0, 0, 0, 0, exitSaved, exitBroken),
		Prints:      pick(w, "", "", "-", time.DateTime),
		Resumes:     !w.oneIn(3),
		HasNoRecord: w.oneIn(12),
		HasMonitor:  w.oneIn(4),
		HasNoLog:    w.oneIn(8),
	}
	w.completePlan(&j.plan)
	w.setUpController()
}

func policy() settings.Settings {
	s := settings.Default()
	s.Supervisors = shell.Patterns{"jupyter"}
	s.Launchers = shell.Patterns{"conda"}
	s.MPILaunchers = shell.Patterns{"mpirun"}
	s.NeverSignal = shell.Patterns{"tee"}
	s.Filters = shell.Patterns{"tee"}
	s.Programs = recipes
	return s
}

func (w *world) completePlan(p *plan.Plan) {
	p.Site.KillWait = 30 * time.Second
	p.Site.SignalsAll = w.oneIn(6)
	p.Script.CopiesFromScratch = w.oneIn(10)
	p.Job = plan.Job{Node: "n1", NoRequeue: w.oneIn(12), OwnOnOOM: w.oneIn(2), OwnStall: !w.oneIn(4)}
	if p.Guard != settings.Off {
		p.Job.Socket = "socket"
	}
	if w.oneIn(8) {
		p.Job.OwnSignal = syscall.SIGURG
	}
	p.Job.ComesBack = p.Acts() && p.Returns()
	p.Job.OurWarning = p.Acts() && p.OnTimeout != settings.Stop && p.Job.OwnSignal == 0
}
