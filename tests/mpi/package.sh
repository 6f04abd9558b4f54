#!/usr/bin/env bash
# Installs a build, moves the prefix, and runs a program that uses weave::mpi, built by CMake (shared and static) and by
# pkg-config. The library must export exactly what its header declares.
#
#   package.sh CMAKE BUILD_FOLDER LIBDIR MPICC MPIRUN...
set -euxo pipefail
cmake=$1 build=$2 libdir=$3 mpicc=$4
shift 4
consumer=$(dirname "$0")/consumer
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

DESTDIR=$work/staged "$cmake" --install "$build" --prefix /weave >/dev/null
mv "$work/staged/weave" "$work/moved"
libraries=$work/moved/$libdir

diff <(grep -ohE '\bwv_mpi_[a-z_]+\(' "$(find "$work/moved" -name mpi.h)" | tr -d '(' | sort -u) \
  <(nm -D --defined-only "$libraries/libweave_mpi.so" | awk '{print $3}' | sort)

"$cmake" -S "$consumer" -B "$work/cmake" -Dweave_DIR="$libraries/cmake/weave" >/dev/null
"$cmake" --build "$work/cmake" >/dev/null
read -ra flags <<<"$(PKG_CONFIG_PATH=$libraries/pkgconfig pkg-config --cflags --libs weave-mpi)"
"$mpicc" "$consumer/main.c" "${flags[@]}" -Wl,-rpath,"$libraries" -o "$work/plain"

for program in "$work/cmake/shared" "$work/cmake/static" "$work/plain"; do
  output=$("$@" "$program")
  [[ $output == $'3\n3' ]]
done
