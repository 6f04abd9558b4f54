/* Selections, statistics and NumPy's other everyday functions, against finite differences. Runs on the
 * default device. */
#include <math.h>

#include "differences.h"

/* The sizes and steps reach both ways of overlap-add, with and without a rest, and windows with gaps. */
static wv_array *windowed(wv_array *const *x, int variant) {
  static const int64_t sizes[] = {3, 4, 5, 10, 2, 1}, steps[] = {1, 2, 2, 1, 4, 3};
  wv_array *windows = wv_windows(s, x[0], 1, sizes[variant], steps[variant]);
  return wv_add(s, windows, wv_sum(s, wv_windows(s, wv_square(s, x[0]), 0, 2, 1), WV_ALL_AXES, false));
}

static void windows(void **state) {
  for (int variant = 0; variant < 6; variant++)
    CHECK(windowed, variant, sampled(WV_DIMS(3, 12, 2), -0.5, 0.5, WV_FLOAT64));
  CHECK(windowed, 2, sampled(WV_DIMS(2, 11), -1, 1, WV_COMPLEX128));
}

int main(void) {
  const struct CMUnitTest tests[] = {DEVICE_TEST(windows)};
  return wv_device_available(NULL) ? cmocka_run_group_tests(tests, NULL, NULL) : SKIPPED;
}
