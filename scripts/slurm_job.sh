#!/usr/bin/env bash
#SBATCH --job-name=parallel-eval
#SBATCH --time=00:10:00
#
# One job over one or more nodes. The arguments are parallel-eval's:
#
#   sbatch --nodes=4 --ntasks=128 --mem-per-cpu=2G slurm_job.sh -c bins.csv -g gold.csv -o scores.json
#
# Give sbatch --ntasks, or --nodes with --ntasks-per-node. There is no default size, since it would clash with those.
# Load your MPI module and activate your environment first; sbatch passes both on.
# Memory and scratch follow the allocation, so there is nothing to set here.
set -euo pipefail

# srun must speak the library's start-up protocol. Set SLURM_MPI_TYPE if your site needs another.
case $(parallel-eval --version) in
*"Open MPI"*) protocol=pmix ;;
*) protocol=pmi2 ;;
esac

# Without --kill-on-bad-exit, the other tasks would wait for a dead one until the time limit.
exec srun --mpi="${SLURM_MPI_TYPE:-$protocol}" --kill-on-bad-exit=1 parallel-eval "$@"
