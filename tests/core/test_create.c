/* Making arrays and reading them back. Expected values are NumPy's. */
#include <math.h>
#include <string.h>

#include "checks.h"

static void from_host_copies_every_dtype(void **state) {
  for (wv_dtype dtype = WV_INT8; dtype <= WV_COMPLEX128; dtype++) {
    uint8_t data[6 * 16], kept[sizeof data], back[sizeof data];
    for (size_t i = 0; i < sizeof data; i++) data[i] = kept[i] = (uint8_t)(i * 37 + 1);
    wv_array *a = wv_from_host(s, data, WV_DIMS(2, 3), dtype);
    memset(data, 0, sizeof data);
    assert_ok(wv_read(a, back, 6, dtype));
    assert_memory_equal(back, kept, 6 * wv_dtype_size(dtype));
  }
}

static void a_bool_is_stored_as_zero_or_one(void **state) {
  wv_array *truths = VECTOR(uint8_t, WV_BOOL, 0, 1, 2, 255);
  assert_values(wv_view(s, truths, WV_UINT8), 0, 1, 1, 1);
  assert_values(wv_logical_not(s, truths), 1, 0, 0, 0);
}

static void constants_are_converted_as_by_astype(void **state) {
  assert_values(wv_full(s, WV_DIMS(2), -2.7, WV_INT8), -2, -2);
  assert_values(wv_full(s, WV_NO_DIMS, 300, WV_UINT8), 255);
  assert_values(wv_full(s, WV_NO_DIMS, NAN, WV_INT32), 0);
  assert_values(wv_full(s, WV_NO_DIMS, 0.5, WV_BOOL), 1);
  assert_values(wv_full(s, WV_NO_DIMS, 2049, WV_FLOAT16), 2048);
  for (wv_dtype dtype = WV_BOOL; dtype <= WV_COMPLEX128; dtype++) {
    wv_array *zeros = wv_zeros(s, WV_DIMS(1, 2), dtype), *ones = wv_ones_like(s, zeros);
    assert_values(zeros, 0, 0);
    assert_values(ones, 1, 1);
    assert_values(wv_zeros_like(s, ones), 0, 0);
    assert_values(wv_imag(s, ones), 0, 0);
    assert_shape(ones, WV_DIMS(1, 2));
    assert_dtype(ones, dtype);
  }
  assert_values(wv_full_like(s, counting(WV_DIMS(2)), 7.5), 7, 7);
}

static void arange_of_floats(void **state) {
  assert_values(wv_arange(s, 1, 2, 0.25, WV_FLOAT32), 1, 1.25, 1.5, 1.75);
  assert_values(wv_arange(s, 1, -0.1, -0.5, WV_FLOAT64), 1, 0.5, 0);
  assert_values(wv_arange(s, 2047, 2052, 1, WV_FLOAT16), 2047, 2048, 2048, 2050, 2052);
  assert_values(wv_arange(s, 0, 1e-300, 1e300, WV_FLOAT64), 0);
  assert_shape(wv_arange(s, 0, 1, 0.1, WV_FLOAT32), WV_DIMS(10));
  assert_shape(wv_arange(s, 3, 3, 1, WV_FLOAT32), WV_DIMS(0));
  assert_shape(wv_arange(s, 3, 9, -1, WV_FLOAT32), WV_DIMS(0));
}

static void arange_of_integers(void **state) {
  assert_values(wv_arange(s, 5, -4, -3, WV_INT8), 5, 2, -1);
  assert_values(wv_arange(s, 3, 0, -1, WV_UINT8), 3, 2, 1);
  assert_values(wv_arange(s, 254, 258, 1, WV_UINT8), 254, 255, 0, 1);
  assert_values(wv_arange(s, 0, 2, 0.5, WV_INT32), 0, 0, 0, 0);
  assert_values(wv_arange(s, -3, -1, 0.5, WV_INT32), -3, -2, -1, 0);
  uint64_t high[3];
  assert_ok(wv_read(wv_arange_int(s, INT64_MIN, INT64_MIN + 2048, 999, WV_UINT64), high, 3, WV_UINT64));
  assert_int_equal(high[2], (UINT64_C(1) << 63) + 1998);
}

