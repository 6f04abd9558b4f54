#!/bin/sh
# What weave-doctor prints, and its exit codes.
# usage: test_doctor.sh DOCTOR CMAKE usage|simulated|selftest|compiler
set -eu
doctor=$1
cmake=$2
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export WEAVE_CACHE_DIR="$scratch/cache" CUDA_VISIBLE_DEVICES=

# exits CODE COMMAND...
exits() {
  expected=$1
  shift
  status=0
  "$@" >"$scratch/output" 2>&1 || status=$?
  [ "$status" -eq "$expected" ] || fail "$* gave $status, not $expected"
}

# Every pattern must match a line of the last command's output.
printed() {
  for pattern; do
    grep -q -e "$pattern" "$scratch/output" || fail "no line matches: $pattern"
  done
}

# json_has PATTERN KEY...: the last command's output is JSON, and has such a value under these keys.
json_has() {
  pattern=$1
  shift
  cat >"$scratch/get.cmake" <<END
file(READ "$scratch/output" text)
string(JSON value GET "\${text}" $*)
message("\${value}")
END
  "$cmake" -P "$scratch/get.cmake" 2>&1 | grep -q -x -e "$pattern" || fail "$* is not $pattern"
}

fail() {
  cat "$scratch/output"
  echo "$1"
  exit 1
}

test_usage() {
  export WEAVE_HIP_LIBRARY="$scratch/missing.so" WEAVE_HIPRTC_LIBRARY=
  exits 0 "$doctor"
  printed '^cpu: ' '^rocm: not available' "tried $scratch/missing.so: not found" 'fix: install the HIP runtime'
  printed "^kernel cache: $scratch/cache"
  exits 0 env WEAVE_DEVICE= "$doctor"
  printed '^default device: none, .*from WEAVE_HIP_LIBRARY'
  exits 0 env WEAVE_DEVICE=banana "$doctor"
  printed '^default device: none, .*"banana"'
  [ -e /dev/kfd ] || printed 'there is no /dev/kfd'
  exits 0 env WEAVE_HIP_LIBRARY=libm.so.6 "$doctor"
  printed 'has no function hip'
  exits 0 env WEAVE_HIP_LIBRARY= ROCM_PATH="$scratch" "$doctor"
  grep -q '^rocm:0' "$scratch/output" || printed "tried $scratch/lib/libamdhip64.so.7: not found"

  exits 0 "$doctor" --help
  exits 0 "$doctor" --version
  exits 2 "$doctor" --no-such-option
  printed 'unknown option --no-such-option'
  exits 1 "$doctor" --compile-only gfx90a --keep "$scratch/no/parent"
  printed "^FAILED: cannot write into $scratch/no/parent"
  exits 2 "$doctor" --compile-only
  exits 2 "$doctor" --selftest cpu rocm
  exits 2 "$doctor" --selftest --keep "$scratch"
  exits 1 "$doctor" --selftest rocm
  printed 'FAILED: no device "rocm"' 'missing.so'
  exits 1 "$doctor" --compile-only gfx90a
  printed 'FAILED: cannot load the HIP runtime'
  exits 0 "$doctor" --selftest --quick cpu
  printed '^PASSED'
  for options in '' --help --json '--selftest --quick cpu'; do
    exits 1 sh -c "'$doctor' $options >/dev/full"
    printed 'cannot write the report: No space left'
  done
  exits 0 env SECRET=hidden WEAVE_TOKEN=hidden WEAVE_CACHE_DIR="$scratch/$(printf 'caf\351')" "$doctor" --json
  json_has cpu devices 0 name
  json_has rocm missing 0 name
  json_has "$scratch/missing.so: not found" missing 0 tried 0
  json_has "$scratch/caf?" kernel_cache path
  ! grep -q hidden "$scratch/output" || fail "the report has other programs' variables"
  exits 0 env HOME="$scratch" "$doctor" --json
  json_has '[~]/cache' kernel_cache path
}

