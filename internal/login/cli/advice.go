package cli

import (
	"fmt"
	"slices"
	"strings"

	"xbatch/internal/job"
	"xbatch/internal/plan"
	"xbatch/internal/settings"
	"xbatch/internal/settings/xflag"
	"xbatch/internal/shell"
	"xbatch/internal/slurm/options"
	"xbatch/rewrite"
)

// Notes lists what a script requests and will not get.
func (d Decision) Notes(r rewrite.Request) []string {
	if d.Guard == settings.Off {
		return nil
	}
	added, p := d.Plan(r, plan.Install{}, job.Site{})
	return notes(d, p, slices.Concat(added, r.Given), nil)
}

// notes lists what the user has requested and will not get.
func notes(d Decision, p plan.Plan, given options.Flags, operands []string) []string {
	var all []string
	if d.noSpares != nil {
		all = append(all, d.noSpares.Error())
	}
	if p.Requeues() && p.Job.NoRequeue {
		all = append(all, "--no-requeue wins: the guard will not requeue this job")
	}
	if !p.Acts() && (p.Checkpoints() || p.Requeues()) {
		all = append(all, "guard is observe ("+d.Origin("guard")+"), "+
			"so the job will not be checkpointed or requeued: add --x-guard=on")
	}
	if d.UserGave("on-stall") && !p.Watches() {
		all = append(all, "on-stall does nothing by itself: also set stall-timeout, to a duration such as 30m")
	}
	var size job.Megabytes
	mem, _ := given.Last("mem", "mem-per-cpu")
	if p.OnOOM == settings.Retry && size.Set(mem.Value) == nil && size >= p.MaxMem {
		const format = "max-mem (%s) is not above %s, so the job will not be retried: raise it"
		all = append(all, fmt.Sprintf(format, p.MaxMem, mem.Word()))
	}
	for _, arg := range operands {
		name, _, _ := strings.Cut(arg, "=")
		if slices.Contains(xflag.Spellings(false), name) {
			all = append(all, name+" follows the script, so it is the script's argument: put it before")
		}
	}
	return all
}

// policyHint follows a refusal, which may be of an option that the user has never seen.
func policyHint(added options.Flags) string {
	var withOrigin []string
	for _, f := range added {
		if f.Origin != "" {
			withOrigin = append(withOrigin, fmt.Sprintf("%s (%s)", shell.Quote(f.Word()), f.Origin))
		}
	}
	if len(withOrigin) == 0 {
		return ""
	}
	return "policy added " + strings.Join(withOrigin, ", ") + "; an option of your own takes the place of each"
}
