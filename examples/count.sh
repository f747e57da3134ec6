#!/bin/bash
#SBATCH --time=1
#XBATCH --on-timeout=requeue --on-preempt=checkpoint

./count.py "${1:-100}"
echo "post-processing"
