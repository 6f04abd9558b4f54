#!/usr/bin/env bash
# Runs an example and checks its exit status and its output. 77 means that there is no GPU to run it on.
#
#   check.sh hello PROGRAM
#   check.sh digits PROGRAM FILE DEVICE...
#   check.sh refusals PROGRAM FILE
set -uo pipefail
check=$1 program=$2
shift 2
# shellcheck source=tests/examples/output.sh
source "$(dirname "$0")/output.sh"

case $check in
hello)
  run 0
  # NumPy prints [[-1.2247448 0. 1.2247448] [-0.9258201 -0.46291006 1.3887302]].
  expect '^\[\[-1\.22474[0-9]* +0\. +1\.22474[0-9]* *\]$'
  expect '^ \[-0\.9258[0-9]* +-0\.4629[0-9]* +1\.3887[0-9]* *\]\]$'
  ;;
digits)
  devices=("${@:2}")
  run 0 "$1" 10 "${devices[@]}"
  expect '^converged after 14 iterations: inertia 1167859\.4$'
  expect '^cluster sizes: 179 120 89 178 163 370 181 199 164 154$'
  for ((i = 0; i < 14; i++)); do
    device=${devices[i % ${#devices[@]}]}
    expect "^iteration +$((i + 1)) on ${device/gpu/(rocm|cuda):0}: "
  done
  ;;
refusals)
  run 0 --help
  expect '^usage: kmeans'
  for k in 0 -1 3x; do
    run 2 "$1" "$k"
    expect '^usage: kmeans'
  done
  run 1 "$1" 1798 cpu
  expect 'has 1797 rows, too few for 1798 clusters'
  run 1 "$1.absent" 3 cpu
  expect 'absent: cannot open'
  run 1 "$0" 3 cpu
  expect 'not a \.npy file'
  run 1 "$1" 3 cpu abacus
  expect 'no device "abacus"'
  ;;
*) exit 2 ;;
esac
echo "$output"
