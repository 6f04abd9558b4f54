#!/usr/bin/env bash
# Keeps the manual true.
#
#   check.sh code LIBWEAVE [COMPILER_FLAG...]   its C compiles, and its programs print what it says they do
#   check.sh names LIBWEAVE                     it names what exists, and only that; its links lead somewhere
set -uo pipefail
root=$(cd "$(dirname "$0")/../.." && pwd)
mode=$1 library=$2
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$root" || exit 1
pages=(README.md CONTRIBUTING.md docs/*.md)
status=0

fail() {
  echo "FAILED: $1"
  status=1
}

# A block without an #include is some statements of a function. So is each call in the table for NumPy's users.
as_file() {
  grep -q '^#include' "$1" && return
  { echo '#include "tests/docs/given.h"' && echo 'void fragment(void) {' && cat "$1" && echo '}'; } >"$1.whole"
  mv "$1.whole" "$1"
}

check_code() {
  local page file compile=("${CC:-cc}" -std=c11 -Wall -Wextra -Werror -Wno-unused-variable -Iinclude -I. "$@")
  for page in "${pages[@]}"; do
    awk -v stem="$work/$(basename "$page" .md)" '
      /^```c$/ { last = stem "_" NR; to = last ".c"; next }
      /^```text$/ && last { to = last ".expected"; last = ""; next }
      /^```/ { to = "" }
      to { print > to }' "$page"
  done
  # shellcheck disable=SC2016 # the backquotes are Markdown's
  sed -n 's/.*| `\(wv_.*)\)` |$/\1;/p' docs/from-numpy.md >"$work/table.c"
  for file in "$work"/*.c; do
    as_file "$file"
    if grep -q weave/mpi.h "$file" && [[ -z ${WITH_MPI:-} ]]; then
      echo "skipped, without MPI: $(basename "$file")"
    elif ! grep -q '^int main' "$file"; then
      "${compile[@]}" -fsyntax-only "$file" || fail "$(basename "$file") does not compile"
    elif "${compile[@]}" "$file" "$library" -Wl,-rpath,"$(dirname "$library")" -lm -o "$work/program" &&
      WEAVE_DEVICE=cpu "$work/program" >"$work/printed"; then
      [[ ! -e ${file%.c}.expected ]] || diff "${file%.c}.expected" "$work/printed" || fail "$(basename "$file") prints other text"
    else
      fail "$(basename "$file") does not run"
    fi
  done
  diff examples/hello.c "$(grep -l 'int main' "$work"/README_*.c)" || fail "the README's program is not examples/hello.c"
}

check_names() {
  local name page link
  grep -rhoE '\b(wv|WV)_[A-Za-z0-9_]*[A-Za-z0-9]' include | sort -u >"$work/declared"
  while read -r name; do
    grep -qx "$name" "$work/declared" || fail "the manual names $name, which no header has"
  done < <(grep -hoE '\b(wv|WV)_[A-Za-z0-9_]*[A-Za-z0-9]' README.md docs/*.md | sort -u)
  # A comment in a header would satisfy that. The counterparts of the array API standard must be in the library.
  nm -D --defined-only "$library" | grep -oE '\bwv_[a-z0-9_]+' >"$work/exported"
  while read -r name; do
    grep -qx "$name" "$work/exported" || fail "docs/from-numpy.md names $name, which the library lacks"
  done < <(sed -n '/^## The array API/,$p' docs/from-numpy.md | grep -oE '\bwv_[a-z0-9_]+' | grep -vx wv_dtype)
  while read -r name; do
    grep -qE "\`(wv_)?${name}[\`(]" docs/{ops,guide,files}.md || fail "docs/ops.md lacks $name"
  done < <(grep -hoP '^wv_array \*wv_\K\w+' include/weave/*.h | grep -v ^mpi_)
  while read -r name; do
    grep -q "^| \`$name\`" docs/environment.md || fail "docs/environment.md lacks $name"
  done < <(grep -rhoP '"\KWEAVE_[A-Z_]+(?=")' backend core | sort -u)
  # A function's comment stands at the top of its paragraph.
  awk -v RS= '!/\/\*/ && /wv_[a-z0-9_]+\(.*\);/ && !/^(#|template|extern)/ { print FILENAME ": " $0; found = 1 } END { exit found }' \
    include/weave/*.h || fail "those functions have no comment"
  for page in "${pages[@]}"; do
    while read -r link; do
      [[ -e $(dirname "$page")/$link ]] || fail "$page links to $link, which is missing"
    done < <(grep -oP '\]\(\K(?!https?:)[^)#]+' "$page")
  done
}

if [[ $mode == code ]]; then check_code "${@:3}"; else check_names; fi
exit $status
