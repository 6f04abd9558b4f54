# shellcheck shell=bash
# What the tests of users' builds share. CMakeLists.txt puts the build's facts in the environment: CMAKE, CC,
# CFLAGS, BUILD_FOLDER, LIBDIR and VERSION.
set -euxo pipefail
here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
source_folder=$here/../..
kmeans=$source_folder/examples/kmeans.c
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

skip_without() {
  local program
  for program; do command -v "$program" || exit 77; done
}

# check_kmeans PROGRAM shared|static
check_kmeans() {
  local output linked=static
  [[ $(readelf -d "$1") != *"[libweave.so.${VERSION%%.*}]"* ]] || linked=shared
  [[ $linked == "$2" ]]
  output=$("$1" "$source_folder/examples/data/digits.npy" 10 cpu)
  grep -qx 'converged after 14 iterations: inertia 1167859.4' <<<"$output"
  grep -qx 'cluster sizes: 179 120 89 178 163 370 181 199 164 154' <<<"$output"
}

# check_project c|cxx CMAKE_OPTION...: builds that project in $work, and runs both of its programs.
check_project() {
  "$CMAKE" -S "$here/$1" -B "$work/$1" --no-warn-unused-cli -DPROGRAM="$kmeans" "${@:2}" >/dev/null
  "$CMAKE" --build "$work/$1" >"$work/log" || { cat "$work/log" && false; }
  check_kmeans "$work/$1/shared" shared
  check_kmeans "$work/$1/static" static
}

# check_pkg_config LIBRARY_FOLDER. The shared library is deleted on the way.
check_pkg_config() {
  local -x PKG_CONFIG_PATH=$1/pkgconfig
  local flags
  [[ $(pkg-config --modversion weave) == "$VERSION" ]]
  read -ra flags <<<"$CFLAGS $(pkg-config --cflags --libs weave)"
  "$CC" "$kmeans" "${flags[@]}" -Wl,-rpath,"$1" -o "$work/shared"
  check_kmeans "$work/shared" shared

  # With every member of the archive linked, the list of private libraries has to be complete.
  rm "$1"/libweave.so*
  read -ra flags <<<"$CFLAGS $(pkg-config --cflags --libs --static weave)"
  "$CC" "$kmeans" -Wl,--whole-archive "$1/libweave.a" -Wl,--no-whole-archive "${flags[@]}" -o "$work/static"
  check_kmeans "$work/static" static
}
