# shellcheck shell=bash disable=SC2034,SC2154
# Needs _xb_switches. It sets _xb_off if the site has switched xbatch off.

_xb_off=''
for _xb_switch in "${_xb_switches[@]}"; do [[ ! -e $_xb_switch ]] || _xb_off=yes; done
