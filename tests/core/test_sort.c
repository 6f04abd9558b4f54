/* What the conformance table leaves out of the sorts: bad input and scratch memory. */
#include "backend/buffer.h"
#include "backend/registry.h"
#include "tests/core/checks.h"

static void bad_input_is_named(void **state) {
  (void)state;
  wv_array *a = counting(WV_DIMS(2, 3)), *indices = NULL;
  assert_error(wv_sort(s, a, 2), WV_ERR_ARGUMENT, "sort: axis 2 *");
  assert_error(wv_argsort(s, wv_int(s, 1), -1), WV_ERR_ARGUMENT, "argsort: axis -1 *");
  assert_error(wv_median(s, a, WV_DIMS(-3), false), WV_ERR_ARGUMENT, "median: axis -3 *");
  assert_error(wv_topk(s, a, 1, -3, NULL), WV_ERR_ARGUMENT, "topk: axis -3 *");
  assert_error(wv_topk(s, a, -1, 0, NULL), WV_ERR_SHAPE, "topk: cannot take -1 elements *");
  assert_error(wv_topk(s, a, 4, -1, &indices), WV_ERR_SHAPE,
               "topk: cannot take 4 elements along axis 1 of shape (2,3)");
  assert_error(indices, WV_ERR_SHAPE, "topk: cannot take 4 *");
  assert_values(wv_topk(s, a, 2, -1, NULL), 2, 1, 5, 4);
}

static int64_t scratch_bytes(wv_array *(*op)(wv_scope *, wv_array *, int), wv_array *a) {
  wvi_device *device;
  assert_ok(wvi_device_find(wv_scope_device(s), &device));
  wvi_allocator_reset_peak(device);
  assert_ok(wv_eval(WV_ARRAYS(op(s, a, -1))));
  return wv_stat(device->name, WV_STAT_BYTES_PEAK) - wv_stat(device->name, WV_STAT_BYTES_ACTIVE);
}

static void scratch_is_within_twice_the_input(void **state) {
  (void)state;
  enum { COUNT = 16384, COUNTS_BYTES = 16384 }; /* a GPU has 1 KB of counts for each tile, at most */
  static const wv_dtype dtypes[] = {WV_INT8, WV_FLOAT16, WV_FLOAT32, WV_FLOAT64};
  for (size_t i = 0; i < COUNT_OF(dtypes); i++) {
    wv_array *dense = wv_contiguous(s, wv_ones(s, WV_DIMS(COUNT), dtypes[i]));
    assert_ok(wv_eval(WV_ARRAYS(dense)));
    for (int flips = 0; flips < 2; flips++) {
      wv_array *a = flips ? wv_flip(s, dense, WV_ALL_AXES) : dense;
      assert_in_range(scratch_bytes(wv_sort, a), 0, (COUNT << i) + COUNTS_BYTES);
      assert_in_range(scratch_bytes(wv_argsort, a), 0, 2 * (COUNT << i) + COUNTS_BYTES);
    }
  }
}

int main(void) {
  if (!wv_device_available(NULL)) return SKIPPED;
  const struct CMUnitTest tests[] = {SCOPED_TEST(bad_input_is_named),
                                     DEVICE_TEST(scratch_is_within_twice_the_input)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
