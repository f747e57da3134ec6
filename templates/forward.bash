# shellcheck shell=bash
# Scripts look for Slurm's other commands beside srun. This stands for each, and runs the next on PATH.

_xb_path=:$PATH:
while [[ $_xb_path == *":${0%/*}:"* ]]; do _xb_path=${_xb_path/":${0%/*}:"/:}; done
_xb_path=${_xb_path#:}
PATH=${_xb_path%:}
type -P "${0##*/}" >/dev/null || PATH+=:${XBATCH_SLURM_DIR:-/usr/bin}
exec "${0##*/}" "$@"
