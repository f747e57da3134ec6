package plan

import (
	_ "embed" // for builtin
	"encoding/base64"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"xbatch/internal/settings"
)

const (
	srunFlagsField = "job.srun-flags"
	optionsField   = "job.options"
)

type field struct {
	name  string
	value settings.Value
}

func (p *Plan) fields() []field {
	var all []field
	for _, s := range settings.All {
		all = append(all, field{s.Name, s.Bind(&p.Settings)})
	}
	text := func(to *string) settings.Value { return settings.Text(to, "") }
	return append(all,
		field{"programs", &p.Programs},
		field{"chose-signal", settings.Switch(&p.ChoseSignal)},
		field{"install.guard-dir", text(&p.Install.GuardDir)},
		field{"install.guard-owner", text(&p.Install.GuardOwner)},
		field{"install.record-dir", text(&p.Install.RecordDir)},
		field{"install.slurm-dir", text(&p.Install.SlurmDir)},
		field{"install.srun", text(&p.Install.Srun)},
		field{"install.off-switch", text((*string)(&p.Install.OffSwitch))},
		field{"job.array", settings.Switch(&p.Job.Array)},
		field{"job.no-requeue", settings.Switch(&p.Job.NoRequeue)},
		field{"job.own-on-oom", settings.Switch(&p.Job.OwnOnOOM)},
		field{"job.own-stall", settings.Switch(&p.Job.OwnStall)},
		field{"job.our-warning", settings.Switch(&p.Job.OurWarning)},
		field{"job.our-open-mode", settings.Switch(&p.Job.OurOpenMode)},
		field{"job.output-log", text((*string)(&p.Job.OutputLog))},
		field{"job.error-log", text((*string)(&p.Job.ErrorLog))},
		field{"job.own-signal", settings.Signal(&p.Job.OwnSignal)},
		field{srunFlagsField, text(&p.Job.SrunFlags)},
		field{optionsField, text(&p.Job.Options)},
		field{"job.partitions", text(&p.Job.Partitions)},
		field{"job.whole-limit", settings.Duration(&p.Job.WholeLimit)},
		field{"job.nodes", settings.Count(&p.Job.Nodes)},
		field{"job.our-spread", settings.Switch(&p.Job.OurSpread)},
		field{"job.command-line", text(&p.Job.CommandLine)},
		field{"job.whole-array", text(&p.Job.WholeArray)},
		field{"job.may-skip", settings.Switch(&p.Job.MaySkip)},
		field{"job.hidden", text(&p.Job.Hidden)},
		field{"job.is-crowded", settings.Switch(&p.Job.IsCrowded)},
		field{"job.killed-before", settings.Switch(&p.Job.KilledBefore)},
		field{"job.comes-back", settings.Switch(&p.Job.ComesBack)},
		field{"job.report-name", text(&p.Job.ReportName)},
		field{"job.id", text(&p.Job.ID)},
		field{"job.submission", text(&p.Job.Submission)},
		field{"job.address", text(&p.Job.Address)},
		field{"job.node", text(&p.Job.Node)},
		field{"job.socket", text(&p.Job.Socket)},
		field{"script.tested", text(&p.Script.Tested)},
		field{"script.waits-for-one", settings.Switch(&p.Script.WaitsForOne)},
		field{"script.wait-line", settings.Count(&p.Script.WaitLine)},
		field{"script.tests-wait", settings.Switch(&p.Script.TestsWait)},
		field{"script.awaits-all", settings.Switch(&p.Script.AwaitsAll)},
		field{"script.copies-from-scratch", settings.Switch(&p.Script.CopiesFromScratch)},
		field{"site.counts-addresses", settings.Switch(&p.Site.CountsAddresses)},
		field{"site.polls-memory", settings.Switch(&p.Site.PollsMemory)},
		field{"site.kill-wait", settings.Duration(&p.Site.KillWait)},
		field{"site.signals-all", settings.Switch(&p.Site.SignalsAll)},
		field{"site.tracks-groups", settings.Switch(&p.Site.TracksGroups)},
		field{"site.test-exec", settings.Switch(&p.Site.TestExec)},
		field{"site.kills-step", settings.Switch(&p.Site.KillsStep)},
		field{"site.mpi", text(&p.Site.MPI)},
		field{"step.our-name", settings.Switch(&p.Step.OurName)},
		field{"step.job-name", text(&p.Step.JobName)},
		field{"step.our-exit-code", settings.Switch(&p.Step.OurExitCode)},
		field{"step.time-limit", settings.Duration(&p.Step.TimeLimit)},
		field{"step.may-abort", settings.Switch(&p.Step.MayAbort)},
		field{"step.after-kill", settings.Switch(&p.Step.AfterKill)},
		field{"step.try", text(&p.Step.Try)},
		field{"step.memory", text(&p.Step.Memory)},
		field{"step.token", text(&p.Step.Token)},
		field{"step.output", text(&p.Step.Output)},
		field{"step.opens-output", settings.Switch(&p.Step.OpensOutput)},
		field{"step.error", text(&p.Step.Error)},
	)
}

