# shellcheck shell=bash disable=SC2154,SC2034,SC2064
# Gives way before a command that would make the gate show, and notes the script's own traps.
case "$_xb_command " in
'trap '*' RETURN '*) [[ -n $_xb_own_trace ]] || builtin set +T ;;
'trap '*' DEBUG '*) _xb_leaving=yes && { [[ -n $_xb_own_trace ]] || builtin set +T; } ;;
'set -- '*) ;;
'set'*' -o verbose '* | 'set'*' -v'* | 'set -'[a-zA-Z]v* | 'set -'[a-zA-Z][a-zA-Z]v* | 'set -'[a-zA-Z][a-zA-Z][a-zA-Z]v*) _xb_leaving=yes ;;
'set '*[x\$]* | 'shopt '*xtrace*) builtin trap "$_xb_quiet" DEBUG ;;
*)
	[[ $- != *x* || $_xb_options == *x* ]] || builtin trap "$_xb_quiet" DEBUG
	[[ $- != *v* ]] || _xb_leaving=yes
	;;
esac
case "$_xb_command " in
'set -'*T* | 'set -o functrace '*) _xb_own_trace=yes ;;
'trap '*' ERR '*) _xb_on_error=yes _xb_on_exit=yes ;;
'trap '*) _xb_on_exit=yes ;;
esac
# Under bash 4 the gate would change a bare `exit` in any EXIT trap, and close the process
# substitution of an eval or a sourced file.
if [[ -n $_xb_old ]]; then
	case $_xb_command in
	'trap '*) eval "$_xb_bare" ;;
	eval\ *[\<\>]\(* | source\ *\ [\<\>]\(* | .\ *\ [\<\>]\(*) _xb_leaving=yes ;;
	esac
fi
_xb_options=$-
