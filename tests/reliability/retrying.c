/* Linked into the conformance table, this makes every evaluation fail a few times before it may succeed. So
 * each op, view and random graph is checked against the oracle after a recovery. */
#include <stdio.h>
#include <stdlib.h>

#include "refusals.h"
#include "tests/core/checks.h"

static _Thread_local bool inside, measuring;
static long recoveries;

/* These cases want all the readers of a float to see the same last bit, which holds only within one
 * evaluation. */
__attribute__((constructor)) static void leave_out_one_value_cases(void) {
  cmocka_set_skip_filter("graph/float/*");
}

wv_status __real_wv_eval(wv_array *const *arrays, size_t count);

int64_t __real_wv_stat(const char *device, wv_stat_id which);

/* A recovery changes the counts of kernels and bytes, so an evaluation that follows a look at them is spared.
 */
int64_t __wrap_wv_stat(const char *device, wv_stat_id which) {
  measuring = true;
  return __real_wv_stat(device, which);
}

/* What an attempt has stored stays stored, so the failures fall ever further into the graph. */
wv_status eval_with_failures(wv_array *const *arrays, size_t count) {
  static unsigned seed;
  const bool spared = inside || measuring;
  measuring = false;
  if (spared) return __real_wv_eval(arrays, count);
  inside = true;
  wv_status status = WV_OK;
  bool failed = true;
  for (int reach = 8; failed; reach += reach / 2) {
    start_refusing(1 + rand_r(&seed) % reach, rand_r(&seed) % 2);
    status = __real_wv_eval(arrays, count);
    failed = stop_refusing() && status == WV_ERR_MEMORY;
    recoveries += failed;
  }
  inside = false;
  return status;
}

__attribute__((destructor)) static void report(void) {
  printf("%ld evaluations failed and were tried again\n", recoveries);
}
