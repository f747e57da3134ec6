package xflag

import (
	"cmp"
	"fmt"
	"strings"

	"xbatch/internal/settings"
	"xbatch/internal/shell"
	"xbatch/internal/slurm/options"
)

// Help returns the text of --x-help.
func Help(command options.Command) string {
	var out strings.Builder
	if command == options.Sbatch {
		out.WriteString("usage: xbatch [OPTION...] [SCRIPT [ARG...]]\n\n")
		out.WriteString("Submits a job as sbatch does, to run under the guard.")
	} else {
		out.WriteString("usage: xrun [OPTION...] COMMAND [ARG...]\n\n")
		out.WriteString("Runs a step as srun does, with each task under the guard.")
	}
	fmt.Fprintf(&out, " It takes every\noption of %s, and these before the first operand:\n\n", command)
	for _, action := range Actions {
		fmt.Fprintf(&out, "  --x-%s\n%s", action.Name, wrap(action.Help))
	}
	for _, d := range settings.All {
		if d.StepOnly && command == options.Sbatch {
			continue
		}
		help := d.Help
		value := d.Get(settings.Default())
		if value != "" {
			help += " Default: " + value + "."
		}
		fmt.Fprintf(&out, "  %s\n%s", Usage(d), wrap(help))
	}
	out.WriteString("\nA setting can also come from, in rising precedence, a policy file, a line\n" +
		"\"#XBATCH --on-oom=warn\" in the script's header, and XBATCH_OPTIONS.\n")
	return out.String()
}

// Usage spells a setting's flag with its values.
func Usage(d settings.Setting) string {
	if d.IsSwitch() {
		return fmt.Sprintf("--x-%s[=%s]", d.Name, d.Syntax())
	}
	return fmt.Sprintf("--x-%s=%s", d.Name, d.Syntax())
}

func wrap(text string) string {
	const indent, width = "     ", 78
	var out strings.Builder
	line := indent
	for word := range strings.FieldsSeq(text) {
		if len(line)+1+len(word) > width {
			out.WriteString(line + "\n")
			line = indent
		}
		line += " " + word
	}
	return out.String() + line + "\n"
}

// Explain returns the text of --x-explain. base names the origin of what nothing assigned.
func Explain(c settings.Choices, base string, added options.Flags) string {
	var out strings.Builder
	for _, d := range settings.All {
		value, origin := cmp.Or(d.Get(c.Settings), "none"), cmp.Or(c.Origin(d.Name), base)
		if len(value) > 12 {
			value += "\n" + strings.Repeat(" ", 32)
		}
		fmt.Fprintf(&out, "%-19s %-12s %s\n", d.Name, value, origin)
	}
	if len(added) > 0 {
		out.WriteString("\nadded for Slurm: " + shell.Join(added.Words()) + "\n")
	}
	return out.String()
}
