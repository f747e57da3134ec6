# shellcheck shell=bash disable=SC2154,SC2034
# Leaves if an EXIT trap could reach an `exit` without a status, which any DEBUG trap changes.
# Bash 4 asks this before the trap is set, when its function may still lie ahead in the script.
case $_xb_command$(builtin trap -p EXIT && builtin declare -f && { [[ -z $_xb_old ]] || builtin echo "$(<"$0")"; } 2>/dev/null && builtin echo .) in
*exit[\;\'\"\}$'\n']* | *'exit '[\;\'\}\)\&\|\#$'\n']*) _xb_leaving=yes ;;
esac
