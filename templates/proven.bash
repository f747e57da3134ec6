# shellcheck shell=bash disable=SC2154
# Needs _xb_peer, the pid of a guard of this job if this is its node. It is for guard.bash.

# Succeeds if the guard is certain to start with these arguments: the same file is running here, and
# no limit is in the way. _xb_origin is then a copy of what this shell was started with.
_xb_proven() {
	local IFS='' unlimited=$((1 << 62)) _xb_limit _xb_text
	# Before 5.2, bash would read these files a byte at a time.
	((BASH_VERSINFO[0] * 100 + BASH_VERSINFO[1] >= 502)) || return
	[[ /proc/$_xb_peer/exe -ef $_xb_file ]] && mapfile -s 1 _xb_limit </proc/self/limits || return
	# The soft limits on data and address space, then on the stack, processes and files.
	((${_xb_limit[2]:26:20} == unlimited && ${_xb_limit[9]:26:20} == unlimited)) || return
	((${_xb_limit[3]:26:20} >= 8 << 20 && ${_xb_limit[6]:26:20} >= 4096 && ${_xb_limit[7]:26:20} >= 256)) || return
	mapfile -d '' _xb_text </proc/self/status && mapfile -d '' -O 1 _xb_text </proc/self/environ || return
	# The copy must fit in a variable and beside the arguments, and hold no separator yet.
	_xb_origin=${_xb_text[*]}$*
	[[ ${#_xb_origin} -lt 120000 && $_xb_origin != *$'\036'* ]] || return
	IFS=$'\036'
	_xb_origin="copy$IFS${_xb_text[*]}"
}
