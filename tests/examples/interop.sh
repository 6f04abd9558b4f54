#!/usr/bin/env bash
# Checks examples/custom_kernel or examples/plan. 77 means that there is no GPU, or no Graphviz.
#
#   interop.sh custom_kernel|plan PROGRAM
set -uo pipefail
program=$2
# shellcheck source=tests/examples/output.sh
source "$(dirname "$0")/output.sh"

run 0 --help
expect "^usage: $1"
run 2 --colour
run 1 abacus
expect 'no device "abacus"'

if [[ $1 == custom_kernel ]]; then
  run 1 cpu
  expect 'a custom kernel needs a GPU'
  run 0
  # NumPy gives these for rint(127 * sin(i) / max(abs(sin(i)))).
  expect '^\[\[ +0 +107 +115 +18 +-96 +-122\]$'
  expect '^ \[ +118 +25 +-92 +-124 +-42 +78\]\]$'
  expect '^the largest error is 0\.0039, '
else
  run 0 cpu
  command -v dot >/dev/null || exit 77
  output=$(dot -Tsvg <<<"$output" 2>&1) || fail "Graphviz refuses it"
  expect '>2: routine on cpu<'
  (($(grep -c 'class="cluster"' <<<"$output") == 3)) || fail "there are not three boxes"
fi
