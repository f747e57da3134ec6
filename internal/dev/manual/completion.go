package manual

import (
	"fmt"
	"slices"
	"strings"

	"xbatch/internal/settings"
	"xbatch/internal/settings/xflag"
	"xbatch/internal/slurm/options"
)

const (
	ctlWords = "why rerun status checkpoint check rehearse review report doctor version"
	ctlFlags = "--after= --all --attempts= --by= --dry-run --flags= --golden= --group= --help --html " +
		"--json --new-env --openmetrics --policy= --reports= --requeue --run --since= --stop --update --user= --wait="
)

// flags lists Slurm's long options and ours, with "=" after those that need a value.
func flags(command options.Command) string {
	ours := xflag.Spellings(command == options.Srun)
	for i, flag := range ours {
		if d, ok := settings.Find(strings.TrimPrefix(flag, "--x-")); ok && !d.IsSwitch() {
			ours[i] += "="
		}
	}
	return strings.Join(slices.Concat(options.Spellings(command), ours), " ")
}

// choices spells an arm of a case statement for each setting that takes one of a few words.
func choices(format string) string {
	var out strings.Builder
	for _, d := range settings.All {
		syntax := d.Syntax()
		if syntax == strings.ToLower(syntax) {
			fmt.Fprintf(&out, format, d.Name, strings.ReplaceAll(syntax, "|", " "))
		}
	}
	return out.String()
}

func bashCompletion() string {
	return "# shellcheck shell=bash\n# " + notice + `

_xbatch() {
	local word=${COMP_WORDS[COMP_CWORD]} flag='' words=''
	if [[ $word == = ]]; then
		flag=${COMP_WORDS[COMP_CWORD - 1]} word=''
	elif [[ ${COMP_WORDS[COMP_CWORD - 1]} == = ]]; then
		flag=${COMP_WORDS[COMP_CWORD - 2]}
	fi
	case $flag:${1##*/}:$word in
` + choices("\t--x-%s:*) words='%s' ;;\n") + `	--partition:*) words=$(sinfo -h -o %R 2>/dev/null) ;;
	:xbatch:-*) words='` + flags(options.Sbatch) + `' ;;
	:xrun:-*) words='` + flags(options.Srun) + `' ;;
	:xctl:-*) words='` + ctlFlags + `' ;;
	:xctl:*) ((COMP_CWORD > 1)) || words='` + ctlWords + `' ;;
	esac
	mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")
	[[ ${COMPREPLY[0]-} != *= ]] || compopt -o nospace 2>/dev/null
}

complete -o default -F _xbatch xbatch xrun xctl
`
}

func zshCompletion() string {
	return "#compdef xbatch xrun xctl\n# " + notice + `

local -a flags
case $service:$PREFIX in
` + choices("*:--x-%s=*) compset -P '*='; compadd %s ;;\n") +
		`*:--partition=*) compset -P '*='; compadd $(sinfo -h -o %R 2>/dev/null) ;;
*:--*=*) compset -P '*='; _files ;;
xbatch:-*) flags=(` + flags(options.Sbatch) + `) ;;
xrun:-*) flags=(` + flags(options.Srun) + `) ;;
xctl:-*) flags=(` + ctlFlags + `) ;;
xctl:*) if ((CURRENT == 2)); then compadd ` + ctlWords + `; else _files; fi ;;
*) _files ;;
esac
compadd -S '' -- ${(M)flags:#*=}
compadd -- ${flags:#*=}
`
}
