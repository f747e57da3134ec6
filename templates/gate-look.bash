# shellcheck shell=bash disable=SC2154,SC2034,SC2125
# Looks for a reason to stop, and fails if there is one. This follows nearly every fork, so what is
# rare is kept elsewhere.
[[ $- == "$_xb_options" && $_xb_now != [st][erh][tao]* && $_xb_old$_xb_now != 4*[\<\>]\(* ]] || eval "$_xb_split;$_xb_adapt"
[[ ${_xb_now%::*::*} != "${_xb_was%::*::*}" && $_xb_now != '( '* ]] || eval "$_xb_split;$_xb_repeat"
# `read` would disturb one of the script's that a signal has interrupted.
builtin mapfile _xb_text 2>/dev/null <"$_xb_counter" || _xb_text=()
if [[ ${_xb_text[*]-} == *'oom_kill '* && ${_xb_text[*]} != *"oom_kill $_xb_count"$'\n'* ]]; then _xb_ask 137
elif [[ -e $_xb_flag ]]; then _xb_ask 0
else _xb_calm=${EPOCHREALTIME%????}????$-; fi
[[ -z $_xb_leaving ]] || eval "$_xb_leave"
((_xb_stop == 0))
