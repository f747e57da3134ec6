#!/bin/bash
#SBATCH --nodes=3 --ntasks-per-node=1 --exclusive --mem=1G --time=15
# The script as most people write it.
MASTER_ADDR=$(hostname)
export MASTER_ADDR MASTER_PORT=29500
srun train
