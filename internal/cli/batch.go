package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"xbatch/internal/lint"
	"xbatch/internal/plan"
	"xbatch/internal/proc"
	"xbatch/internal/settings"
	"xbatch/internal/shell"
	"xbatch/internal/slurm"
	"xbatch/internal/slurmopt"
	"xbatch/internal/submit"
	"xbatch/internal/ui"
	"xbatch/internal/xflag"
	"xbatch/rewrite"
	"xbatch/templates"
)

const say ui.Printer = "xbatch"

// Batch is xbatch.
func Batch(args []string, env proc.Env) proc.Status {
	b := batch{env: withoutParentJob(env)}
	status, err := b.run(args)
	if err != nil {
		say.Errors(err)
		if b.refused {
			say.Hint("nothing was submitted; --x-guard=off submits the script as it is, and reads no policy")
		}
		if status.OK() {
			status.Code = 1
		}
	}
	return status
}

type batch struct {
	env     proc.Env
	sbatch  slurm.Program
	missing error // why there is no sbatch, which only a submission needs
	line    xflag.Line
	source  submit.Source
	refused bool
}

func (b *batch) run(args []string) (proc.Status, error) {
	b.sbatch, b.missing = slurm.Find("sbatch", b.env)
	if b.sbatch.Again {
		return proc.Status{}, b.sbatch.Exec(args, b.env)
	}
	scanner := b.sbatch.Scanner(slurmopt.Sbatch, b.env)
	var flagErr, err error
	b.line, flagErr = xflag.Split(scanner, args)
	line := b.line.Slurm
	switch {
	case b.line.Help:
		_, err := fmt.Print(xflag.Help(slurmopt.Sbatch))
		return proc.Status{}, err
	case b.line.Unparsed != nil || line.Informs() || line.Flags().Has("external"):
		return b.untouched(flagErr, b.line.Unparsed)
	case xflag.TurnsOff(b.line.Set) && !b.line.DryRun && !b.line.Explain:
		return b.untouched(flagErr, nil)
	case flagErr != nil && len(line.Operands()) == 0 && !line.Flags().Has("wrap"):
		return proc.Status{}, flagErr // rather than wait for a script on the terminal
	}
	if b.source, err = submit.Read(line, b.env); errors.Is(err, submit.ErrEndless) {
		return proc.Status{}, err
	} else if err != nil || rewrite.IsGenerated(b.source.Script) {
		return b.untouched(flagErr, err)
	}
	request, err := rewrite.Read(scanner, line, b.source.Script, b.env.Lookup)
	if ui.OnTerminal() && !line.Flags().Has("quiet") {
		for _, finding := range lint.Script(b.source.Name, request) {
			say.Note(finding.String())
		}
	}
	if err != nil {
		return b.untouched(flagErr, err)
	}
	decision, err := DecideBatch(b.source.Name, request, b.line.Set, b.env)
	if err := errors.Join(err, flagErr); err != nil {
		b.refused = flagErr == nil
		return proc.Status{}, err
	}
	return b.guarded(request, decision)
}

// DecideBatch is Decide for the script called name.
func DecideBatch(name string, r rewrite.Request, flags []settings.Assignment, env proc.Env) (Decision, error) {
	return Decide(requestFor(r.Given, filepath.Base(name), r.Script), Layers{File: name, Header: r.Header, Flags: flags}, env)
}

// Plan freezes a decision for the job. It returns the options to add.
func (d Decision) Plan(r rewrite.Request, install plan.Install, env proc.Env) (slurmopt.Flags, plan.Plan) {
	job := plan.Job{SrunFlags: shell.Join(d.Flags[slurmopt.Srun].Words()), Options: env.Get(settings.OptionsVariable)}
	return rewrite.Inject(r, plan.Plan{Settings: d.Settings, Install: install, Job: job}, d.Flags[slurmopt.Sbatch])
}

