#!/usr/bin/env bash
# With an oracle that is wrong about roll, a random program must fail, shrink to a few calls, and be printed as
# a C program that fails in the same way.
#
#   shrinking.sh CONFORMANCE LIBWEAVE INCLUDE_DIR "COMPILER FLAG..."
set -uo pipefail
read -ra compiler <<<"$4"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

fail() {
  cat "$work/log"
  echo "FAILED: $1"
  exit 1
}

"$1" cpu --misjudge --programs 100000 program/00 &>"$work/log" && fail "the wrong oracle went unnoticed"
sed -n '/^\/\* The shrunk program/,/^\/\* Its end/p' "$work/log" >"$work/shrunk.c"
grep -q wv_roll "$work/shrunk.c" || fail "the program lacks the roll"
calls=$(sed -n '/^int main/,$p' "$work/shrunk.c" | grep -c wv_)
((calls <= 12)) || fail "the program has $calls calls"
"${compiler[@]}" -I"$3" "$work/shrunk.c" "$2" -Wl,-rpath,"$(dirname "$2")" -lm -o "$work/shrunk" || fail "it does not compile"
ASAN_OPTIONS=detect_leaks=0 "$work/shrunk" >"$work/verdict"
grep '^element 0 is' "$work/verdict" || fail "it does not find the wrong element"
