#!/bin/bash
# A loop over samples as most people write it. It skips each sample whose output exists.
for part in $(seq "$1"); do
	[ -s "part$part.rows" ] || srun solve "part$part" "${@:2}" >"part$part.rows"
done
cat part*.rows >result
