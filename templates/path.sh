# shellcheck shell=sh disable=SC2154
# Needs _xb_bin and _xb_name. It runs after the login files, which may have reset PATH.

PATH=$_xb_bin${PATH:+:$PATH}
# The kernel would have named the process after the script, and `pkill bash` would spare it.
[ -z "$_xb_name" ] || printf %s "$_xb_name" >/proc/self/comm || :
