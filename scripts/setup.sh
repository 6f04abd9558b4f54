# shellcheck shell=bash
# What the scripts share: finding and installing prerequisites. Source it from the project's root.
#
# A prerequisite is written PROBE=PACKAGE. The probe is a command, or a C header if it ends in ".h", and the
# package is Debian's.

export CMAKE_GENERATOR=${CMAKE_GENERATOR:-Ninja}
# shellcheck disable=SC2034 # for the scripts that source this
cache=${XDG_CACHE_HOME:-$HOME/.cache}/weave-tools

is_present() {
  case $1 in
  *.h) echo "#include <$1>" | "${CC:-cc}" -M -x c - &>/dev/null ;;
  *) command -v "$1" >/dev/null ;;
  esac
}

as_root() {
  if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

# Whether this is Debian or Ubuntu and we may install. The first call refreshes the package lists.
apt_is_ready() {
  [[ -z ${apt_ready:-} ]] || return 0
  is_present apt-get && { ((EUID == 0)) || { is_present sudo && sudo true; }; } || return 1
  # One unreachable source makes this fail, though the others may have all that we need.
  as_root apt-get update -qq || true
  apt_ready=1
}

apt_install() {
  echo "Installing $*"
  as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@" >/dev/null
}

# require PREREQUISITE...: installs those that are missing, or else lists them and exits.
require() {
  local item missing=()
  for item; do
    is_present "${item%%=*}" || missing+=("$item")
  done
  ((${#missing[@]} > 0)) || return 0
  apt_is_ready && apt_install "${missing[@]#*=}" && return 0
  echo "Please install these, and run $0 again:" >&2
  for item in "${missing[@]}"; do
    printf '  %-16s (on Debian and Ubuntu: %s)\n' "${item%%=*}" "${item#*=}" >&2
  done
  exit 1
}

# install_optional PACKAGE PURPOSE: installs it if apt has it, and else only mentions it.
install_optional() {
  apt_is_ready && apt-get install -s "$1" &>/dev/null && apt_install "$1" && return 0
  echo "Optional, $2: $1" >&2
}

# LAPACK is loaded at run time, so the build does without it.
install_lapack() {
  [[ $(/sbin/ldconfig -p) =~ libopenblasp?\.so\.0 ]] || install_optional libopenblas0-pthread "for matrices beyond 8 by 8"
}

require_for_build() {
  require "${CC:-cc}=gcc" stdio.h=libc6-dev cmake=cmake ninja=ninja-build \
    dlpack/dlpack.h=libdlpack-dev jansson.h=libjansson-dev zip.h=libzip-dev \
    zlib.h=zlib1g-dev libdeflate.h=libdeflate-dev "$@"
}

require_for_tests() {
  require_for_build pcre2-config=libpcre2-dev png.h=libpng-dev jconfig.h=libjpeg-dev sndfile.h=libsndfile1-dev c++=g++ pkg-config=pkg-config \
    cmocka.h=libcmocka-dev "$@"
}
