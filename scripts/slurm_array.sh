#!/usr/bin/env bash
# Scores data that is already split by object, as a job array, and sums the matrices in a job that waits for it:
#
#   slurm_array.sh PAIRS FOLDER [parallel-eval's options for reading]
#
# PAIRS has a line for each part: its clustering's path, a tab, and its gold standard's path. An object must
# be in one part only. FOLDER is new, and gets the matrices, the logs and scores.json.
# Run it on the login node; it prints the summing job's id. SBATCH_PARTITION and its like are passed on.
# With more parts than an array may have tasks, each task scores several in turn. Set MOST_TASKS to use fewer.
set -euo pipefail

case ${1:-} in
--count)
    folder=$2 tasks=$3
    shift 3
    parts=$(grep -c '' "$folder/pairs.tsv")
    for ((part = SLURM_ARRAY_TASK_ID; part <= parts; part += tasks)); do
        IFS=$'\t\r' read -r clustered gold < <(sed -n "${part}p" "$folder/pairs.tsv")
        echo "Part $part: $clustered against $gold"
        parallel-eval --clustered="$clustered" --goldstandard="$gold" "$@" \
            --save-matrix="$folder/matrices/$part.parquet"
    done
    exit
    ;;
--sum)
    exec parallel-eval --matrix="$2/matrices" --output="$2/scores.json"
    ;;
esac

[ $# -ge 2 ] || { echo "usage: $0 PAIRS FOLDER [options]" >&2; exit 2; }
folder=$2
grep -q '[^[:space:]]' "$1" || { echo "$1 lists no parts." >&2; exit 2; }
[[ ${MOST_TASKS:-1} =~ ^[1-9][0-9]*$ ]] || { echo "MOST_TASKS must be a positive whole number." >&2; exit 2; }

tasks=$(grep -c '[^[:space:]]' "$1") limits=
settings=$(scontrol show config)
# Task ids start at 1 here, and must stay under MaxArraySize.
[[ $settings =~ MaxArraySize\ *=\ *([0-9]+) ]] && limits=$((BASH_REMATCH[1] - 1))
[[ $settings =~ max_array_tasks=([0-9]+) ]] && limits+=" ${BASH_REMATCH[1]}"
for limit in $limits ${MOST_TASKS:-}; do
    tasks=$((limit < tasks ? limit : tasks))
done

# Matrices left from an earlier run would be summed too.
mkdir -p "$folder" && mkdir "$folder/matrices"
grep '[^[:space:]]' "$1" >"$folder/pairs.tsv"
shift 2

# A refused array leaves the folder fit for another try.
array=$(sbatch --parsable --job-name=parallel-eval-count --array="1-$tasks" \
    --output="$folder/count-%a.log" "$0" --count "$folder" "$tasks" "$@") || { rmdir "$folder/matrices"; exit 1; }
sbatch --parsable --job-name=parallel-eval-sum --dependency="afterok:${array%%;*}" --kill-on-invalid-dep=yes \
    --output="$folder/sum.log" "$0" --sum "$folder"
