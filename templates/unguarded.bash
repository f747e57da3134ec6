# shellcheck shell=bash disable=SC2154
# Needs _xb_interpreter. It follows batch.bash, and runs the script without the guard.

_xb_script() { LC_ALL=C command -p sed '1,/^exit 1 # your script follows/d' "$0"; }
for _xb_copy in /tmp /dev/shm; do
	{ _xb_copy=$(command -p mktemp -d "$_xb_copy/.xbatch-job.XXXXXXXX")/slurm_script && _xb_script >"$_xb_copy" && command -p chmod 700 "$_xb_copy"; } 2>/dev/null &&
		exec "${_xb_interpreter[@]}" "$_xb_copy" "$@"
done
exec "${_xb_interpreter[@]}" <(_xb_script) "$@"
