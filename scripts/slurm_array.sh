#!/usr/bin/env bash
# Scores data that is already split by object, as a job array, and sums the matrices in a job that waits for it:
#
#   slurm_array.sh PAIRS FOLDER [parallel-eval's options for reading]
#
# PAIRS has a line for each part: its clustering's path, a tab, and its gold standard's path. An object must
# be in one part only. FOLDER is new, and gets the matrices, the logs and scores.json.
# Run it on the login node; it prints the summing job's id. SBATCH_PARTITION and its like are passed on.
set -euo pipefail

case ${1:-} in
--count)
    pairs=$2 folder=$3
    shift 3
    IFS=$'\t\r' read -r clustered gold < <(sed -n "${SLURM_ARRAY_TASK_ID}p" "$pairs"; echo)
    exec parallel-eval --clustered="$clustered" --goldstandard="$gold" "$@" \
        --save-matrix="$folder/matrices/$SLURM_ARRAY_TASK_ID.parquet"
    ;;
--sum)
    exec parallel-eval --matrix="$2/matrices" --output="$2/scores.json"
    ;;
esac

[ $# -ge 2 ] || { echo "usage: $0 PAIRS FOLDER [options]" >&2; exit 2; }
folder=$2
grep -q '[^[:space:]]' "$1" || { echo "$1 lists no parts." >&2; exit 2; }
# Matrices left from an earlier run would be summed too.
mkdir -p "$folder" && mkdir "$folder/matrices"
grep '[^[:space:]]' "$1" >"$folder/pairs.tsv"
shift 2

array=$(sbatch --parsable --job-name=parallel-eval-count --array="1-$(grep -c '' "$folder/pairs.tsv")" \
    --output="$folder/count-%a.log" "$0" --count "$folder/pairs.tsv" "$folder" "$@")
sbatch --parsable --job-name=parallel-eval-sum --dependency="afterok:${array%%;*}" --kill-on-invalid-dep=yes \
    --output="$folder/sum.log" "$0" --sum "$folder"
