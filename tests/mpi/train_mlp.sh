#!/usr/bin/env bash
# examples/train_mlp under mpirun: it matches one process to rounding, and a rank that fails stops the others.
#
#   train_mlp.sh PROGRAM DATA_FOLDER STEPS MPIRUN COUNT_FLAG
set -uo pipefail
train=$1 images=$2/digits.npy labels=$2/digits_labels.npy steps=$3 program=$4 count=$5
# shellcheck source=tests/examples/output.sh
source "$(dirname "$0")/../examples/output.sh"

command=("$train" "$images" "$labels" --steps "$steps" --every 1)
figures() { awk '$1 == "step" { print $4 } $1 == "accuracy" { print $2 }' | tr -d ,%; }
alone=$("${command[@]}" | figures)

for ranks in 2 3; do
  run 0 "$count" "$ranks" "${command[@]}"
  paste <(echo "$alone") <(figures <<<"$output") |
    awk -v lines=$((steps + 1)) 'NF == 2 && ($1 - $2) ^ 2 <= 1e-10 { near++ } END { exit near != lines || NR != lines }' ||
    fail "$ranks ranks differ from one process by more than 1e-5"
  expect "^training on $ranks ranks"
done

# Rank 1 is given a missing file by its shell, since the mpirun of Open MPI 5.0.7 crashes on two commands. mpirun would
# itself end the job at the first status that is not 0, so the shells hide theirs.
# shellcheck disable=SC2016 # each rank's shell expands it
rank_1_fails='[ "${OMPI_COMM_WORLD_RANK:-$PMI_RANK}" = 0 ] || set -- "$@" --resume "$0"; "$@" || true'
run 0 "$count" 2 sh -c "$rank_1_fails" "$images.absent" "${command[@]}"
expect 'absent: cannot open'
expect 'all_sum: rank 1 has left the group'
echo "$output"
