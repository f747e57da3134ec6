# shellcheck shell=bash disable=SC2154,SC2034
# Takes apart what the check has noted of this command and the one before.
# IFS may put single colons between the statuses.
_xb_command=${_xb_now%::*::*} _xb_line=${_xb_now##*:} _xb_at=${_xb_was##*:}
