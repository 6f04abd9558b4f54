#!/usr/bin/env bash
# Installs a build, moves the prefix, and builds a program against it with CMake and with pkg-config, shared
# and static. CC and CFLAGS are the build's.
#
#   install.sh CMAKE BUILD_FOLDER LIBDIR VERSION
set -euxo pipefail
cmake=$1 build=$2 libdir=$3 version=$4
consumer=$(dirname "$0")/consumer
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

DESTDIR=$work/staged "$cmake" --install "$build" --prefix /weave >/dev/null
mv "$work/staged/weave" "$work/moved"
libraries=$work/moved/$libdir

"$cmake" -S "$consumer" -B "$work/cmake" -DCMAKE_PREFIX_PATH="$work/moved" -Dweave_DIR="$libraries/cmake/weave" >/dev/null
"$cmake" --build "$work/cmake" >/dev/null

export PKG_CONFIG_PATH=$libraries/pkgconfig
[[ $(pkg-config --modversion weave) == "$version" ]]
read -ra flags <<<"$CFLAGS $(pkg-config --cflags --libs weave)"
"$CC" "$consumer/main.c" "${flags[@]}" -Wl,-rpath,"$libraries" -o "$work/shared"
for program in "$work/cmake/shared" "$work/shared"; do
  [[ $(readelf -d "$program") == *"[libweave.so.${version%%.*}]"* ]]
  output=$("$program")
  [[ $output == "$version 5050" ]]
done

rm "$libraries"/libweave.so*
read -ra flags <<<"$CFLAGS $(pkg-config --cflags --libs --static weave)"
"$CC" "$consumer/main.c" "${flags[@]}" -o "$work/static"
for program in "$work/cmake/static" "$work/static"; do
  output=$("$program")
  [[ $output == "$version 5050" ]]
done
