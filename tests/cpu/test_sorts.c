/* The sorting networks and the median's selection, against qsort. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "backend/cpu/loops.h"
#include "tests/core/checks.h"

/* Equal values keep the order of their addresses, and NaN goes last. */
static int stably_ascending(const void *first, const void *second) {
  const double *a = *(const double *const *)first, *b = *(const double *const *)second;
  if (!isnan(*a) != !isnan(*b)) return isnan(*a) ? 1 : -1;
  return *a < *b ? -1 : *a > *b ? 1 : (a > b) - (a < b);
}

static double *values_of(wv_array *a) {
  double *values = malloc((size_t)wv_size(a) * sizeof *values);
  assert_ok(wv_read(a, values, (size_t)wv_size(a), WV_FLOAT64));
  return values;
}

/* Each row of a matrix, in order. */
static double *sorted_rows(wv_array *a) {
  const size_t size = (size_t)wv_size(a), length = (size_t)wv_dim(a, 1);
  double *values = values_of(a), *sorted = malloc(size * sizeof *sorted);
  const double **order = (const double **)malloc(size * sizeof *order);
  for (size_t i = 0; i < size; i++) order[i] = &values[i];
  for (size_t row = 0; row < size; row += length)
    qsort((void *)(order + row), length, sizeof *order, stably_ascending);
  for (size_t i = 0; i < size; i++) sorted[i] = *order[i];
  free(values), free((void *)order);
  return sorted;
}

/* Integers fill their dtype, but for the bits that a double lacks. Floats have many ties, and a few rows have
 * both zeros, or a NaN. */
static wv_array *random_rows(wv_scope *own, wv_dtype dtype, int64_t rows, int64_t length) {
  static uint64_t state = 1;
  const size_t size = (size_t)(rows * length);
  double *values = malloc(size * sizeof *values);
  for (size_t i = 0; i < size; i++) {
    state = state * 6364136223846793005U + 1442695040888963407U;
    const double unit = (double)(state >> 11) * 0x1p-53;
    values[i] = dtype >= WV_FLOAT16
                    ? floor(unit * 4 * (double)length) - (double)length
                    : ldexp(unit - (dtype < WV_UINT8 ? 0.5 : 0), 8 * (int)wv_dtype_size(dtype));
  }
  if (dtype >= WV_FLOAT16 && rows > 40) {
    values[length] = 0, values[length + 1] = -0.0, values[20 * length] = NAN;
    values[40 * length] = INFINITY, values[40 * length + 1] = -INFINITY;
  }
  wv_array *a = wv_astype(own, wv_from_host(own, values, WV_DIMS(rows, length), WV_FLOAT64), dtype);
  free(values);
  return a;
}

static void check_sort(wv_dtype dtype, int64_t length) {
  wv_scope *own = wv_scope_open("cpu");
  /* Enough for three threads to fill their vectors, with some left over. */
  wv_array *a = random_rows(own, dtype, wv_dtype_size(dtype) < 4 ? 197 : 53, length);
  if (length % 3 == 0) a = wv_flip(own, a, WV_DIMS(1)); /* which is copied, and then sorted in place */
  double *expected = sorted_rows(a), *got = values_of(wv_sort(own, a, 1));
  for (int64_t i = 0; i < wv_size(a); i++)
    if (isnan(expected[i]) ? !isnan(got[i])
                           : got[i] != expected[i] || !signbit(got[i]) != !signbit(expected[i]))
      fail_msg("%s rows of %d: element %d is %g, not %g", wv_dtype_name(dtype), (int)length, (int)i, got[i],
               expected[i]);
  free(expected), free(got);
  assert_ok(wv_scope_close(own));
}

static void networks_sort_rows_of_any_length_up_to_their_limit(void **state) {
  for (wv_dtype dtype = WV_INT8; dtype <= WV_FLOAT64; dtype++) {
    const int64_t longest = (int64_t)wvi_cpu_loops_in_use()->networks[dtype].longest_row;
    for (int64_t length = 2; length < longest; length += length < 18 ? 1 : length * 2 / 3)
      check_sort(dtype, length);
    if (longest) check_sort(dtype, longest);
  }
}

static void check_median(wv_array *a) {
  wv_scope *own = wv_scope_open("cpu");
  const int64_t length = wv_dim(a, 1);
  wv_array *medians = wv_median(own, a, WV_DIMS(1), false);
  double *sorted = sorted_rows(a), *got = values_of(medians);
  for (int64_t row = 0; row < wv_dim(a, 0); row++) {
    const double *in = sorted + row * length, middle = (in[(length - 1) / 2] + in[length / 2]) / 2;
    const double expected = wv_dtype_of(medians) == WV_FLOAT32 ? (float)middle : middle;
    if (isnan(in[length - 1]) ? !isnan(got[row]) : got[row] != expected)
      fail_msg("%s rows of %d: row %d gives %g, not %g", wv_dtype_name(wv_dtype_of(a)), (int)length, (int)row,
               got[row], expected);
  }
  free(sorted), free(got);
  assert_ok(wv_scope_close(own));
}

static void a_median_selects_within_rows_of_any_length(void **state) {
  static const int64_t lengths[] = {100, 101, 5000, 65536, 140001};
  static const wv_dtype dtypes[] = {WV_FLOAT64, WV_FLOAT32, WV_INT32};
  for (size_t i = 0; i < COUNT_OF(lengths) * COUNT_OF(dtypes); i++) {
    wv_scope *own = wv_scope_open("cpu");
    const int64_t length = lengths[i / 3];
    const wv_dtype dtype = dtypes[i % 3];
    wv_array *a = random_rows(own, dtype, 1, length), *places = wv_arange_int(own, 0, length, 1, WV_INT32);
    wv_array *crowded = wv_remainder(own, a, wv_int(own, 3));
    /* The two middle elements lie in cells far apart. */
    wv_array *split = wv_where(own, wv_remainder(own, places, wv_int(own, 2)), crowded,
                               wv_add(own, crowded, wv_int(own, 100000)));
    wv_array *with_nan = wv_where(own, wv_equal(own, places, wv_int(own, 77)), wv_float(own, NAN), a);
    check_median(length % 2 ? crowded : split);
    check_median(i % 3 == 0 ? wv_concatenate(own, WV_ARRAYS(a, with_nan), 0) : a);
    assert_ok(wv_scope_close(own));
  }
}

int main(void) {
  const char *wanted = getenv("WEAVE_CPU_ISA");
  if (wanted && strcmp(wanted, wvi_cpu_loops_in_use()->name) != 0) return 77;
  const struct CMUnitTest tests[] = {cmocka_unit_test(networks_sort_rows_of_any_length_up_to_their_limit),
                                     cmocka_unit_test(a_median_selects_within_rows_of_any_length)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
