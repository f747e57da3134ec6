# shellcheck shell=bash disable=SC2154
# Needs off.bash, _xb_report and _xb_record. It tells the site of a job whose guard could not start.

[[ -n $_xb_off ]] || (
	umask 027
	_xb_sink=(dd conv=excl "of=$_xb_report/$_xb_record.$RANDOM$RANDOM$RANDOM.jsonl")
	[[ $_xb_report != syslog ]] || _xb_sink=(logger -t xbatch)
	printf '{"v":1,"time":"%s","job":"%s","attempt":%d,"kind":"fault","submission":"%s","user":"%s","node":"%s"}\n' \
		"$(command -p date -u +%FT%TZ)" "$_xb_record" $((SLURM_RESTART_COUNT + 1)) "$SLURM_XBATCH_SUBMISSION" "${SLURM_JOB_USER//\\/\\\\}" "$SLURMD_NODENAME" |
		PATH=/usr/bin:/bin timeout -s KILL 1 "${_xb_sink[@]}"
) &>/dev/null
