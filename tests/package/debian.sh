#!/usr/bin/env bash
# Makes the Debian packages, checks their dependencies against what their files need, and uses the main one.
# It unpacks them into a folder, and installs nothing.
# shellcheck source=tests/package/common.sh
source "$(dirname "$0")/common.sh"
skip_without dpkg-deb dpkg-shlibdeps file

"$(dirname "$CMAKE")/cpack" --config "$BUILD_FOLDER/CPackConfig.cmake" -B "$work/packages" >/dev/null
main=$(echo "$work/packages/weave_${VERSION}_"*.deb)
libraries=$work/weave/usr/$LIBDIR

# The names of the files that a package's dependencies hold.
provided_for() {
  local names
  mapfile -t names < <(dpkg-deb -f "$1" Depends | tr , '\n' | awk '$1 != "weave" {print $1}')
  {
    dpkg -L "${names[@]}"
    [[ $(dpkg-deb -f "$1" Depends) != *"weave (= $VERSION)"* ]] || find "$libraries"
  } | sed 's,.*/,,' | sort -u
}

dpkg-deb -x "$main" "$work/weave"
for package in "$work"/packages/*.deb; do
  name=$(dpkg-deb -f "$package" Package)
  dpkg-deb -x "$package" "$work/$name"
  [[ $name == weave || $(dpkg-deb -f "$package" Depends) == *"weave (= $VERSION)"* ]]
  needed=$(find "$work/$name" -type f \( -name '*.so*' -o -path '*/bin/*' \) -exec readelf -d {} + |
    sed -n 's/.*(NEEDED).*\[\(.*\)\]/\1/p' | sort -u)
  [[ -n $needed ]]
  # A library that no package owns, such as a vendor's in /opt, cannot be a dependency.
  for library in $(comm -23 <(echo "$needed") <(provided_for "$package")); do
    if [[ $library == libweave* ]] || dpkg -S "*/$library"; then exit 1; fi
  done
done

# Every optional library that was built is in a package, but not in the main one.
while read -r library; do
  [[ -n $(find "$work"/weave-* -name "$library") && ! -e $libraries/$library ]]
done < <(find "$BUILD_FOLDER" "$BUILD_FOLDER/mpi" -maxdepth 1 -name 'libweave_*.so' -printf '%f\n' 2>/dev/null)
if dpkg-deb -f "$main" Depends | grep -iE 'mpi|hip|rocm|cuda|blas'; then exit 1; fi
dpkg-deb --ctrl-tarfile "$main" | tar -xO ./triggers | grep ldconfig

# What the static library links against is there too. libm, libdl and the like come with any compiler.
provided=$(provided_for "$main")
for flag in $(PKG_CONFIG_PATH=$libraries/pkgconfig pkg-config --libs-only-l --static weave); do
  [[ $flag =~ ^-l(weave|m|dl)$ ]] || grep -qx "lib${flag#-l}.so" <<<"$provided"
done

check_project c -DCMAKE_PREFIX_PATH="$work/weave/usr"
check_pkg_config "$libraries"
