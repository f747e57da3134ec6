# shellcheck shell=bash disable=SC2154,SC2034
# In a trap bash keeps the text of the last command, which may be a subshell. It counts lines
# afresh, except in an ERR trap.
if ((_xb_line < _xb_at)) || [[ $_xb_command == '( '* || $_xb_line == "$_xb_at" && -n $_xb_on_error ]]; then
	_xb_in_trap=$_xb_command
	# The first command of an EXIT trap is the last moment to leave it as it is.
	if ((_xb_line <= 2)) && [[ -n $_xb_on_exit && -n $(builtin trap -p EXIT) ]]; then eval "$_xb_bare"; fi
fi