# The simulator poses as ROCm 7, with a gfx90a and a gfx1100.
test_simulated() {
  exits 0 "$doctor"
  printed '^rocm:0: .*gfx90a.*wave size 64.*GiB' '^rocm:1: .*gfx1100.*wave size 32' 'runtime: *HIP 7\.0'
  ln -s "$(dirname "$WEAVE_HIP_LIBRARY")" "$scratch/lib"
  exits 0 env WEAVE_HIP_LIBRARY= ROCM_PATH="$scratch" "$doctor"
  printed "compiler: $scratch/lib/libhiprtc.so.7"
  exits 0 env WEAVE_HIPRTC_LIBRARY="$scratch/missing.so" "$doctor"
  printed '^rocm: not available' 'fix: install hipRTC'

  # The stand-in rocBLAS has kernels for the first card alone.
  exits 0 "$doctor"
  printed 'products: rocBLAS, /.*/librocblas.so.5' 'not rocBLAS: rocBLAS has no kernels for gfx1100' 'not rocPRIM: '
  printed '^rocm:0: .* 8 compute units' '^rocm:1: .* 16 compute units.*this is "gpu"'
  printed 'FFTs: *rocFFT, /.*/librocfft.so.0'
  exits 0 env WEAVE_BLAS=off WEAVE_FFT=off "$doctor"
  printed 'not rocBLAS: WEAVE_BLAS is off' 'on the host, not rocFFT: WEAVE_FFT is off'
  exits 0 env HIPSIM_FAIL=hipModuleLaunchKernel:1 "$doctor"
  printed 'problem: .*hipModuleLaunchKernel'

  exits 0 "$doctor" --json --quick
  json_has ON passed
  json_has rocm:0 selftest device
  json_has gfx1100 devices 2 target
  json_has ON devices 1 blas used
  json_has 'rocBLAS has no kernels for gfx1100 .*' devices 2 blas reason
  json_has '[0-9][0-9.e+-]*' checks 0 ms
  json_has '[0-9][0-9.e+-]*' bandwidth map_gbps
  json_has '[1-9][0-9]*' families 0 launches
}

# The self-test finds each kind of fault.
test_selftest() {
  exits 0 "$doctor" --selftest --quick rocm:1
  printed 'library product.*skipped: ' '^skipped blas: ' '^skipped module_sort: ' '^bandwidth over' '^PASSED'
  exits 1 env HIPSIM_FAIL=hipModuleLaunchKernel:3 "$doctor" --selftest --quick rocm:1
  printed 'FAILED: .*hipModuleLaunchKernel' '^FAILED: 1 of'
  exits 1 env HIPSIM_ROCBLAS_ERROR=1 "$doctor" --selftest --quick rocm:0
  printed 'library product.*FAILED: .*rocBLAS got a product of bfloat16 wrong' 'blas never ran' '^FAILED: 1 of'
  exits 1 env HIPSIM_ROCFFT_ERROR=1 "$doctor" --selftest --quick rocm:1
  printed 'Fourier transform.*FAILED: .*rocFFT got a transform of complex64 wrong' '^FAILED: 1 of'
  # A kernel that ends the process leaves the report as far as it had come.
  HIPSIM_FIND='__builtin_amdgcn_s_barrier()' HIPSIM_REPLACE='__builtin_trap()' WEAVE_CACHE_DIR=/dev/null \
    "$doctor" --json --quick >"$scratch/output" 2>/dev/null && fail "the trap was not reached"
  json_has 'transposed map' ended_in
  json_has passed checks 0 result
  # Each lane reads itself in place of its neighbour, so sums come out wrong.
  exits 1 env HIPSIM_FIND='words[0], distance' HIPSIM_REPLACE='words[0], 0' "$doctor" --selftest --quick rocm:1
  printed 'flat map.* ok' 'reduction.*FAILED: sum: .* where the CPU has'
}

test_compiler() {
  exits 0 "$doctor" --compile-only gfx906 --quick --keep "$scratch/kept"
  set -- "$scratch"/kept/*.hsaco
  printed "^compiled $# kernels for gfx906 in [0-9.]* s"
  [ -s "${1%.hsaco}.hip" ] || fail "$1 has no source beside it"
  exits 1 "$doctor" --compile-only gfx9999
  printed 'does not know the target "gfx9999"'
  exits 1 env HIPRTC_COMPILE_OPTIONS_APPEND=-Dthread_id=+ "$doctor" --compile-only gfx906 --quick
  printed 'FAILED: hipRTC cannot compile map' 'error: ' '^FAILED: [0-9]* of'
}

case $3 in
usage) test_usage ;;
simulated) test_simulated ;;
selftest) test_selftest ;;
compiler) test_compiler ;;
*) exit 2 ;;
esac
