#!/usr/bin/env bash
# An example whose output cannot be written says so, and fails: full_disk.sh PROGRAM [ARGUMENT...]
set -uo pipefail
program=$1
shift
# shellcheck source=tests/examples/output.sh
source "$(dirname "$0")/output.sh"

[[ -c /dev/full ]] || exit 77
for arguments in given --help; do
  [[ $arguments == given ]] || set -- --help
  run 0 "$@"
  output=$("$program" "$@" 2>&1 >/dev/full)
  status=$?
  [[ $status == 1 ]] || fail "exit status $status, not 1, with the arguments: $*"
  expect 'cannot write'
done
