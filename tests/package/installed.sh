#!/usr/bin/env bash
# Installs the build, moves the prefix, and uses it by find_package, from C, from C++ and for the examples, and by
# pkg-config.
# shellcheck source=tests/package/common.sh
source "$(dirname "$0")/common.sh"

DESTDIR=$work/staged "$CMAKE" --install "$BUILD_FOLDER" --prefix /weave >/dev/null
mv "$work/staged/weave" "$work/moved"
if grep -rIF -e "$BUILD_FOLDER" -e "$work" "$work/moved"; then exit 1; fi

for project in c cxx; do
  check_project $project -DCMAKE_PREFIX_PATH="$work/moved"
  grep -F "weave_DIR:PATH=$work/moved/" "$work/$project/CMakeCache.txt"
done
"$CMAKE" -S "$source_folder/examples" -B "$work/examples" -DCMAKE_PREFIX_PATH="$work/moved" >/dev/null
"$CMAKE" --build "$work/examples" >"$work/log" || { cat "$work/log" && false; }
check_kmeans "$work/examples/kmeans" shared
check_pkg_config "$work/moved/$LIBDIR"
