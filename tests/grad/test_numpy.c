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

#define LONGS(...) VECTOR(int64_t, WV_INT64, __VA_ARGS__)

enum { MOVES = 15 };

/* Of a (3,4) and a (3,), real or complex. */
static wv_array *moved(wv_array *const *x, int variant) {
  wv_array *a = x[0], *b = x[1], *i = LONGS(2, 0, 2), *j = LONGS(-1, 1, 3), *parts[3];
  wv_array *mixed = wv_multiply(s, a, wv_expand_dims(s, b, WV_DIMS(1)));
  switch (variant) {
  case 0: return wv_gather(s, mixed, WV_ARRAYS(i, j), 0);
  case 1: return wv_scatter_nd(s, a, WV_ARRAYS(i, j), b, 0, NULL, WV_SCATTER_SHARED);
  case 2: return wv_scatter_nd(s, a, WV_ARRAYS(i, j), b, 0, wv_prod_operator(), WV_SCATTER_SHARED);
  case 3: return wv_masked_select(s, mixed, wv_greater(s, wv_real(s, a), wv_int(s, 0)));
  case 4: return wv_masked_select(s, mixed, VECTOR(bool, WV_BOOL, 1, 0, 1));
  case 5: return wv_unique(s, mixed, NULL, NULL, NULL);
  case 6: return wv_unique(s, mixed, &parts[0], NULL, NULL);
  case 7: return wv_repeat_by(s, mixed, i, 0);
  case 8:
    return wv_pad_reflect(s, wv_pad_edge(s, mixed, WV_DIMS(1, 0), WV_DIMS(0)), WV_DIMS(0, 4), WV_DIMS(1));
  case 9:
    return wv_pad_wrap(s, wv_pad_symmetric(s, mixed, WV_DIMS(0, 2), WV_DIMS(0)), WV_DIMS(0), WV_DIMS(4, 0));
  case 10: return wv_diag_embed(s, wv_diff(s, wv_partition(s, mixed, 1, 1), 2, 1), -1);
  case 11: return wv_cross(s, a, b, 0);
  case 12: return wv_kron(s, wv_vecdot(s, a, b, 0), wv_trace(s, mixed, 1, 0, 1));
  case 13: return wv_bincount(s, i, wv_sum(s, mixed, WV_DIMS(1), false), 4);
  default:
    assert_ok(wv_unstack(s, a, 3, 0, parts));
    assert_ok(wv_meshgrid(s, WV_ARRAYS(parts[1], b), true, parts));
    return wv_kron(s, parts[0], wv_diag(s, parts[1], 2));
  }
}

static void selections_and_products(void **state) {
  for (int variant = 0; variant < 2 * MOVES; variant++) {
    const wv_dtype dtype = variant < MOVES ? WV_FLOAT64 : WV_COMPLEX128;
    const int move = variant % MOVES;
    (move == 3 || move == 5 || move == 6 ? check_ragged_derivatives : check_derivatives)(
        "moved", moved, move,
        WV_ARRAYS(sampled(WV_DIMS(3, 4), -1, 1, dtype), sampled(WV_DIMS(3), -1, 1, dtype)));
  }
}

enum { STATISTICS = 14, COMPLEX_STATISTICS = 7 };

/* Of a (3,4). */
static wv_array *statistic(wv_array *const *x, int variant) {
  wv_array *holed = wv_where(s, wv_eye(s, 3, 4, 1, WV_BOOL), wv_float(s, NAN), x[0]);
  const wv_dims rows = WV_DIMS(1);
  switch (variant) {
  case 0: return wv_nansum(s, holed, rows, false);
  case 1: return wv_nanprod(s, holed, rows, true);
  case 2: return wv_nanmean(s, holed, WV_DIMS(0), false);
  case 3: return wv_nanvar(s, holed, rows, false, 1);
  case 4: return wv_nanstd(s, holed, rows, true, 0);
  case 5: return wv_cov(s, x[0], 1);
  case 6: return wv_corrcoef(s, x[0]);
  case 7: return wv_nanmax(s, holed, rows, false);
  case 8: return wv_nanmin(s, holed, WV_ALL_AXES, false);
  case 9: return wv_nanmedian(s, holed, WV_DIMS(0), false);
  case 10: return wv_quantile(s, x[0], wv_float(s, 0.4), rows, false, WV_QUANTILE_NEAREST);
  case 11:
    return wv_nanquantile(s, holed, wv_sigmoid(s, wv_diag(s, x[0], 0)), rows, false, WV_QUANTILE_LINEAR);
  case 12: return wv_histogram(s, x[0], wv_linspace(s, -1, 1, 4, WV_FLOAT64), wv_sin(s, x[0]));
  default: return wv_histogram_bin_edges(s, x[0], 3);
  }
}

static wv_array *interpolated(wv_array *const *x, int variant) {
  return wv_interp(s, x[0], wv_cumsum(s, x[1], 0, false, true), x[2],
                   variant ? wv_sum(s, x[1], WV_ALL_AXES, false) : NULL, NULL);
}

static wv_array *log_gamma(wv_array *const *x, int variant) { return wv_lgamma(s, x[0]); }

static void statistics(void **state) {
  for (int variant = 0; variant < STATISTICS; variant++) {
    CHECK(statistic, variant, reals(WV_DIMS(3, 4)));
    if (variant < COMPLEX_STATISTICS) CHECK(statistic, variant, sampled(WV_DIMS(3, 4), -1, 1, WV_COMPLEX128));
  }
  for (int variant = 0; variant < 2; variant++)
    CHECK(interpolated, variant, sampled(WV_DIMS(9), 0, 4, WV_FLOAT64),
          sampled(WV_DIMS(4), 0.5, 1, WV_FLOAT64),
          sampled(WV_DIMS(2, 4), -1, 1, variant ? WV_COMPLEX128 : WV_FLOAT64));
  CHECK(log_gamma, 0, VECTOR(double, WV_FLOAT64, -7.3, -0.5, 0.1, 1, 2, 30));
}

/* A NaN in the data, or a point outside a table, must not spoil the others' slopes. */
static void slopes_at_the_edges(void **state) {
  wv_array *holed = VECTOR(float, WV_FLOAT32, 1, NAN, 3), *table = VECTOR(float, WV_FLOAT32, 0, 4);
  assert_values(gradient(wv_nanmean(s, holed, WV_ALL_AXES, false), holed), 0.5, 0, 0.5);
  assert_values(wv_round(s, gradient(wv_nanvar(s, holed, WV_ALL_AXES, false, 0), holed)), -1, 0, 1);
  assert_values(gradient(wv_nanmedian(s, holed, WV_ALL_AXES, false), holed), 0.5, 0, 0.5);
  assert_values(
      gradient(wv_interp(s, VECTOR(float, WV_FLOAT32, -INFINITY, 1, INFINITY), table, table, NULL, NULL),
               table),
      1, 1);
  wv_array *far = VECTOR(float, WV_FLOAT32, 0, 3e38F, -INFINITY), *half = wv_astype(s, table, WV_FLOAT16);
  assert_values(gradient(wv_hypot(s, far, wv_int(s, 0)), far), 0, 1, -1);
  assert_values(gradient(wv_nextafter(s, half, wv_int(s, 1)), half), 1, 1);
}

int main(void) {
  const struct CMUnitTest tests[] = {DEVICE_TEST(windows), DEVICE_TEST(selections_and_products),
                                     DEVICE_TEST(statistics), DEVICE_TEST(slopes_at_the_edges)};
  return wv_device_available(NULL) ? cmocka_run_group_tests(tests, NULL, NULL) : SKIPPED;
}
