#!/usr/bin/env bash
# Checks what examples/train_mlp promises. 77 means that there is no GPU to run it on.
#
#   train_mlp.sh CHECK PROGRAM DATA_FOLDER [OPTION...]
set -uo pipefail
here=$(dirname "$0")
check=$1 program=$2 images=$3/digits.npy labels=$3/digits_labels.npy options=("${@:4}")
# shellcheck source=tests/examples/output.sh
source "$here/output.sh"
folder=$(mktemp -d)
trap 'rm -r "$folder"' EXIT

train() { run 0 "$images" "$labels" "${options[@]}" "$@"; }

# How many different values the progress lines from step $1 on have in the fields $2.
distinct() { awk -v first="$1" '$1 == "step" && $2 + 0 >= first' <<<"$output" | cut -d, -f "$2" | sort -u | wc -l; }

case $check in
losses)
  train --steps 20 --every 1
  paste <(awk '$1 == "step" { print $4 + 0 }' CONVFMT=%.9g OFMT=%.9g <<<"$output") <(grep -v '^#' "$here/train_mlp_losses.txt") |
    awk 'NF == 2 && ($1 - $2) ^ 2 <= 1e-8 { close_ones++ } END { exit close_ones != 20 }' ||
    fail "the losses are not within 1e-4 of PyTorch's"
  (($(distinct 2 5) == 1)) || fail "a kernel was compiled after the second step"
  ;;
accuracy)
  train
  expect '^accuracy (9[0-9]|100)\.[0-9]% on 297 test images'
  ;;
flat)
  train --steps 10000 --every 250
  expect '^step 10000: '
  (($(distinct 1 3-5) == 1)) || fail "the memory, the nodes or the kernels grew"
  ;;
resume)
  train --steps 19 --save "$folder/whole"
  train --steps 8 --save "$folder/part"
  cmp -s "$folder/whole" "$folder/part" && fail "more steps changed nothing"
  train --steps 19 --resume "$folder/part" --save "$folder/part" --seed 1
  cmp "$folder/whole" "$folder/part" || fail "the resumed run has other bits"
  ;;
refusals)
  run 0 --help
  expect '^usage: train_mlp'
  for bad in --steps=-1 --steps=3x --every=0 --dtype=int8 --colour extra; do
    run 2 "$images" "$labels" "$bad"
    expect '^usage: train_mlp'
  done
  run 1 "$images.absent" "$labels"
  expect 'absent: cannot open'
  run 1 "$labels" "$labels"
  expect 'does not hold more than 1500 rows of 64'
  run 1 "$images" "$images"
  expect 'does not hold one integer for each image'
  run 1 "$images" "$labels" --device abacus
  expect 'no device "abacus"'
  run 1 "$images" "$labels" --resume "$images"
  expect 'digits\.npy: '
  printf '\2\0\0\0\0\0\0\0{}' >"$folder/empty"
  run 1 "$images" "$labels" --resume "$folder/empty"
  expect 'is not a checkpoint of this network'
  run 1 "$images" "$labels" --steps 0 --save "$folder/absent/file"
  expect 'absent/file: '
  { head -c -1797 "$labels" && head -c 1797 /dev/zero | tr '\0' '\12'; } >"$folder/tens.npy"
  run 1 "$images" "$folder/tens.npy"
  expect 'cross_entropy: index 10 is out of range'
  ;;
*) exit 2 ;;
esac
echo "$output"
