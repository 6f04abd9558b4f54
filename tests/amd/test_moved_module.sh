#!/usr/bin/env bash
# Installs the module, moves it, and puts a program beside it. That must load the moved copy, not the build's.
#
#   test_moved_module.sh CMAKE MODULE_BUILD_FOLDER TEST_MODULE
set -euo pipefail
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

DESTDIR=$work/staged "$1" --install "$2" >/dev/null
mv "$(dirname "$(find "$work/staged" -name libweave_rocprim.so)")" "$work/moved"
cp "$3" "$work/moved/program"
LD_DEBUG=files LD_DEBUG_OUTPUT=$work/log "$work/moved/program" real
grep -q "calling init: $(realpath "$work")/moved/libweave_rocprim.so" "$work"/log.*
