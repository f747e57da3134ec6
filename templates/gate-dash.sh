# shellcheck shell=dash disable=SC2154
# Stops a dash script before its next command. Needs the same variables as gate.bash.
#
# dash has only the CHLD trap for this, which would interrupt wait and read.

_xb_arm() { trap '{ _xb_gate; } 2>/dev/null || exit $?' CHLD; }

_xb_gate() {
	local IFS=' ' _xb_key='' _xb_value='' _xb_status=0 _xb_default=0
	while command read -r _xb_key _xb_value && [ "$_xb_key" != oom_kill ]; do :; done <"$_xb_counter"
	[ "$_xb_key" != oom_kill ] || [ "$_xb_value" = "$_xb_count" ] || _xb_default=137
	[ "$_xb_default" != 0 ] || [ -e "$_xb_flag" ] || return 0
	trap - CHLD
	GODEBUG='' GOMAXPROCS=1 "$_xb_guard" gate "$_xb_socket" dash </dev/null || _xb_status=$?
	case $_xb_status in
	0) _xb_arm ;;
	85 | 137 | 143) return "$_xb_status" ;;
	*) return "$_xb_default" ;;
	esac
}

# These run the builtin with the trap off, and add nothing to a trace.
wait() {
	{ local - _xb_status=0; set +x; trap - CHLD; } 2>/dev/null
	command wait "$@" || _xb_status=$?
	_xb_arm
	_xb_gate 2>/dev/null || exit $?
	return "$_xb_status"
}

read() {
	{ local - _xb_status=0; set +x; trap - CHLD; } 2>/dev/null
	# shellcheck disable=SC2162
	command read "$@" || _xb_status=$?
	_xb_arm
	return "$_xb_status"
}

_xb_arm
