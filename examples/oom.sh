#!/bin/bash
#SBATCH --mem=100

for sample in 1 2 3; do
	echo "sample $sample"
	python3 -c 'b"x" * 10**9'
done
echo "all samples done"
