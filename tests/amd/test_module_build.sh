#!/usr/bin/env bash
# The module is built for the cards that the driver lists, and a compiler that fails does not fail the build.
#
#   test_module_build.sh CMAKE SOURCE_FOLDER
set -euo pipefail
cmake=$1 source=$2
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
unset HSA_OVERRIDE_GFX_VERSION

mkdir -p "$work/project" "$work/include/rocprim"
touch "$work/include/rocprim/rocprim.hpp" "$work/project/library.c"
cat >"$work/project/CMakeLists.txt" <<END
cmake_minimum_required(VERSION 3.21)
project(weave VERSION 0.0.0 LANGUAGES C)
add_library(weave_objects OBJECT EXCLUDE_FROM_ALL library.c)
add_subdirectory("$source/backend/rocm/module" module)
END
cat >"$work/hipcc" <<'END'
#!/bin/sh
case "$*" in
*--version) echo "HIP version: 7.2.0" ;;
*) echo "error: cannot do $*" && exit 1 ;;
esac
END
chmod +x "$work/hipcc"

# builds_for TARGETS VERSION...: on a machine whose nodes have these versions.
builds_for() {
  local expected=$1 node=0 version
  rm -rf "$work/nodes"
  for version in "${@:2}"; do
    mkdir -p "$work/nodes/$node"
    printf 'simd_count 4\ngfx_target_version %s\nvendor_id 4098\n' "$version" >"$work/nodes/$node/properties"
    node=$((node + 1))
  done
  "$cmake" -S "$work/project" -B "$work/build" -DWEAVE_HIPCC="$work/hipcc" -DWEAVE_KFD_NODES="$work/nodes" \
    -DWEAVE_ROCPRIM_INCLUDE_DIR="$work/include" >/dev/null
  grep -F "WVI_ROCPRIM_TARGETS \"$expected\"" "$work/build/module/built.h"
}

[[ -e /dev/dxg ]] || builds_for gfx90a 0
HSA_OVERRIDE_GFX_VERSION=10.3.0 builds_for gfx1030 0 100301
builds_for gfx90a,gfx942,gfx90c 0 90010 90402 90010 90012
builds_for gfx1201,gfx1036 0 120001 100306

"$cmake" --build "$work/build" >"$work/output" 2>&1
grep "could not be built" "$work/output"
grep -e "cannot do .*--offload-arch=gfx1201 --offload-arch=gfx1036" "$work/build/libweave_rocprim.so.log"
"$cmake" --install "$work/build" --prefix "$work/prefix"
