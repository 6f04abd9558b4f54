/* Counting the kernels that run on the default device. */
#ifndef WEAVE_TESTS_CORE_COUNTING_H
#define WEAVE_TESTS_CORE_COUNTING_H

#include "tests/core/checks.h"

static inline int64_t counter(wv_stat_id which) { return wv_stat(NULL, which); }

static inline wv_array *stored(wv_dims shape, wv_dtype dtype) {
  wv_array *a = wv_ones(s, shape, dtype);
  assert_ok(wv_eval(WV_ARRAYS(a)));
  return a;
}

static inline int64_t kernels_for(wv_array *const *arrays, size_t count) {
  const int64_t before = counter(WV_STAT_KERNELS_RUN);
  assert_ok(wv_eval(arrays, count));
  return counter(WV_STAT_KERNELS_RUN) - before;
}

#define assert_kernels(count, ...) assert_int_equal(kernels_for(WV_ARRAYS(__VA_ARGS__)), count)

#endif
