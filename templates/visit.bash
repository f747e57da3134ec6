# shellcheck shell=bash disable=SC2154
# Needs guard.bash, _xb_role and _xb_token.

_xb_guard "$_xb_role" "$_xb_token"
printf '%s {"kind":"unguarded","node":"%s"}\n' "$_xb_token" "${SLURMD_NODENAME-}"
