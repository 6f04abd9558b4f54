# shellcheck shell=bash
# Running an example and checking its output, for a script that has set `program`.

fail() {
  printf '%s\nFAILED: %s\n' "$output" "$1"
  exit 1
}

# run STATUS ARGUMENT...
run() {
  output=$("${program:?}" "${@:2}" 2>&1)
  local status=$?
  if [[ $status == 1 && $output == *'no device "gpu"'* ]]; then
    echo "$output"
    exit 77
  fi
  [[ $status == "$1" ]] || fail "exit status $status, not $1"
}

expect() { grep -qE -- "$1" <<<"$output" || fail "no line matches $1"; }
