# shellcheck shell=bash disable=SC2154,SC2034
# In a trap bash keeps the text of the last command, which may be a subshell. It counts lines
# afresh, except in an ERR trap.
if ((_xb_line < _xb_at)) || [[ $_xb_command == '( '* || $_xb_line == "$_xb_at" && -n $_xb_on_error ]]; then
	_xb_in_trap=$_xb_command
	# From its second command on, any DEBUG trap changes the status of a bare `exit` in an EXIT trap.
	if ((_xb_line <= 2)) && [[ -n $_xb_on_exit && -n $(builtin trap -p EXIT) ]]; then
		case $(builtin trap -p EXIT && builtin declare -f && builtin echo .) in
		*exit[\;\'\}$'\n']* | *'exit '[\;\'\}\)\&\|\#$'\n']*) builtin trap '' DEBUG ;;
		esac
	fi
fi
