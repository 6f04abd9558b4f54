#!/usr/bin/env bash
# The gpt2 program as a user meets it: program.sh PROGRAM TINY_MODEL_DIR [GPU]
# With a GPU, it only checks that this writes what the CPU does.
set -uo pipefail
program=$1 tiny=$2
prompt="The weaver's loom stood by the window, and"
# shellcheck source=tests/llama/checks.sh
source "$(dirname "$0")/../llama/checks.sh"

text() { "$program" "$tiny" "$prompt" "$@" 2>&1 | cksum; }

# The transformers package goes on with the tokens 26, 106, 41, 275, 62, 41.
cp -r "$tiny" "$work/ending"
sed -i 's/"eos_token_id": 0/"eos_token_id": 41/' "$work/ending/config.json"
check 0 "^$prompt:"$'\xac$' --device "${3:-cpu}" "$work/ending" "$prompt"
check 0 "^$prompt:"$'\xac'"I.*\^I\$" --device "${3:-cpu}" --tokens 6 "$tiny" "$prompt"
if (($# > 2)); then
  [[ $(text --device "$3" --tokens 20) == $(text --tokens 20) ]] || fail "$3 writes another text"
  exit
fi

check 0 '^usage: gpt2' --help
check 2 '^usage: gpt2' "$tiny"
check 2 'takes a whole number from 1 on, not "0"' --tokens 0 "$tiny" x
check 2 'takes a number from 0 on, not "hot"' --temperature hot "$tiny" x
check 1 'no device "abacus"' --device abacus "$tiny" x
check 1 'unable to open .*/absent/config.json' "$work/absent" x
check 1 'the prompt is not UTF-8' "$tiny" $'\xff'
check 1 'the prompt has 81 tokens, and the model takes 80' "$tiny" "$(printf '@%.0s' {1..81})"
check 0 'leaves room for 1 tokens' "$tiny" "$(printf '@%.0s' {1..80})"
check 0 '^decoding: 2 tokens' --stats --tokens 3 "$tiny" ''
damaged config.json 's/"n_head": 3/"n_head": 5/' 'n_head does not divide n_embd'
damaged config.json 's/"n_layer": 2/"n_layer": 3/' 'h\.2\.ln_1\.weight'
damaged config.json 's/"n_embd": 24/"n_embd": 48/' 'wte.weight does not have the shape'
damaged config.json 's/gelu_new/relu/' 'activation_function is not that of GPT-2'
damaged vocab.json 's/:330/:331/' 'vocab.json: the model has no token'
damaged merges.txt '3s/ //' 'merges.txt, line 3: not a pair'
damaged model.safetensors '2,999999d' 'model.safetensors'

greedy=$(text)
drawn=$(text --temperature 1 --seed 1)
[[ $(text --temperature 1 --top-k 1) == "$greedy" ]] || fail "the top 1 is not the likeliest"
[[ $(text --temperature 1e-6) == "$greedy" ]] || fail "a cold draw is not the likeliest"
[[ $(text --temperature 1 --seed 1) == "$drawn" ]] || fail "one seed gives two texts"
[[ $(text --temperature 1 --seed 2) != "$drawn" && $drawn != "$greedy" ]] || fail "the draws do not vary"
