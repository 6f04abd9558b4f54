#!/usr/bin/env bash
# Checks examples/statistics against NumPy's mean, var and histogram. 77 means that there is no GPU to run it on.
#
#   statistics.sh digits PROGRAM FILE DEVICE
#   statistics.sh edges PROGRAM
set -uo pipefail
check=$1 program=$2
shift 2
# shellcheck source=tests/examples/output.sh
source "$(dirname "$0")/output.sh"

# npy DESCR COUNT BYTES: a vector, on standard output.
npy() {
  printf '\x93NUMPY\x01\x00\x76\x00%-117s\n%b' "{'descr': '$1', 'fortran_order': False, 'shape': ($2,), }" "$3"
}

case $check in
digits)
  run 0 "$1" 4 "$2"
  expect '^115008 values on .*, 115008 of them finite$'
  expect '^mean 4\.88416458, variance 36\.2017324, standard deviation 6\.01678755$'
  expect '^least 0, greatest 16$'
  expect '^ +0 +66607 +0\.293047 +57\.92% '
  expect '^ +4 +11250 +5\.40462 +67\.70% '
  expect '^ +8 +11605 +9\.42542 +77\.79% '
  expect '^ +12 +25546 +14\.5626 +100\.00% '
  ;;
edges)
  file=$(mktemp) || exit 1
  trap 'rm -f "$file"' EXIT
  npy '<f2' 5 '\x00\x3c\x00\x7e\x00\x42\x00\xfc\x00\x45' >"$file" # 1, NaN, 3, -inf, 5
  run 0 "$file" 2 cpu
  expect '^5 values on cpu, 3 of them finite$'
  expect '^mean 3, variance 2\.66666667,'
  expect '^ +1 +1 +1 +33\.33% #{20}$'
  expect '^ +3 +2 +4 +100\.00% #{40}$'
  npy '|u1' 2 '\x07\x07' >"$file"
  run 0 "$file" 5 cpu
  expect '^ +7 +2 +7 +100\.00% '
  npy '<f4' 0 '' >"$file"
  run 0 "$file" 5 cpu
  expect '^0 values on cpu, 0 of them finite$'
  npy '<c8' 0 '' >"$file"
  run 1 "$file" 5 cpu
  expect 'is complex'
  run 1 "$file.absent" 5 cpu
  expect 'absent: cannot open'
  run 2 "$file" 0
  expect '^usage: statistics'
  run 0 --help
  expect '^usage: statistics'
  ;;
*) exit 2 ;;
esac
echo "$output"