static void linspace_includes_both_ends(void **state) {
  assert_values(wv_linspace(s, 2, 3, 5, WV_FLOAT32), 2, 2.25, 2.5, 2.75, 3);
  assert_values(wv_linspace(s, -1, 1, 7, WV_FLOAT64), -1, -0.6666666666666667, -0.33333333333333337, 0,
                0.33333333333333326, 0.6666666666666665, 1);
  assert_values(wv_linspace(s, -2, 1, 5, WV_INT32), -2, -2, -1, 0, 1);
  assert_values(wv_linspace(s, -1.5, 9, 1, WV_INT32), -2);
  assert_shape(wv_linspace(s, 0, 1, 0, WV_FLOAT32), WV_DIMS(0));
  /* 49 * (1.0 / 49) is not 1. */
  assert_values(wv_slice(s, wv_linspace(s, 0, 1, 50, WV_FLOAT64), 0, -1, WV_NONE, 1), 1);
}

static void eye_has_one_diagonal(void **state) {
  assert_values(wv_eye(s, 2, 3, 0, WV_FLOAT16), 1, 0, 0, 0, 1, 0);
  assert_values(wv_eye(s, 2, 3, 2, WV_BOOL), 0, 0, 1, 0, 0, 0);
  assert_values(wv_eye(s, 3, 2, -1, WV_COMPLEX64), 0, 0, 1, 0, 0, 1);
  assert_values(wv_eye(s, 2, 2, INT64_MAX, WV_INT8), 0, 0, 0, 0);
  assert_values(wv_eye(s, 2, 2, INT64_MIN, WV_INT8), 0, 0, 0, 0);
  assert_shape(wv_eye(s, 0, 3, 0, WV_INT8), WV_DIMS(0, 3));
}

static void formulas_take_no_memory_until_stored(void **state) {
  const int64_t n = INT64_C(1) << 40;
  assert_ok(wv_reset_peak("cpu"));
  wv_array *formulas[] = {wv_full(s, WV_DIMS(n), 1, WV_FLOAT32), wv_arange(s, (double)n, 0, -1, WV_INT64),
                          wv_linspace(s, 0, 1, n, WV_FLOAT64)};
  wv_array *eye = wv_eye(s, 1 << 20, 1 << 20, 0, WV_FLOAT32);
  assert_int_equal(wv_stat("cpu", WV_STAT_BYTES_PEAK), 0);
  for (size_t i = 0; i < COUNT_OF(formulas); i++) assert_values(wv_slice(s, formulas[i], 0, -1, n, 1), 1);
  assert_values(wv_slice(s, wv_slice(s, eye, 0, -2, n, 1), 1, -2, n, 1), 1, 0, 0, 1);
  assert_in_range(wv_stat("cpu", WV_STAT_BYTES_PEAK), 0, 4096);
}

static void read_casts_and_gathers(void **state) {
  wv_array *a = wv_transpose(s, wv_multiply(s, counting(WV_DIMS(2, 2)), wv_float(s, -99.5)), WV_ALL_AXES);
  int8_t narrow[4];
  assert_ok(wv_read(a, narrow, 4, WV_INT8));
  assert_memory_equal(narrow, ((int8_t[]){0, -128, -99, -128}), sizeof narrow);
  float pair[2];
  assert_ok(wv_read(wv_complex(s, 1.5, -2), pair, 1, WV_COMPLEX64));
  assert_memory_equal(pair, ((float[]){1.5F, -2}), sizeof pair);
  double item = 0;
  assert_ok(wv_item(wv_slice(s, wv_slice(s, a, 0, 1, 2, 1), 1, 1, 2, 1), &item));
  assert_true(item == -298.5);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      SCOPED_TEST(from_host_copies_every_dtype),
      SCOPED_TEST(a_bool_is_stored_as_zero_or_one),
      SCOPED_TEST(constants_are_converted_as_by_astype),
      SCOPED_TEST(arange_of_floats),
      SCOPED_TEST(arange_of_integers),
      SCOPED_TEST(linspace_includes_both_ends),
      SCOPED_TEST(eye_has_one_diagonal),
      SCOPED_TEST(formulas_take_no_memory_until_stored),
      SCOPED_TEST(read_casts_and_gathers),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
