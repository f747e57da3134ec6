# shellcheck shell=bash disable=SC2154
# Needs _xb_peer, the pid of a guard of this job if this is its node. It is for guard.bash.

# Succeeds if the guard is certain to start: the same file is running here, and no limit is in the
# way. _xb_origin is then a copy of what this shell was started with.
_xb_proven() {
	local IFS='' _xb_text
	# Before 5.2, bash would read these files a byte at a time.
	((BASH_VERSINFO[0] * 100 + BASH_VERSINFO[1] >= 502)) || return
	[[ /proc/$_xb_peer/exe -ef $_xb_file ]] && mapfile -d '' _xb_text </proc/self/limits || return
	[[ ${_xb_text[0]} == *'data size             unlimited'*'address space         unlimited'* ]] || return
	mapfile -d '' _xb_text </proc/self/status && mapfile -d '' -O 1 _xb_text </proc/self/environ || return
	# A variable holds 128 KiB, and none may hold the separator.
	_xb_origin=${_xb_text[*]}
	[[ ${#_xb_origin} -lt 120000 && $_xb_origin != *$'\036'* ]] || return
	IFS=$'\036'
	_xb_origin="copy$IFS${_xb_text[*]}"
}
