# shellcheck shell=bash disable=SC2154,SC2034,SC2064
# Gives way before a command that would make the gate show, and notes the script's own traps.
case "$_xb_command " in
'trap '*' RETURN '* | 'trap '*' DEBUG '*) [[ -n $_xb_own_trace ]] || builtin set +T ;;
'set -- '*) ;;
'set'*' -o verbose '* | 'set'*' -v'* | 'set -'[a-zA-Z]v* | 'set -'[a-zA-Z][a-zA-Z]v* | 'set -'[a-zA-Z][a-zA-Z][a-zA-Z]v*) builtin trap '' DEBUG ;;
'set '*[x\$]* | 'shopt '*xtrace*) builtin trap "$_xb_quiet" DEBUG ;;
*)
	[[ $- != *x* || $_xb_options == *x* ]] || builtin trap "$_xb_quiet" DEBUG
	[[ $- != *v* ]] || builtin trap '' DEBUG
	;;
esac
case "$_xb_command " in
'set -'*T* | 'set -o functrace '*) _xb_own_trace=yes ;;
'trap '*' ERR '*) _xb_on_error=yes _xb_on_exit=yes ;;
'trap '*) _xb_on_exit=yes ;;
esac
_xb_options=$-
