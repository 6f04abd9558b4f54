# shellcheck shell=bash
# What the tests of the models' programs share. They set $program and $tiny, a model's folder.
: "${program:?}" "${tiny:?}"
export LC_ALL=C WEAVE_DEVICE=cpu
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

fail() {
  cat "$work/out"
  echo "FAILED: $1"
  exit 1
}

# check STATUS PATTERN ARGUMENT...
check() {
  "$program" "${@:3}" &>"$work/out"
  local status=$?
  [[ $status == "$1" ]] || fail "exit status $status, not $1"
  grep -aqE -- "$2" "$work/out" || fail "no line matches $2"
}

# damaged FILE SED_SCRIPT PATTERN
damaged() {
  rm -rf "$work/model"
  cp -r "$tiny" "$work/model"
  sed -i "$2" "$work/model/$1"
  check 1 "$3" "$work/model" loom
}
