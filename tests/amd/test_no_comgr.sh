#!/usr/bin/env bash
# Without comgr, which hipRTC 7 would call through a null pointer, the error names its package.
#
#   test_no_comgr.sh DOCTOR LOADER FOLDER    where FOLDER has ROCm 7's libraries, and the loader that they need
set -euo pipefail
doctor=$1 loader=$2 folder=$3
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
if [[ $(/sbin/ldconfig -p) == *libamd_comgr.so.3* ]]; then
  echo "skipped: the system has that comgr too"
  exit 77
fi

ln -s "$folder"/*.so* "$work"
rm "$work"/libamd_comgr.so*
run() { WEAVE_HIP_LIBRARY=$work/libamdhip64.so.7 "$loader" --library-path "$work" "$doctor" "$@"; }

run | tee "$work/listing"
grep -q 'rocm: cannot load comgr .*install the package libamd-comgr3 ' "$work/listing"
status=0
run --compile-only gfx1201 >"$work/compiling" || status=$?
((status == 1))
grep 'FAILED: cannot load comgr .*libamd-comgr3 ' "$work/compiling"
