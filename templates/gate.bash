# shellcheck shell=bash disable=SC2154,SC2128,SC2178,SC2034,SC2064
# Stops a bash script before its next command. Needs _xb_guard, _xb_socket, _xb_flag (a file that
# exists once the guard has something to say), _xb_counter, _xb_count, and the text of the other
# gate-*.bash files in variables of their names.
#
# It is a DEBUG trap: ERR misses pipes and conditions, and a CHLD trap breaks bash's own parser.
# The trap evaluates text, because calling a function closes the script's process substitutions.

# Arrays, because `set -a` would export anything else.
_xb_last=('') _xb_now=(::::0) _xb_was=(::::0) _xb_command=('') _xb_line=(0) _xb_at=(0) _xb_calm=('') _xb_stop=(0)
_xb_in_trap=('') _xb_told=('') _xb_own_trace=('') _xb_on_error=('') _xb_on_exit=('') _xb_options=('')
_xb_leaving=('') _xb_old=('') _xb_depth=(0)
# A command that concerns the gate, a kill, or the start of a trap.
_xb_rare=('@([st][erh][tao]*|*137*::*|*:[12])')

# Bash 4 has no clock, and looks before every command.
[[ -n ${EPOCHREALTIME-} ]] || _xb_old=4 _xb_check=${_xb_check//EPOCHREALTIME/BASH_VERSION} _xb_look=${_xb_look//EPOCHREALTIME/BASH}
# The exit stands outside the redirection, which the EXIT trap would inherit.
_xb_quiet="{ $_xb_check;} 2>/dev/null||exit \$_xb_stop"
# The guard then stops the script by other means.
_xb_leave="builtin trap '' DEBUG; builtin true 2>/dev/null >|\"\$_xb_flag.off\" || :"

# Asks the guard whether to stop, and with what status. $1 is the answer if it cannot be asked.
# The user's traps are never cut short.
_xb_ask() {
	local _xb_status=0 _xb_where=script _xb_level _xb_pipe=${_xb_now%::*} _xb_before=${_xb_was%::*::*}
	eval "$_xb_split"
	_xb_calm=
	# Bash 4 shows only a trap's first command for what it is. The depth of a trace shows the rest.
	if [[ -n $_xb_old ]]; then
		_xb_level=$({ PS4=+ && set -x && : && set +x; } 2>&1)
		_xb_level=${_xb_level%%[!+]*}
		if [[ $_xb_command == "$_xb_in_trap" ]] && ((_xb_depth == 0 && (_xb_line == 1 || _xb_line == _xb_at))); then
			_xb_depth=${#_xb_level}
		elif ((${#_xb_level} < _xb_depth)); then
			_xb_depth=0 _xb_in_trap=
		fi
		((_xb_depth == 0)) || _xb_in_trap=$_xb_command
	fi
	if [[ $_xb_command == "$_xb_in_trap" ]]; then
		[[ -z $_xb_told ]] || return 0
		_xb_where=trap _xb_told=yes
	fi
	GODEBUG='' GOMAXPROCS=1 "$_xb_guard" gate "$_xb_socket" "$_xb_where" "${_xb_pipe##*::}" "$_xb_at" "$_xb_line" "${_xb_before:0:200}" </dev/null 2>/dev/null || _xb_status=$?
	case $_xb_where:$_xb_status in
	trap:*) ;;
	*:0 | *:85 | *:137 | *:143) _xb_stop=$_xb_status ;;
	*) _xb_stop=$1 ;;
	esac
	((_xb_stop == 0)) || builtin trap '' DEBUG
}

if [[ $- != *v* && -z ${BASH_XTRACEFD-} ]]; then
	[[ $- != *T* ]] || _xb_own_trace=yes
	set -T
	if [[ $- == *x* ]]; then trap "$_xb_quiet" DEBUG; else trap "$_xb_check||exit \$_xb_stop" DEBUG; fi
else
	true >|"$_xb_flag.off"
fi
