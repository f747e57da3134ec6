# shellcheck shell=bash disable=SC2154,SC2128,SC2178
# Stops a bash script before its next command. Needs _xb_guard, _xb_socket, _xb_flag (a file that
# exists once the guard has something to say), _xb_counter and _xb_count.
#
# It is a DEBUG trap: ERR misses pipes and conditions, and a CHLD trap breaks bash's own parser.

# Arrays, because `set -a` would export anything else.
_xb_calm=('') _xb_command=('') _xb_line=(0) _xb_in_trap=('') _xb_told=('') _xb_own_trace=('') _xb_on_error=('')
# Bash 4 has no clock, and looks before every command.
_xb_clock=EPOCHREALTIME
[[ -n ${EPOCHREALTIME-} ]] || _xb_clock=BASH_VERSION

# This runs before every command, so it looks only after a kill or once in 10 ms. Its last
# argument puts $_ back.
_xb_gate() {
	[[ $1 != *137* && ${!_xb_clock%????}$- == "$_xb_calm" && $BASH_COMMAND != [st][er][ta]* && $BASH_COMMAND != "$_xb_command" ]] ||
		_xb_look "$1" || return
	_xb_command=$BASH_COMMAND _xb_line=$BASH_LINENO
}

_xb_arm() {
	case $1 in
	quiet) builtin trap '{ _xb_gate "${PIPESTATUS[*]}" "$_";} 2>/dev/null||exit $?' DEBUG ;;
	*) builtin trap '_xb_gate "${PIPESTATUS[*]}" "$_"||exit $?' DEBUG ;;
	esac
}

_xb_look() {
	local _xb_text=
	[[ $BASH_COMMAND != [st][er][ta]* && $- != *[xv]* ]] || _xb_adapt
	# In a trap bash keeps the last command's text and counts lines afresh.
	[[ $BASH_COMMAND != "$_xb_command" ]] || ((BASH_LINENO[1] >= _xb_line)) || _xb_in_trap=$BASH_COMMAND
	builtin read -r -d '' _xb_text 2>/dev/null <"$_xb_counter" || :
	if [[ $_xb_text == *'oom_kill '* && $_xb_text$'\n' != *"oom_kill $_xb_count"$'\n'* ]]; then
		_xb_ask 137 "$1"
	elif [[ -e $_xb_flag ]]; then
		_xb_ask 0 "$1"
	elif [[ $_xb_clock == EPOCHREALTIME ]]; then
		_xb_calm=${EPOCHREALTIME%????}$-
	fi
}

# Gives way before a command that would make this trap show.
_xb_adapt() {
	case "$BASH_COMMAND " in
	'trap '*' RETURN '*) [[ -n $_xb_own_trace ]] || builtin set +T ;;
	'set -- '*) ;;
	'set'*' -o verbose '* | 'set'*' -v'* | 'set -'[a-zA-Z]v* | 'set -'[a-zA-Z][a-zA-Z]v* | 'set -'[a-zA-Z][a-zA-Z][a-zA-Z]v*) builtin trap '' DEBUG && return ;;
	'set '*[x\$]*) _xb_arm quiet ;;
	esac
	[[ $BASH_COMMAND != 'set -'*T* && $BASH_COMMAND != 'set -o functrace'* ]] || _xb_own_trace=yes
	[[ "$BASH_COMMAND " != 'trap '*' ERR '* ]] || _xb_on_error=yes
	[[ $- != *x* ]] || _xb_arm quiet
	[[ $- != *v* ]] || builtin trap '' DEBUG
}

# Asks the guard whether to stop, and with what status. $1 is the answer if it cannot be asked.
# The user's traps are never cut short.
_xb_ask() {
	local _xb_status=0 _xb_where=script
	_xb_calm=
	if [[ $BASH_COMMAND == "$_xb_in_trap" || $BASH_COMMAND == '( '* || ${BASH_LINENO[${#BASH_LINENO[@]} - 2]} == 1 ]] ||
		[[ $BASH_COMMAND == "$_xb_command" && ${BASH_LINENO[2]} == "$_xb_line" && -n $_xb_on_error ]]; then
		_xb_where=trap _xb_in_trap=$BASH_COMMAND
		[[ -z $_xb_told ]] || return 0
		_xb_told=yes
	fi
	GODEBUG='' GOMAXPROCS=1 "$_xb_guard" gate "$_xb_socket" "$_xb_where" "$2" "$_xb_line" "${BASH_LINENO[2]}" "${_xb_command:0:200}" </dev/null 2>/dev/null || _xb_status=$?
	case $_xb_where:$_xb_status in
	trap:*) return 0 ;;
	*:0 | *:85 | *:137 | *:143) ;;
	*) _xb_status=$1 ;;
	esac
	((_xb_status == 0)) || builtin trap '' DEBUG
	return "$_xb_status"
}

if [[ $- != *v* && -z ${BASH_XTRACEFD-} && -z $(builtin trap -p DEBUG) ]]; then
	[[ $- != *T* ]] || _xb_own_trace=yes
	set -T
	if [[ $- == *x* ]]; then _xb_arm quiet; else _xb_arm plain; fi
fi
