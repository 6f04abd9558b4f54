#!/usr/bin/env bash
# The llama program as a user meets it: program.sh PROGRAM TESTS_DIR
set -uo pipefail
program=$1 tests=$2 tiny=$2/llama3
# shellcheck source=tests/llama/checks.sh
source "$(dirname "$0")/checks.sh"
printf %s "The weaver's loom stood by the window, and the thread ran over and under the other threads." >"$work/text"

check 0 '^usage: llama' --help
check 2 '^usage: llama'
check 2 'top-p is at most 1' --top-p 1.5 "$tiny" x
check 2 'takes float32, bfloat16 or float16, not "int8"' --dtype int8 "$tiny" x
check 1 'no device "abacus"' --device abacus "$tiny" x
check 1 'the prompt is not UTF-8' "$tiny" $'\xff'
check 1 "the model's context is 320 tokens" --context 321 "$tiny" x
check 1 'the text has 9 tokens, and the context 8' --raw --context 8 "$tiny" @@@@@@@@
check 0 'the context of 9 tokens is full' --raw --context 9 "$tiny" @@@@@@@@
check 0 '^decoding: 2 tokens, [0-9.]+ a second' --raw --tokens 3 --temperature 0 --dtype bfloat16 "$tiny" loom
damaged config.json 's/"llama"/"gemma"/' 'type "gemma" is not of the Llama family'
damaged config.json 's/"llama3"/"yarn"/' 'positions scaled by "yarn" are not supported'
damaged config.json 's/"num_key_value_heads": 2/"num_key_value_heads": 3/' 'the key heads do not divide the heads'
damaged config.json 's/"num_hidden_layers": 2/"num_hidden_layers": 3/' 'blk\.2\.attn_norm\.weight'
damaged config.json 's/"num_hidden_layers": 2/"num_hidden_layers": 1/' 'Llama has no use for blk\.1\.'
damaged config.json 's/"hidden_size": 32/"hidden_size": 64/' 'token_embd.weight does not have the shape'
damaged config.json 's/"tie_word_embeddings": true/"tie_word_embeddings": false/' 'lacks lm_head.weight'
damaged tokenizer.json 's/{1,3}/{1,2}/' 'tokenizer.json cuts words neither as'
damaged tokenizer_config.json 's/start_header_id/who/g' "does not know the model's chat template"

# is_near MODEL TOLERANCE ARGUMENT...: the perplexity is within this share of the transformers package's
is_near() {
  check 0 '^perplexity: ' --perplexity "$work/text" "${@:3}"
  awk -v expected="$(sed 's/.*"perplexity": \([0-9.]*\).*/\1/' "$tests/$1.json")" -v tolerance="$2" \
    '/^perplexity/ { exit !(($2 / expected - 1) ^ 2 < tolerance ^ 2) }' "$work/out" || fail "the perplexity is off"
}
for model in llama2 llama3; do
  is_near $model 1e-4 --dtype float32 "$tests/$model"
  is_near $model 0.01 "$tests/$model"
  "$program" --quantize float32 "$tests/$model" "$work/$model.gguf" || fail "$model is not saved"
  is_near $model 1e-4 --dtype float32 "$work/$model.gguf"
  "$program" --quantize q8_0 "$work/$model.gguf" "$work/8.gguf" || fail "$model is not quantised"
  is_near $model 0.05 --round no "$work/8.gguf"
  mv "$work/out" "$work/unrounded"
  is_near $model 0.1 "$work/8.gguf"
  ! cmp -s "$work/out" "$work/unrounded" || fail "rounding the activations changes nothing"
done
"$program" --quantize q4_k "$tiny" "$work/4.gguf" || fail "no K format is saved"
is_near llama3 0.5 "$work/4.gguf"
(($(stat -c %s "$work/4.gguf") < $(stat -c %s "$work/8.gguf") * 3 / 4)) || fail "4 bits save no room"
head -c 30000 "$work/4.gguf" >"$work/cut.gguf"
check 1 'load_gguf: .*truncated' "$work/cut.gguf" x
check 1 'the architecture "loom" is not of the Llama family' "$tests/../files/gguf/dtypes.gguf" x
check 2 'there is no format "q3_k"' --quantize q3_k "$tiny" "$work/3.gguf"
check 1 'save_gguf: .*cannot create' --quantize q8_0 "$tiny" "$work/absent/8.gguf"

text() { "$program" --tokens 20 "$tiny" "$@" 2>/dev/null | cksum; }
greedy=$(text loom --temperature 0)
drawn=$(text loom --temperature 2 --seed 1)
[[ $(text loom --temperature 2 --top-p 0) == "$greedy" ]] || fail "the smallest nucleus is not the likeliest token"
[[ $(text loom --temperature 2 --seed 1) == "$drawn" ]] || fail "one seed gives two texts"
[[ $(text loom --temperature 2 --seed 2) != "$drawn" && $drawn != "$greedy" ]] || fail "the draws do not vary"
[[ $(text loom --temperature 2 --seed 1 --top-p 0.3) != "$drawn" ]] || fail "top-p changes nothing"
[[ $(text loom --temperature 0 --system Rhyme.) != "$greedy" ]] || fail "the system message changes nothing"
[[ $(text --temperature 0 <<<loom) == "$greedy" ]] || fail "a line of the input is no prompt"
twice() { printf '%s\nloom\n' "$1" | "$program" --tokens 20 --temperature 0 "$tiny" 2>/dev/null | tail -c 16 | cksum; }
[[ $(twice thread) != $(twice window) ]] || fail "the second reply ignores the first turn"
