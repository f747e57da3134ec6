# shellcheck shell=bash disable=SC2154
# Needs guard.bash and _xb_token.

_xb_guard visit "$_xb_token"
printf '%s {"kind":"unguarded","node":"%s"}\n' "$_xb_token" "${SLURMD_NODENAME-}"
