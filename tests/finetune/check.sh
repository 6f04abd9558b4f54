#!/usr/bin/env bash
# Checks what examples/finetune promises, on the tiny models of the Llama tests.
#
#   check.sh FINETUNE LLAMA CHECK [OPTION...]     for the check `ranks`, the options are MPIRUN COUNT_FLAG
set -uo pipefail
export LC_ALL=C
here=$(dirname "$0")
finetune=$1 llama=$2 check=$3 options=("${@:4}") text=$here/text.txt tiny=$here/../llama/llama3
# shellcheck source=tests/examples/output.sh
source "$here/../examples/output.sh"
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT
usual=(--length 32 --rate 0.003 --dtype float32)

# train STATUS MODEL FOLDER OPTION...
train() { program=$finetune run "$1" "$2" "$text" "$work/$3" "${usual[@]}" "${@:4}"; }

losses() { sed -n 's/^step .*: loss \([^,]*\),.*/\1/p' <<<"$output"; }

# near COUNT TOLERANCE EXPECTED: the last run's losses
near() {
  paste <(losses) <(echo "$3") |
    awk -v count="$1" -v most="$2" 'NF == 2 && ($1 - $2) ^ 2 <= most ^ 2 { n++ } END { exit n != count || NR != count }' ||
    fail "the losses are not within $2 of $3"
}

# The mean loss of llama on the whole text, and the tokens.
evaluate() {
  program=$llama run 0 "$@" --perplexity "$text" --dtype float32
  read -r loss length < <(awk '{ printf "%.6f %d\n", log($2), $4 }' <<<"$output")
}

case $check in
losses)
  for model in llama2 llama3; do
    for checkpoints in "" --checkpoints; do
      train 0 "$here/../llama/$model" "$model$checkpoints" --steps 20 --in-order $checkpoints "${options[@]}"
      near 20 1e-4 "$(grep -v '^#' "$here/${model}_losses.txt")"
    done
  done
  ;;
adapters)
  # With the whole text as one sequence, the loss of the next step is what llama must find with the adapter.
  evaluate "$tiny"
  train 0 "$tiny" whole --length "$length" --steps 10
  evaluate "$tiny" --adapter "$work/whole"
  cp -r "$work/whole" "$work/again"
  train 0 "$tiny" again --length "$length" --steps 11
  near 1 1e-4 "$loss"
  # A GGUF file has its rotary pairs in another order, and the adapter's files do not.
  program=$llama run 0 --quantize float32 "$tiny" "$work/plain.gguf"
  evaluate "$work/plain.gguf" --adapter "$work/whole"
  train 0 "$work/plain.gguf" whole --length "$length" --steps 11
  near 1 1e-4 "$loss"
  train 0 "$work/plain.gguf" plain --steps 20 --in-order
  near 20 1e-4 "$(grep -v '^#' "$here/llama3_losses.txt")"
  # A quantised model learns as its decoded weights do.
  program=$llama run 0 --quantize q4_0 "$tiny" "$work/small.gguf"
  program=$llama run 0 --quantize float32 "$work/small.gguf" "$work/decoded.gguf"
  train 0 "$work/decoded.gguf" decoded --steps 10
  decoded=$(losses)
  for checkpoints in "" --checkpoints; do
    train 0 "$work/small.gguf" "small$checkpoints" --steps 10 $checkpoints
    near 10 1e-3 "$decoded"
  done
  program=$llama run 0 "$work/small.gguf" loom --raw --tokens 2 --adapter "$work/small"
  train 0 "$tiny" some --steps 3 --targets q_proj,down_proj --rank 2 --dtype bfloat16 --batch 2
  expect '^training 1536 weights'
  grep -q '"down_proj"' "$work/some/adapter_config.json" || fail "the targets are not in the configuration"
  program=$llama run 0 "$tiny" loom --raw --tokens 2 --adapter "$work/some"
  program=$llama run 1 "$here/../llama/llama2" loom --adapter "$work/whole"
  expect 'do not have the shapes'
  sed -i 's/"r"/"use_dora": true, "r"/' "$work/some/adapter_config.json"
  program=$llama run 1 "$tiny" loom --adapter "$work/some"
  expect 'use_dora is not supported'
  ;;
interrupt)
  "$finetune" "$tiny" "$text" "$work/broken" "${usual[@]}" --steps 1000000 &>"$work/log" &
  until grep -qs '^step 3/' "$work/log" || ! kill -0 $!; do sleep 0.01; done
  kill -INT $!
  wait $!
  status=$?
  output=$(<"$work/log")
  ((status == 130)) || fail "exit status $status, not 130"
  expect '^stopped, and saved'
  steps=$(($(losses | wc -l) + 8))
  train 0 "$tiny" broken --steps "$steps"
  expect "after step $((steps - 8))"
  train 0 "$tiny" whole --steps "$steps"
  diff -r "$work/whole" "$work/broken" || fail "the resumed run has other bits"
  ;;
refusals)
  program=$finetune run 0 --help
  expect '^usage: finetune'
  for bad in --steps=-1 --rank=0 --targets=q_proj,colour --dtype=int8 --rate=x extra; do
    train 2 "$tiny" unused "$bad"
    expect '^usage: finetune'
  done
  train 1 "$tiny" unused --length 300
  expect 'too few for a --length of 300'
  train 1 "$tiny" unused --length 321
  expect 'context is 320 tokens'
  train 1 "$work/absent" unused
  expect absent
  train 1 "$tiny" absent/inner
  expect 'unable to make'
  [[ ! -e $work/unused ]] || fail "a refused run made its folder"
  train 0 "$tiny" first --steps 2
  cp -r "$work/first" "$work/copy"
  train 1 "$tiny" first --steps 4 --length 16
  expect 'has a run with other settings'
  train 1 "$tiny" first --steps 40 --rate 1e30
  expect 'not finite'
  diff -r "$work/first" "$work/copy" || fail "a failed run changed the last save"
  rm "$work/first/training_state.safetensors"
  train 1 "$tiny" first
  expect 'has an adapter but no training_state'
  ;;
ranks)
  train 0 "$tiny" alone --steps 6 --batch 4
  alone=$(losses)
  shared=("${options[1]}" 2 "$finetune" "$tiny" "$text" "$work/shared" "${usual[@]}" --batch 4)
  program=${options[0]} run 0 "${shared[@]}" --steps 3
  expect 'with 2 ranks'
  near 3 1e-4 "$(head -3 <<<"$alone")"
  program=${options[0]} run 0 "${shared[@]}" --steps 6
  near 3 1e-4 "$(tail -3 <<<"$alone")"
  ;;
*) exit 2 ;;
esac
