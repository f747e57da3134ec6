package manual

import (
	"fmt"
	"strings"

	"xbatch/internal/settings"
	"xbatch/internal/xflag"
)

// page builds a man page.
type page struct{ strings.Builder }

func newPage(name, purpose string, synopsis ...string) *page {
	p := new(page)
	fmt.Fprintf(p, ".\\\" %s\n.TH %s 1 \"\" xbatch\n.SH NAME\n%s \\- %s\n", notice, strings.ToUpper(name), name, purpose)
	p.literal("SYNOPSIS", synopsis...)
	return p
}

func roff(text string) string {
	return "\\&" + strings.NewReplacer(`\`, `\e`, "-", `\-`, "'", `\(aq`, "´", "").Replace(text) + "\n"
}

func (p *page) section(title string, paragraphs ...string) {
	p.WriteString(".SH " + title + "\n")
	for i, text := range paragraphs {
		if i > 0 {
			p.WriteString(".PP\n")
		}
		p.WriteString(roff(text))
	}
}

func (p *page) literal(title string, lines ...string) {
	p.WriteString(".SH " + title + "\n.nf\n")
	for _, line := range lines {
		p.WriteString(roff(line))
	}
	p.WriteString(".fi\n")
}

func (p *page) item(term, text string) { p.WriteString(".TP\n.B " + roff(term) + roff(text)) }

func (p *page) options(forStep bool) {
	p.section("OPTIONS", "These go among Slurm's options, before the first operand. A setting can also come from, in rising precedence, a policy file, a line such as #XBATCH --on-oom=warn in the script's header, and XBATCH_OPTIONS.")
	for _, action := range xflag.Actions {
		p.item("--x-"+action.Name, action.Help)
	}
	for _, d := range settings.All {
		if forStep || !d.StepOnly {
			p.item(xflag.Usage(d), d.Help+" Default: "+defaultOf(d)+".")
		}
	}
	p.section("VALUES")
	for _, row := range values {
		p.item(row[0], row[1])
	}
	p.section("ENVIRONMENT")
	for _, row := range variables {
		p.item(row[0], row[1])
	}
	p.section("FILES")
	p.item("PREFIX/etc/xbatch/policy.d, /etc/xbatch/policy.d, ~/.config/xbatch/policy.d", "Policy, applied in this order after the built-in set.")
	p.item("~/.local/state/xbatch", "The records that xctl why reads.")
	p.item("PREFIX/libexec/xbatch/guards, ~/.local/share/xbatch", "Unpacked guards, which queued jobs need.")
}

func batchPage() string {
	p := newPage("xbatch", "submit a Slurm job that runs under a guard", "xbatch [OPTION...] [SCRIPT [ARG...]]")
	p.section("DESCRIPTION", "xbatch takes whatever sbatch takes. It submits a generated script that runs yours, unmodified, under a guard. The guard stops the job at its first out-of-memory kill, keeps daemons that were started with srun, and leaves no process behind. When asked, it also checkpoints and requeues the job at its time limit or a preemption.")
	p.options(false)
	p.section("EXIT STATUS", "That of sbatch, or 1 for a fault in a setting or policy, when nothing is submitted.", "A job that the guard stops ends with 137 after an out-of-memory kill, and with 85 when its work is saved but not finished.")
	p.section("COMPATIBILITY", "Slurm 22.05 to 26.05, on Linux for amd64 and arm64. A healthy job differs only as PREFIX/share/doc/xbatch/docs/differences.md lists. If the guard cannot start on a node, the script runs without it.")
	p.literal("EXAMPLES", "xbatch --mem=4G job.sh", "xbatch --time=4:00:00 --x-on-timeout=requeue train.sh", "xbatch --x-explain job.sh")
	p.section("SEE ALSO", "sbatch(1), xrun(1), xctl(1)")
	return p.String()
}

func runPage() string {
	p := newPage("xrun", "run a Slurm step with each task under a guard", "xrun [OPTION...] COMMAND [ARG...]")
	p.section("DESCRIPTION", "xrun takes whatever srun takes. An out-of-memory kill in any task ends the step on every node, and a step that is stopped leaves no process behind. A daemon step returns when its command has, and what that started lives until the allocation ends. The srun of a job that was submitted with xbatch does all this too.")
	p.options(true)
	p.section("EXIT STATUS", "That of srun, or 1 for a fault in a setting or policy. A daemon step gives its command's status, or 124 if it does not become ready.")
	p.section("COMPATIBILITY", "Steps with --pty, --multi-prog, --bcast or a container, and those of MPI launchers, run without the guard.")
	p.literal("EXAMPLES", "xrun -N2 ./simulate", "xrun --x-daemon ./start-workers", "xrun --x-ready-command='redis-cli ping' redis-server")
	p.section("SEE ALSO", "srun(1), xbatch(1), xctl(1)")
	return p.String()
}

func ctlPage() string {
	p := newPage("xctl", "explain jobs, and check scripts, policy and clusters",
		"xctl why [--json] JOB", "xctl check [FILE...]", "xctl doctor [--run [-- OPTION...]]",
		"xctl rehearse [--after DURATION] [--attempts N] SCRIPT [ARG...]", "xctl version")
	p.section("COMMANDS")
	p.item("why", "Shows a job's attempts, the cause of its end and the option to change. An array is summarised by cause.")
	p.item("check", "Prints the mistakes in job scripts and policy files as FILE:LINE:COLUMN: TEXT. Without a file it checks the policy in effect.")
	p.item("doctor", "Says which features work on this cluster, and which line of its configuration would enable the rest. --run also submits a tiny job.")
	p.item("rehearse", "Runs a script under the real guard on this machine, warns it of a time limit, restarts it, and reports who was signalled and how long the save took. It needs neither Slurm nor root.")
	p.section("EXIT STATUS", "0 if all is well, 1 for a finding or a failure, and 2 for a wrong command line.")
	p.literal("EXAMPLES", "xctl why 1234", "xctl check job.sh /etc/xbatch/policy.d", "xctl rehearse --after 10s train.sh")
	p.section("SEE ALSO", "xbatch(1), xrun(1)")
	return p.String()
}
