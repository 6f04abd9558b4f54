/* When a scan is a step of the kernels around it. Runs on the default device. */
#include <math.h>

#include "counting.h"

static wv_array *running_sum(wv_array *a) { return wv_cumsum(s, a, -1, false, true); }

static void a_scan_of_rows_joins_what_comes_before_and_after(void **state) {
  wv_array *x = stored(WV_DIMS(50, 252), WV_FLOAT32), *half = stored(WV_DIMS(50, 252), WV_BFLOAT16);
  assert_kernels(1, wv_mean(s, wv_exp(s, running_sum(wv_negative(s, x))), WV_DIMS(1), false));
  assert_kernels(1, running_sum(wv_divide(s, x, wv_sum(s, x, WV_DIMS(1), true))));
  assert_kernels(1, wv_max(s, wv_subtract(s, wv_cummax(s, half, 1, false, true), half), WV_DIMS(1), false));
  assert_kernels(2, wv_sum(s, running_sum(wv_negative(s, x)), WV_DIMS(0), false));
}

/* All have one form but for the kind of scan, and some lengths are beyond what a step takes. */
static void the_kind_and_the_length_belong_to_a_plan(void **state) {
  static const int64_t lengths[] = {20, 21, 15, 4096, 4097, 22};
  for (size_t i = 0; i < sizeof lengths / sizeof *lengths; i++) {
    wv_array *x = stored(WV_DIMS(2, lengths[i]), WV_FLOAT64);
    const double n = (double)lengths[i], all = n * (n + 1) / 2;
    assert_values(wv_sum(s, wv_cumsum(s, x, 1, false, true), WV_DIMS(1), false), all, all);
    assert_values(wv_sum(s, wv_cumsum(s, x, 1, false, false), WV_DIMS(1), false), all - n, all - n);
    assert_values(wv_sum(s, wv_cumsum(s, x, 0, false, true), WV_DIMS(1), false), n, 2 * n);
    assert_values(wv_sum(s, wv_cumprod(s, x, 1, false, true), WV_DIMS(1), false), n, n);
  }
}

static void its_bits_do_not_depend_on_its_reader(void **state) {
  wv_array *x = wv_random_normal(s, wv_random_key(s, 1), WV_DIMS(9, 1500), WV_FLOAT32);
  assert_ok(wv_eval(&x, 1));
  wv_array *alone = running_sum(x);
  assert_ok(wv_eval(&alone, 1));
  assert_values(wv_max(s, wv_count_nonzero(s, wv_subtract(s, running_sum(x), alone), WV_DIMS(1), false),
                       WV_ALL_AXES, false),
                0);
}

/* 257 is the first whole number that bfloat16 lacks. */
static void a_half_is_scanned_in_float32_and_then_rounded(void **state) {
  wv_array *sums = wv_astype(s, running_sum(stored(WV_DIMS(1, 300), WV_BFLOAT16)), WV_FLOAT32);
  assert_values(wv_sum(s, wv_equal(s, sums, wv_float(s, 257)), WV_DIMS(1), false), 0);
  assert_values(wv_max(s, sums, WV_DIMS(1), false), 300);
}

/* The CPU runs a short fold of one row in stretches, and a scan must not start again in each. */
static void a_lone_row_is_scanned_whole(void **state) {
  static const int64_t lengths[] = {16, 37, 200, 1000, 2049, 4096};
  for (size_t i = 0; i < sizeof lengths / sizeof *lengths; i++) {
    for (wv_dtype dtype = WV_FLOAT32; dtype <= WV_FLOAT64; dtype++) {
      wv_array *x = stored(WV_DIMS(lengths[i]), dtype);
      const double n = (double)lengths[i];
      assert_values(wv_max(s, running_sum(x), WV_ALL_AXES, false), n);
      assert_values(wv_sum(s, running_sum(wv_square(s, x)), WV_ALL_AXES, false), n * (n + 1) / 2);
    }
  }
}

/* Equal terms round the same way each time, so a long chain of additions would drift. */
static void a_long_row_does_not_drift(void **state) {
  enum { LENGTH = 4096 };
  static float sums[LENGTH];
  for (int tenths = 1; tenths < 10; tenths++) {
    const float term = (float)tenths / 10;
    wv_array *terms = wv_multiply(s, stored(WV_DIMS(LENGTH), WV_FLOAT32), wv_float(s, term));
    assert_ok(wv_read(running_sum(terms), sums, LENGTH, WV_FLOAT32));
    for (int i = 0; i < LENGTH; i++) {
      const double exact = (double)term * (i + 1);
      assert_true(fabs(sums[i] - exact) <= ldexp(6, ilogb(exact) - 23));
    }
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {DEVICE_TEST(a_scan_of_rows_joins_what_comes_before_and_after),
                                     DEVICE_TEST(the_kind_and_the_length_belong_to_a_plan),
                                     DEVICE_TEST(a_lone_row_is_scanned_whole),
                                     DEVICE_TEST(a_long_row_does_not_drift),
                                     DEVICE_TEST(its_bits_do_not_depend_on_its_reader),
                                     DEVICE_TEST(a_half_is_scanned_in_float32_and_then_rounded)};
  return wv_device_available(NULL) ? cmocka_run_group_tests(tests, NULL, NULL) : SKIPPED;
}
