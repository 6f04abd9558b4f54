# shellcheck shell=bash
# Finding ROCm, and fetching other releases of HIP into the cache. Source it after setup.sh.
# shellcheck disable=SC2154 # $cache is setup.sh's

rocm=${ROCM_PATH:-/opt/rocm}

has_rocm_header() { [[ -e /usr/include/$1 || -e $rocm/include/$1 ]]; }

# Up to ROCm 6 the runtime holds hipRTC. From 7 on that is a package of its own.
has_hiprtc() { [[ -d $rocm || $(/sbin/ldconfig -p) =~ libhiprtc\.so|libamdhip64\.so\.[56] ]]; }

has_rocfft() { [[ -d $rocm || $(/sbin/ldconfig -p) =~ librocfft\.so ]]; }

# fetch_hip6 and fetch_hip7 set $hip6 and $hip7 to a release's folder, or to nothing if it cannot be had.
fetch_hip6() {
  hip6=${HIP6_ROOT:-$cache/hip-6.3.3}
  if [[ ! -e $hip6/lib/libamdhip64.so.6 && -z ${HIP6_ROOT:-} ]] && is_present micromamba; then
    echo "Installing conda-forge's HIP 6.3.3 into $hip6"
    micromamba create -y -q -p "$hip6" --override-channels -c conda-forge hip-runtime-amd=6.3.3 || rm -rf "$hip6"
  fi
  [[ ! -e $hip6/lib/libamdhip64.so.6 ]] || return 0
  echo "Optional, to compile kernels with hipRTC 6.3: micromamba, or HIP 6.3 in \$HIP6_ROOT" >&2
  hip6=
}

# unpack_hip7 FOLDER SCRATCH: from Debian's sid and experimental, on the mirror that this system uses. apt gets lists of
# its own, so the system's packages and sources stay as they are.
unpack_hip7() {
  local state=$2 keyring=/usr/share/keyrings/debian-archive-keyring.gpg mirror suite file
  # shellcheck disable=SC2016 # apt expands it
  mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' 'Label: Debian' | sed -n 1p)
  [[ $mirror && -e $keyring ]] || return 1
  echo "Unpacking Debian's HIP 7 into $hip7"
  chmod 755 "$state" # apt downloads as a user of its own
  mkdir -p "$1" "$state/lists/partial" "$state/archives/partial"
  touch "$state/status"
  for suite in sid experimental; do echo "deb [signed-by=$keyring] $mirror $suite main"; done >"$state/sources.list"
  local apt=(apt-get -qq -o Dir::State="$state" -o Dir::State::status="$state/status" -o Dir::Cache="$state"
    -o Dir::Etc::SourceList="$state/sources.list" -o Dir::Etc::SourceParts=-)
  # Of rocBLAS, rocFFT and rocSOLVER only the headers, since the libraries are large and need a card.
  "${apt[@]}" update &&
    "${apt[@]}" install --download-only --no-install-recommends -t experimental libamdhip64-dev &&
    (cd "$state/archives/partial" && "${apt[@]}" download -t experimental librocblas-dev librocfft-dev librocsolver-dev) || return 1
  for file in "$state"/archives/{,partial/}*.deb; do dpkg-deb -x "$file" "$1" || return 1; done
}

has_hip7() { compgen -G "$1/usr/lib/*/libamdhip64.so.7" >/dev/null; }

fetch_hip7() {
  hip7=${HIP7_ROOT:-$cache/hip-7}
  if ! has_hip7 "$hip7" && [[ -z ${HIP7_ROOT:-} ]] && is_present apt-get; then
    local scratch
    scratch=$(mktemp -d)
    unpack_hip7 "$hip7.partial" "$scratch" && has_hip7 "$hip7.partial" && mv -T "$hip7.partial" "$hip7"
    rm -rf "$hip7.partial" "$scratch"
  fi
  ! has_hip7 "$hip7" || return 0
  echo "Optional, to compile kernels with hipRTC 7: Debian's packages of it, unpacked in \$HIP7_ROOT" >&2
  hip7=
}
