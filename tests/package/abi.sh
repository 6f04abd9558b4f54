#!/usr/bin/env bash
# Compares the interface with its record, or brings the record up to date if the interface has only grown.
#
#   abi.sh check|record INCLUDE_FOLDER HEADER LIBRARY RECORD [COMPILER_FLAG...]
#
# libabigail reads types from debug information, which a release lacks. So it is shown a small library with a
# pointer of the type of each function that the real one exports, and an array as long as each constant.
set -euo pipefail
mode=$1 include=$2 header=$3 library=$4 record=$5
flags=("${@:6}")
command -v abidiff >/dev/null && [[ $(uname -m) == x86_64 ]] || exit 77
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# describe INCLUDE_FOLDER: leaves its interface in $work/now.abi.
describe() {
  {
    echo "#include <weave/$header>"
    nm -D --defined-only "$library" | awk '{print "__typeof__(" $3 ") *abi_" $3 ";"}'
    [[ $header != weave.h ]] || grep -rhoE '\bWV_(MAX|KERNEL)_[A-Z_]+' "$1" | sort -u | awk '{print "char abi_" $1 "[" $1 "];"}'
  } >"$work/interface.c"
  (cd "$work" && "${CC:-cc}" -std=c11 -g -shared -fPIC -I"$1" "${flags[@]}" interface.c -o interface.so)
  (cd "$work" && abidw --no-corpus-path --no-comp-dir-path --no-show-locs --no-elf-needed --short-locs --type-id-style hash \
    --headers-dir "$1/weave" --drop-private-types --out-file now.abi interface.so)
}

# The inside of a FILE is the C library's affair, and differs between its releases.
printf '[suppress_type]\n  name = _IO_FILE\n' >"$work/ignored"
is_compatible() {
  abidiff --no-added-syms --no-default-suppression --suppressions "$work/ignored" "$record" "$work/now.abi"
}

# must_notice HEADER SED_SCRIPT
must_notice() {
  rm -rf "$work/include"
  cp -r "$include" "$work/include"
  sed -i "$2" "$work/include/weave/$1"
  describe "$work/include"
  if is_compatible >/dev/null; then echo "FAILED: $2 in $1 goes unnoticed" && exit 1; fi
}

describe "$include"
if [[ -e $record ]] && ! is_compatible; then
  echo "FAILED: this change breaks programs that were written for a release."
  exit 1
fi
if [[ $mode == record ]]; then
  cp "$work/now.abi" "$record"
  exit
fi
names() { grep -oE "(elf-symbol name='abi_|enumerator name=')[^']*'" "$1" | sort -u; }
if ! diff <(names "$record") <(names "$work/now.abi"); then
  echo "FAILED: the interface has grown. Build the target record_abi."
  exit 1
fi

[[ $header == weave.h ]] || exit 0
must_notice types.h 's/^  WV_FLOAT16,/  WV_FLOAT8, WV_FLOAT16,/'
must_notice types.h 's/define WV_MAX_DIMS 16/define WV_MAX_DIMS 32/'
must_notice view.h 's/wv_array \*a, int axis, int64_t start/wv_array *a, int axis, int start/'
must_notice io.h 's/bool void_is_bfloat16;/& void *more;/'
must_notice custom.h 's/WV_KERNEL_ZEROED = 2/WV_KERNEL_ZEROED = 4/'
