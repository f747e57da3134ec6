#!/bin/bash
# The script as most people write it. Its arguments are the parts, and then those of solve.
for part in $(seq "$1"); do
	srun solve "part$part" "${@:2}" | tee -a output
done
cat part*.rows* >result