// builtin is the settings that the built-in policy gives every job, as lines of a plan.
//
//go:generate go run xbatch/internal/dev/builtin
//go:embed builtin.txt
var builtin string

// BuiltIn returns the plan of a job that has only the built-in policy.
func BuiltIn() Plan {
	p, _ := FromChanges(nil) // a test keeps builtin sound
	return p
}

// Lines spells the plan as name=value lines, leaving out what is empty. A value that is not
// printable text is written as a Go string, so a line holds any bytes and no line break.
func (p Plan) Lines() []string { return p.linesOver(Plan{}) }

// Changes is like Lines, but leaves out what this build gives every job. A site's plugins search
// job scripts for words, and would find those of our lists.
func (p Plan) Changes() []string { return p.linesOver(BuiltIn()) }

func (p Plan) linesOver(base Plan) []string {
	var lines []string
	usual := base.fields()
	for i, f := range p.fields() {
		value, was := f.value.String(), usual[i].value.String()
		if value == was {
			continue
		}
		more, extends := strings.CutPrefix(value, was+",")
		if extends && was != "" && f.isList() {
			value = settings.Inherited + "," + more
		}
		lines = append(lines, f.name+"="+quoteIfNeeded(value))
	}
	return lines
}

func (f field) isList() bool {
	setting, found := settings.Find(f.name)
	return found && setting.IsList() || f.name == "programs"
}

func quoteIfNeeded(value string) string {
	quoted := strconv.Quote(value)
	if quoted == `"`+value+`"` && strings.TrimSpace(value) == value {
		return value
	}
	return quoted
}

// FromChanges is the inverse of Changes.
func FromChanges(lines []string) (Plan, error) {
	_, usual, _ := strings.Cut(strings.TrimSpace(builtin), "\n") // its first line is a notice
	return FromLines(append(strings.Split(usual, "\n"), lines...))
}

// FromLines is the inverse of Lines. It passes over names that it does not know, so that a command
// can find the guard of a job that another build has submitted.
func FromLines(lines []string) (Plan, error) {
	var p Plan
	fields := p.fields()
	for _, line := range lines {
		name, value, ok := strings.Cut(line, "=")
		if !ok {
			return Plan{}, fmt.Errorf("%q is no line of a plan", line)
		}
		i := slices.IndexFunc(fields, func(f field) bool { return f.name == name })
		if i < 0 {
			continue
		}
		unquoted, err := strconv.Unquote(value)
		if err == nil && value[0] == '"' {
			value = unquoted
		}
		if err := fields[i].value.Set(value); err != nil {
			return Plan{}, fmt.Errorf("%s: %w", name, err)
		}
	}
	return p, nil
}

// Pack spells the plan as one word, which survives scripts that handle `env` carelessly.
func (p Plan) Pack() string {
	return base64.RawURLEncoding.EncodeToString([]byte(strings.Join(p.Lines(), "\n")))
}

// Unpack is the inverse of Pack.
func Unpack(word string) (Plan, error) {
	text, err := base64.RawURLEncoding.DecodeString(word)
	if err != nil {
		return Plan{}, fmt.Errorf("damaged plan: %w", err)
	}
	return FromLines(strings.Split(string(text), "\n"))
}
