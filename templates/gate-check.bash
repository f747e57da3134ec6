# shellcheck shell=bash disable=SC2154,SC2034,SC2053
# This is parsed and run before every command, and each character and expansion shows in a loop. It
# notes the command, and looks further only once in 10 ms and where _xb_rare matches. It must stay
# on one line, or LINENO is off. Its end puts $_ back.
_xb_last=$_ _xb_was=$_xb_now _xb_now=$BASH_COMMAND::${PIPESTATUS[*]}::$LINENO;[[ $EPOCHREALTIME$- == $_xb_calm&&$_xb_now != $_xb_rare ]]||eval "$_xb_look"&&: "$_xb_last"
