#!/bin/sh
# mutate.sh MUTATION TEST [ARGUMENT...]
#
# Has the simulator plant a bug in every kernel's source. The test must pass without the bug, and report wrong
# values with it. If the text to find has left the source, the test stays green and this script fails.
set -u
case $1 in
barrier) # between a wave's write to LDS and the other waves' reads
  replace='of_waves[thread_id() / WAVE] = s[a];'
  find="$replace
    barrier();"
  ;;
wave32) find='#define WAVE 64' replace='#define WAVE 32' ;;
wave64) find='#define WAVE 32' replace='#define WAVE 64' ;;
rank_product) find='(u64)block_id() * threads' replace='(u64)(i32)(block_id() * threads)' ;;
rank_counter) find='(idx)(rank /' replace='(idx)((u32)rank /' ;;
*) echo "no mutation is called $1" && exit 2 ;;
esac
shift

"$@" || exit 1
output=$(HIPSIM_FIND=$find HIPSIM_REPLACE=$replace WEAVE_CACHE_DIR=/dev/null "$@" 2>&1) && status=0 || status=$?
printf '\nWith the bug:\n%s\n' "$output"
[ "$status" -ne 0 ] && printf '%s\n' "$output" | grep -q 'got .*, wanted '
