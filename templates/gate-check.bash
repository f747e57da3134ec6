# shellcheck shell=bash disable=SC2154,SC2034,SC2053
# This is parsed and run before every command, so it looks further only after a kill, once in
# 10 ms, at the start of a trap, and before a command that concerns the gate. It must stay on one
# line, or LINENO is off. Its end puts $_ back.
_xb_last=$_ _xb_pipe=${PIPESTATUS[*]} _xb_was=$_xb_command _xb_at=$_xb_line _xb_command=$BASH_COMMAND _xb_line=$LINENO;[[ ${EPOCHREALTIME%????}$- == "$_xb_calm" && $_xb_line != [12] && $_xb_pipe != *137* && $_xb_command != [st][erh][tao]* ]]||eval "$_xb_look"&&: "$_xb_last"
