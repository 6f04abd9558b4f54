/* Memory on the scope's device that a test owns and lends to the library. */
#ifndef WEAVE_TESTS_INTEROP_LENDER_H
#define WEAVE_TESTS_INTEROP_LENDER_H

#include <string.h>

#include "tests/core/checks.h"

/* A copy of some bytes, aligned to 64, which lasts as long as the scope. */
static inline const char *lend(const void *bytes, size_t count) {
  const void *data = NULL;
  assert_ok(wv_data(wv_from_host(s, bytes, WV_DIMS((int64_t)count), WV_UINT8), &data, NULL));
  return data;
}

static inline const char *address_of(wv_array *a) {
  const void *data = NULL;
  wv_dims strides;
  assert_ok(wv_data(a, &data, &strides));
  return data;
}

static inline void count_call(void *count) { ++*(int *)count; }

static inline bool on_cpu(void) { return strcmp(wv_scope_device(s), "cpu") == 0; }

#endif
