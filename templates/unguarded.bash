# shellcheck shell=bash disable=SC2093,SC2154
# Needs _xb_interpreter and _xb_unset. It follows batch.bash, and runs the script without the guard.

unset XBATCH_UNGUARDED XBATCH_SITE SLURM_XBATCH_SUBMISSION "${_xb_unset[@]}"
_xb_script() { LC_ALL=C command -p sed '1,/^exit 1 # your script follows/d' "$0"; }
for _xb_copy in /tmp /dev/shm; do
	{ _xb_copy=$(command -p mktemp -d "$_xb_copy/.xbatch-job.XXXXXXXX")/slurm_script && _xb_script >"$_xb_copy" && command -p chmod 700 "$_xb_copy"; } 2>/dev/null || continue
	# Slurm's own file takes the copy's place, so that none is left behind. bash has read this whole loop.
	if [[ $0 == /*/slurm_script ]] && command -p cp "$_xb_copy" "$0" 2>/dev/null; then
		command -p rm -r "${_xb_copy%/*}"
		exec "$0" "$@"
	fi
	exec "${_xb_interpreter[@]}" "$_xb_copy" "$@"
done
exec "${_xb_interpreter[@]}" <(_xb_script) "$@"
