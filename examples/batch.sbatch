#!/bin/bash
# One rank for each GPU, on two machines: sbatch examples/batch.sbatch pairs.csv results.jsonl
# A job that is requeued or submitted again does only the rows that are missing.
#SBATCH --job-name=tracegap
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=4
#SBATCH --gpus-per-node=4
#SBATCH --cpus-per-task=8
#SBATCH --time=01:00:00
#SBATCH --requeue

mpirun --bind-to none tracegap batch "$1" -o "$2" --threads "$SLURM_CPUS_PER_TASK"
# Exit status 1 only says that some pair differs.
(($? <= 1))