func (b *batch) guarded(request rewrite.Request, d Decision) (proc.Status, error) {
	if b.line.Explain {
		added, _ := d.Plan(request, plan.Install{}, b.env)
		if _, err := fmt.Print(xflag.Explain(d.Choices, "default", added)); err != nil || !b.line.DryRun {
			return proc.Status{}, err
		}
	}
	if d.Guard == settings.Off {
		return b.untouched(nil, nil)
	}
	if why := obstacle(request); why != "" {
		say.Note("the job will run without the guard: " + why)
		return b.untouched(nil, nil)
	}
	install, err := Locate(b.env, filepath.Dir(b.sbatch.Path))
	if err != nil {
		say.Note("the job will run without the guard: " + err.Error())
	}
	added, p := d.Plan(request, install, b.env)
	for _, note := range notes(d, p, b.line.Slurm) {
		say.Note(note)
	}
	generated := rewrite.Script(request, p, added)
	if b.line.DryRun {
		_, err := os.Stdout.Write(generated)
		return proc.Status{}, err
	}
	if b.missing != nil {
		return proc.Status{}, b.missing
	}
	status, err := submit.Submission{
		Sbatch: b.sbatch, Line: b.line.Slurm, Given: slices.Concat(added, request.Given),
		Source: b.source, Generated: generated, Env: b.env,
	}.Run()
	if errors.Is(err, submit.ErrUnfit) {
		say.Note("trying without the guard: " + err.Error())
		return b.untouched(nil, nil)
	}
	return status, err
}

// notes lists what the user has asked for and will not get.
func notes(d Decision, p plan.Plan, line slurmopt.Line) []string {
	var all []string
	if p.Requeues() && p.Job.NoRequeue {
		all = append(all, "--no-requeue wins: the guard will not requeue this job")
	}
	if !p.Acts() && (p.Checkpoints() || p.Requeues()) {
		all = append(all, "guard is observe ("+d.Origin("guard")+"), so the job will not be checkpointed or requeued: add --x-guard=on")
	}
	for _, arg := range line.Operands() {
		if name, _, _ := strings.Cut(arg, "="); slices.Contains(xflag.Spellings(false), name) {
			all = append(all, name+" follows the script, so it is the script's argument: put it before")
		}
	}
	return all
}

func obstacle(r rewrite.Request) string {
	if slices.ContainsFunc(r.Given, rewrite.IsContainer) {
		return "it runs in a container"
	}
	if len(shell.Interpreter(r.Script)) == 0 {
		return "its #! line names no interpreter"
	}
	if _, err := os.Stat(templates.Bash); err != nil {
		return "this machine has no " + templates.Bash
	}
	return ""
}

// untouched leaves the submission to sbatch, which has its own words for what we could not read.
func (b *batch) untouched(flagErr, unread error) (proc.Status, error) {
	switch {
	case flagErr != nil:
		return proc.Status{}, flagErr
	case (b.line.DryRun || b.line.Explain) && unread != nil:
		return proc.Status{}, fmt.Errorf("this would go to sbatch as it is: %w", unread)
	case b.line.DryRun:
		_, err := os.Stdout.Write(b.source.Script)
		return proc.Status{}, err
	case b.line.Explain:
		_, err := fmt.Println("this would go to sbatch as it is")
		return proc.Status{}, err
	case b.missing != nil:
		return proc.Status{}, b.missing
	}
	return proc.Status{}, submit.Untouched(b.sbatch, b.line.Slurm, b.source, b.env)
}

// withoutParentJob keeps a job that submits another from passing on what is only true of itself.
func withoutParentJob(env proc.Env) proc.Env {
	if parent, err := plan.Unpack(env.Get(plan.JobVariable)); err == nil {
		dirs := slices.DeleteFunc(strings.Split(env.Get("PATH"), ":"), func(dir string) bool { return dir == parent.Install.Shims() })
		env = env.With("PATH=" + strings.Join(dirs, ":"))
	}
	// Slurm sets the count only once it is above zero.
	return env.Without(plan.JobVariable, plan.AttemptVariable, plan.LastCauseVariable, "SLURM_RESTART_COUNT")
}
