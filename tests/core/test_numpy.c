/* NumPy's everyday functions that are formulas of other ops: cases worked by hand, in each dtype that holds
 * them, and bad input. Runs on the default device. */
#include <math.h>
#include <string.h>

#include "checks.h"

/* The dtype of the running case. */
static wv_dtype dtype;

static wv_array *typed(wv_array *a, wv_dims shape) { return wv_reshape(s, wv_astype(s, a, dtype), shape); }

#define SHAPED(shape, ...) typed(VECTOR(double, WV_FLOAT64, __VA_ARGS__), shape)
#define ROW(...) SHAPED(WV_DIMS(-1), __VA_ARGS__)
#define DOUBLES(...) VECTOR(double, WV_FLOAT64, __VA_ARGS__)
#define LONGS(...) VECTOR(int64_t, WV_INT64, __VA_ARGS__)

/* A GPU compiles each kernel, so it takes only the dtypes of 32 bits and the complex ones. */
static bool next_dtype(int kinds) {
  const bool all = strcmp(wv_scope_device(s), "cpu") == 0;
  while (++dtype <= WV_COMPLEX128)
    if (wv_isdtype(dtype, kinds) &&
        (all || dtype == WV_INT32 || dtype == WV_FLOAT32 || dtype == WV_COMPLEX64))
      return true;
  return false;
}

#define EACH_DTYPE(kinds) for (dtype = WV_BOOL; next_dtype(kinds);)
enum {
  REAL = WV_KIND_INTEGER | WV_KIND_FLOAT,
  INEXACT = WV_KIND_FLOAT | WV_KIND_COMPLEX,
  NUMBERS = REAL | INEXACT
};

#define assert_close(a, ...) check_close(a, DOUBLES(__VA_ARGS__), __FILE__, __LINE__)
static void check_close(wv_array *a, wv_array *expected, const char *file, int line) {
  const double ulps = 4 * wv_finfo(wv_dtype_of(a)).eps;
  _assert_int_equal(wv_size(a), wv_size(expected), file, line);
  check_values(wv_allclose(s, wv_flatten(s, a, 0, -1), expected, ulps, 0, true), (double[]){1}, 1, file,
               line);
}

#define assert_computing_fails(a, status, message) assert_fails(wv_eval(WV_ARRAYS(a)), status, message)

static void several_indices(void **state) {
  wv_array *a = counting(WV_DIMS(3, 4)), *none = wv_zeros(s, WV_DIMS(0), WV_INT32);
  assert_values(wv_gather(s, a, WV_ARRAYS(LONGS(0, -1), wv_int(s, -2)), 0), 2, 10);
  assert_values(wv_gather(s, a, WV_ARRAYS(LONGS(3)), -1), 3, 7, 11);
  assert_shape(wv_gather(s, wv_zeros(s, WV_DIMS(0, 4), WV_INT8), WV_ARRAYS(none, none), 0), WV_DIMS(0));
  /* Each index has its own limit, though the two together would lie within the array. */
  assert_computing_fails(wv_gather(s, a, WV_ARRAYS(LONGS(0), LONGS(4)), 0), WV_ERR_INDEX,
                         "gather: index 4 is out of range for size 4");
  assert_computing_fails(
      wv_scatter_nd(s, a, WV_ARRAYS(LONGS(-4), LONGS(0)), wv_int(s, 1), 0, NULL, WV_SCATTER_SHARED),
      WV_ERR_INDEX, "scatter_nd: index -4 is out of range for size 3");
  assert_error(wv_gather(s, a, WV_ARRAYS(LONGS(0, 1), LONGS(0, 1, 2)), 0), WV_ERR_SHAPE,
               "gather: indices of shapes (2,) and (3,) *");
  assert_error(wv_gather(s, a, WV_ARRAYS(none, none), 1), WV_ERR_ARGUMENT,
               "gather: 2 arrays of indices from axis 1 *");
  assert_error(wv_gather(s, a, WV_ARRAYS(none, DOUBLES(0)), 0), WV_ERR_DTYPE,
               "gather: indices must be integers*");
  assert_error(wv_gather(s, a, NULL, 1, 0), WV_ERR_ARGUMENT, "gather: the list of indices is NULL");
  assert_error(wv_windows(s, a, 0, 4, 1), WV_ERR_SHAPE, "windows: a window of 4 does not fit *");
  assert_error(wv_windows(s, a, 0, 2, 0), WV_ERR_ARGUMENT, "windows: the step is 0*");
}

static void a_scatter_by_several_indices_works_in_place(void **state) {
  wv_array *table = NULL;
  const char *device = wv_scope_device(s);
  for (int step = 0; step < 3; step++) {
    wv_scope *t = wv_scope_open(device);
    wv_assign(&table, step ? wv_scatter_nd(t, table, WV_ARRAYS(LONGS(1, 1), LONGS(2, 2)), wv_int(t, 1), 0,
                                           wv_sum_operator(), WV_SCATTER_SHARED)
                           : wv_zeros(t, WV_DIMS(1000, 1000), WV_INT32));
    assert_ok(wv_scope_close(t));
    if (step == 1) assert_ok(wv_reset_peak(device));
    assert_ok(wv_eval(&table, 1));
  }
  assert_in_range(wv_stat(device, WV_STAT_BYTES_PEAK), 4000000, 6000000);
  assert_values(wv_gather(s, table, WV_ARRAYS(wv_int(s, 1), wv_int(s, 2)), 0), 4);
  wv_assign(&table, NULL);
}

static void selections(void **state) {
  dtype = WV_FLOAT32;
  assert_shape(wv_argwhere(s, wv_zeros(s, WV_DIMS(500), dtype)), WV_DIMS(0, 1));
  assert_values(wv_argwhere(s, ROW(-0.0, NAN, 0, 2)), 1, 3);
  assert_values(wv_searchsorted(s, ROW(2, INFINITY, NAN), ROW(5, INFINITY, NAN), false), 1, 1, 2);
  assert_values(wv_searchsorted(s, ROW(2, INFINITY, NAN), ROW(5, INFINITY, NAN), true), 1, 2, 3);
  assert_values(wv_searchsorted(s, SHAPED(WV_DIMS(2, 2), 1, 2, 3, 4), ROW(1.5, 3.5), false), 1, 2, 0, 1);
  assert_values(wv_searchsorted(s, ROW(0, 0.1), wv_float(s, 0.1), true), 2);
  assert_values(
      wv_searchsorted(s, LONGS(1700000000, 1700000001, 1700000002), wv_float(s, 1700000001.5), false), 2);
  assert_values(wv_searchsorted(s, VECTOR(uint8_t, WV_UINT8, 1, 200), wv_int(s, 300), false), 2);
  assert_values(wv_isin(s, ROW(1, NAN, -0.0), ROW(NAN, 0)), 0, 0, 1);
  assert_values(wv_repeat_by(s, SHAPED(WV_DIMS(2, 3), 1, 2, 3, 4, 5, 6), LONGS(2, 0, 1), 1), 1, 1, 3, 4, 4,
                6);
  assert_values(wv_count_nonzero(s, SHAPED(WV_DIMS(2, 2), -0.0, NAN, 3, 1), WV_DIMS(1), false), 1, 2);
  assert_values(wv_slice(s, wv_partition(s, ROW(5, 1, NAN, 3), -2, 0), 0, 2, 4, 1), 5, NAN);
  assert_values(wv_slice(s, wv_argpartition(s, ROW(5, 1, NAN, 3), 1, 0), 0, 0, 2, 1), 1, 3);

  wv_array *bad = wv_take(s, ROW(1, 2), LONGS(0, 2), 0), *counts = NULL;
  assert_error(wv_unique(s, bad, NULL, NULL, &counts), WV_ERR_INDEX, "unique: take: index 2 *");
  assert_error(counts, WV_ERR_INDEX, "unique: take: index 2 *");
  assert_error(wv_masked_select(s, ROW(1), ROW(1)), WV_ERR_DTYPE, "masked_select: the mask must be bool*");
  assert_error(wv_masked_select(s, ROW(1, 2), wv_ones(s, WV_DIMS(1), WV_BOOL)), WV_ERR_SHAPE,
               "masked_select: a mask of *");
  assert_error(wv_searchsorted(s, wv_int(s, 1), ROW(1), false), WV_ERR_SHAPE, "searchsorted: *");
  assert_error(wv_repeat_by(s, ROW(1, 2), LONGS(3, -1), 0), WV_ERR_VALUE, "repeat_by: a count is negative*");
  assert_error(wv_partition(s, ROW(1, 2), 2, 0), WV_ERR_INDEX, "partition: place 2 *");
}

static void counts(void **state) {
  EACH_DTYPE(WV_KIND_INTEGER) {
    assert_values(wv_bincount(s, ROW(3, 0, 3), NULL, WV_NONE), 1, 0, 0, 2);
    assert_values(wv_bincount(s, SHAPED(WV_DIMS(2, 2), 1, 1, 0, 1), DOUBLES(0.5, 2), 3), 0, 2.5, 0, 0.5, 2,
                  0);
    assert_values(wv_slice(s, wv_bincount(s, ROW(1, 1), NULL, 5000), 0, 0, 3, 1), 0, 2, 0);
  }
  EACH_DTYPE(REAL) {
    wv_array *a = SHAPED(WV_DIMS(2, 3), 0, 1, 2, 4, 8, 9);
    assert_values(wv_histogram(s, a, DOUBLES(0.5, 2, 2, 8), NULL), 1, 0, 3);
    assert_values(wv_histogram(s, a, ROW(0, 3, 9), ROW(1, 2, 4)), 7, 7);
    assert_values(wv_histogram_bin_edges(s, a, 3), 0, 3, 6, 9);
    assert_values(wv_histogram_bin_edges(s, ROW(5), 2), 4.5, 5, 5.5);
  }
  wv_array *empty = wv_zeros(s, WV_DIMS(0), WV_INT32), *huge = LONGS(0, INT64_MAX / 2 + 2);
  assert_shape(wv_bincount(s, empty, NULL, WV_NONE), WV_DIMS(0));
  assert_values(wv_histogram(s, empty, wv_histogram_bin_edges(s, empty, 2), NULL), 0, 0);
  assert_values(wv_histogram(s, huge, wv_histogram_bin_edges(s, huge, 2), NULL), 1, 1);
  assert_values(wv_histogram(s, DOUBLES(NAN, INFINITY, 1), DOUBLES(0, 1), NULL), 1);
  assert_values(wv_histogram_bin_edges(s, DOUBLES(-1e308, 1e308), 2), -1e308, 0, 1e308);
  assert_computing_fails(wv_bincount(s, LONGS(1, -1), NULL, 4), WV_ERR_VALUE,
                         "bincount: an element is negative");
  assert_computing_fails(wv_bincount(s, LONGS(4), NULL, 4), WV_ERR_INDEX, "bincount: index 4 *");
  assert_computing_fails(wv_histogram(s, huge, DOUBLES(1, 0), NULL), WV_ERR_VALUE,
                         "histogram: the edges are not *");
  assert_computing_fails(wv_histogram_bin_edges(s, DOUBLES(1, NAN), 2), WV_ERR_VALUE,
                         "*an element is not finite");
  assert_error(wv_bincount(s, DOUBLES(1), NULL, 2), WV_ERR_DTYPE, "bincount: not defined for float64");
  assert_error(wv_bincount(s, huge, NULL, WV_NONE), WV_ERR_SHAPE, "bincount: * bins are too many");
  assert_error(wv_histogram(s, huge, DOUBLES(1), NULL), WV_ERR_SHAPE, "histogram: the edges must *");
}

static void quantiles(void **state) {
  static const double methods[][2] = {{2.5, 7}, {1, 4}, {4, 16}, {1, 4}, {2.5, 10}};
  EACH_DTYPE(REAL) {
    for (wv_quantile_method m = WV_QUANTILE_LINEAR; m <= WV_QUANTILE_MIDPOINT; m++)
      assert_values(wv_quantile(s, ROW(16, 1, 4), DOUBLES(0.25, 0.625, 1), WV_ALL_AXES, false, m),
                    methods[m][0], methods[m][1], 16);
    wv_array *columns = wv_quantile(s, SHAPED(WV_DIMS(2, 3), 0, 9, 4, 8, 1, 4), DOUBLES(0, 0.5), WV_DIMS(0),
                                    true, WV_QUANTILE_LINEAR);
    assert_shape(columns, WV_DIMS(2, 1, 3));
    assert_dtype(columns, wv_isdtype(dtype, WV_KIND_FLOAT) ? dtype : WV_FLOAT32);
    assert_values(columns, 0, 1, 4, 4, 5, 4);
  }
  dtype = WV_FLOAT32;
  wv_array *holed = SHAPED(WV_DIMS(3, 3), NAN, 1, 4, NAN, NAN, NAN, 3, 2, 7), *half = wv_float(s, 0.5);
  assert_values(wv_quantile(s, holed, wv_float(s, 0), WV_DIMS(1), false, WV_QUANTILE_LINEAR), NAN, NAN, 2);
  assert_values(wv_nanquantile(s, holed, wv_int(s, 1), WV_DIMS(1), false, WV_QUANTILE_LOWER), 4, NAN, 7);
  assert_values(wv_nanmedian(s, holed, WV_DIMS(1), false), 2.5, NAN, 3);
  assert_values(wv_quantile(s, ROW(-3e38, 3e38, INFINITY), DOUBLES(0.25, 0.75, 1), WV_ALL_AXES, false,
                            WV_QUANTILE_LINEAR),
                0, INFINITY, INFINITY);
  assert_values(wv_quantile(s, wv_zeros(s, WV_DIMS(0), dtype), half, WV_ALL_AXES, false, WV_QUANTILE_LINEAR),
                NAN);
  assert_computing_fails(wv_quantile(s, holed, wv_int(s, 50), WV_ALL_AXES, false, WV_QUANTILE_LINEAR),
                         WV_ERR_VALUE, "quantile: q is not between 0 and 1");
  assert_error(wv_quantile(s, holed, half, WV_ALL_AXES, false, (wv_quantile_method)99), WV_ERR_ARGUMENT,
               "quantile: 99 is not a method");
}

static void reductions_skip_nan(void **state) {
  const wv_dims rows = WV_DIMS(1);
  EACH_DTYPE(INEXACT) {
    wv_array *a = SHAPED(WV_DIMS(3, 4), NAN, 2, 8, 5, NAN, NAN, NAN, NAN, -3, NAN, NAN, NAN);
    assert_values(wv_nansum(s, a, rows, false), 15, 0, -3);
    assert_values(wv_nanprod(s, a, rows, false), 80, 1, -3);
    assert_values(wv_nanmean(s, a, rows, false), 5, NAN, -3);
    assert_values(wv_nanmax(s, a, rows, false), 8, NAN, -3);
    assert_values(wv_nanmin(s, a, rows, false), 2, NAN, -3);
    assert_close(wv_nanvar(s, a, rows, false, 0), 6, NAN, 0);
    assert_close(wv_nanstd(s, a, rows, true, 1), 3, NAN, NAN);
    assert_values(wv_nanargmax(s, ROW(NAN, -INFINITY), 0, false), 1);
    assert_values(wv_nanargmin(s, ROW(NAN, 3, 2, 2), 0, false), 2);
    assert_computing_fails(wv_nanargmax(s, a, 1, false), WV_ERR_VALUE,
                           "nanargmax: a row has nothing but NaN");
  }
  dtype = WV_FLOAT32;
  wv_array *empty = wv_zeros(s, WV_DIMS(1, 0), dtype);
  assert_close(wv_nanmean(s, ROW(3e38, NAN, 3e38), WV_ALL_AXES, false), 3e38);
  assert_values(wv_nanvar(s, wv_tile(s, ROW(30000.1, NAN), WV_DIMS(77)), WV_ALL_AXES, false, 0), 0);
  assert_values(wv_nanvar(s, LONGS(1700000000, 1700000040, 1700000080, 1700000120), WV_ALL_AXES, false, 0),
                2000);
  assert_values(wv_nanstd(s, empty, rows, false, 0), NAN);
  assert_error(wv_nanmax(s, empty, rows, false), WV_ERR_SHAPE, "nanmax: an axis of shape (1,0) is empty");
}

static void covariances_and_tables(void **state) {
  EACH_DTYPE(NUMBERS) {
    wv_array *a = SHAPED(WV_DIMS(1, 2, 3), 0, 1, 2, 8, 0, 4);
    assert_close(wv_cov(s, a, 1), 1, -2, -2, 16);
    assert_close(wv_corrcoef(s, a), 1, -0.5, -0.5, 1);
    assert_values(wv_diff(s, ROW(1, 2, 4, 9), 2, 0), 1, 3);
    assert_values(
        wv_interp(s, DOUBLES(-INFINITY, 1, 1.5, 4, 6, 7, NAN), DOUBLES(1, 2, 6), ROW(2, 4, 0), NULL, NULL), 2,
        2, 3, 2, 0, 0, NAN);
  }
  dtype = WV_FLOAT32;
  wv_array *times = LONGS(1700000000, 1700000040), *turning = wv_multiply(s, ROW(1, -1), wv_complex(s, 0, 1));
  assert_values(wv_cov(s, times, 0), 400);
  assert_shape(wv_cov(s, times, 0), WV_NO_DIMS);
  assert_close(wv_corrcoef(s, SHAPED(WV_DIMS(2, 2), 1e30, -1e30, 0, 1e-30)), 1, -1, -1, 1);
  assert_values(wv_imag(s, wv_cov(s, wv_stack(s, WV_ARRAYS(turning, ROW(1, -1)), 0), 0)), 0, 1, -1, 0);
  assert_values(wv_diff(s, VECTOR(bool, WV_BOOL, 1, 1, 0), 1, 0), 0, 1);
  assert_shape(wv_diff(s, times, 9, 0), WV_DIMS(0));
  assert_values(wv_interp(s, LONGS(1700000010, 0, 1700000041), times, SHAPED(WV_DIMS(2, 2), 0, 4, 8, 0),
                          wv_int(s, -1), wv_int(s, 9)),
                1, -1, 9, 6, -1, 9);
  assert_error(wv_interp(s, times, times, ROW(1), NULL, NULL), WV_ERR_SHAPE,
               "interp: xp of shape (2,) and fp *");
}

static void products(void **state) {
  EACH_DTYPE(NUMBERS) {
    wv_array *a = SHAPED(WV_DIMS(2, 3), 1, 2, 3, 4, 5, 6);
    assert_values(wv_trace(s, a, 1, 0, 1), 8);
    assert_values(wv_vecdot(s, a, ROW(1, 0, 2), -1), 7, 16);
    assert_dtype(wv_vecdot(s, a, a, 0), dtype);
    assert_values(wv_kron(s, SHAPED(WV_DIMS(2, 2), 1, 2, 0, 3), ROW(1, 5)), 1, 5, 2, 10, 0, 0, 3, 15);
    assert_values(wv_diag(s, a, -1), 4);
    assert_values(wv_diag(s, ROW(7, 8), -1), 0, 0, 0, 7, 0, 0, 0, 8, 0);
    assert_values(wv_diag_embed(s, SHAPED(WV_DIMS(2, 1), 7, 8), 1), 0, 7, 0, 0, 0, 8, 0, 0);
    if (wv_isdtype(dtype, WV_KIND_UNSIGNED)) continue;
    assert_values(wv_cross(s, wv_transpose(s, a, WV_ALL_AXES), ROW(1, 0, 2), 0), 4, 10, 1, -2, -2, -5);
  }
  wv_array *i = wv_multiply(s, DOUBLES(1), wv_complex(s, 0, 1));
  assert_values(wv_vecdot(s, i, i, 0), 1);
  assert_shape(wv_diag(s, wv_zeros(s, WV_DIMS(0), WV_INT8), 2), WV_DIMS(2, 2));
  assert_error(wv_vecdot(s, i, DOUBLES(1, 2), 0), WV_ERR_SHAPE, "vecdot: shapes (1,) and (2,) *");
  assert_error(wv_cross(s, i, i, 0), WV_ERR_SHAPE, "cross: the vectors have 1 elements, not 3");
  assert_error(wv_diag(s, i, INT64_MIN), WV_ERR_SHAPE, "diag: *too large*");
}

static void padding(void **state) {
  EACH_DTYPE(NUMBERS) {
    wv_array *a = ROW(1, 2, 3);
    assert_values(wv_pad_edge(s, a, WV_DIMS(2), WV_DIMS(1)), 1, 1, 1, 2, 3, 3);
    assert_values(wv_pad_reflect(s, a, WV_DIMS(2), WV_DIMS(6)), 3, 2, 1, 2, 3, 2, 1, 2, 3, 2, 1);
    assert_values(wv_pad_symmetric(s, a, WV_DIMS(7), WV_DIMS(2)), 1, 1, 2, 3, 3, 2, 1, 1, 2, 3, 3, 2);
    assert_values(wv_pad_wrap(s, a, WV_DIMS(4), WV_DIMS(2)), 3, 1, 2, 3, 1, 2, 3, 1, 2);
  }
  assert_values(wv_pad_reflect(s, counting(WV_DIMS(2, 2)), WV_DIMS(1, 0), WV_DIMS(0, 1)), 2, 3, 2, 0, 1, 0, 2,
                3, 2);
  assert_values(wv_pad_reflect(s, LONGS(4), WV_DIMS(1), WV_DIMS(1)), 4, 4, 4);
  assert_shape(wv_pad_wrap(s, counting(WV_DIMS(0, 2)), WV_DIMS(0, 3), WV_DIMS(0)), WV_DIMS(0, 5));
  assert_error(wv_pad_edge(s, counting(WV_DIMS(0)), WV_DIMS(1), WV_DIMS(0)), WV_ERR_SHAPE,
               "pad_edge: axis 0 * is empty");
  assert_error(wv_pad_wrap(s, LONGS(4), WV_DIMS(-1), WV_DIMS(0)), WV_ERR_ARGUMENT,
               "pad_wrap: width -1 is negative");
}

static void lists_of_views(void **state) {
  wv_array *parts[3];
  assert_ok(wv_meshgrid(s, WV_ARRAYS(LONGS(1, 2, 3), DOUBLES(7, 8)), true, parts));
  assert_values(parts[0], 1, 2, 3, 1, 2, 3);
  assert_values(parts[1], 7, 7, 7, 8, 8, 8);
  assert_ok(wv_meshgrid(s, WV_ARRAYS(LONGS(1, 2, 3), DOUBLES(7, 8)), false, parts));
  assert_values(parts[1], 7, 8, 7, 8, 7, 8);
  assert_ok(wv_unstack(s, counting(WV_DIMS(2, 3)), 3, -1, parts));
  assert_shape(parts[2], WV_DIMS(2));
  assert_values(wv_positive(s, parts[2]), 2, 5);
  assert_ok(wv_broadcast_arrays(s, WV_ARRAYS(counting(WV_DIMS(2, 1)), LONGS(5, 6)), parts));
  assert_values(parts[0], 0, 0, 1, 1);
  assert_values(parts[1], 5, 6, 5, 6);
  assert_fails(wv_unstack(s, LONGS(1, 2, 3), 2, 0, parts), WV_ERR_SHAPE,
               "unstack: axis 0 of shape (3,) does not have size 2");
  assert_fails(wv_broadcast_arrays(s, WV_ARRAYS(LONGS(1, 2, 3), LONGS(5, 6)), parts), WV_ERR_SHAPE,
               "broadcast_arrays: shapes *");
  assert_error(parts[1], WV_ERR_SHAPE, "broadcast_arrays: shapes *");
  wv_dims shape;
  assert_ok(wv_broadcast_shapes((wv_dims[]){WV_DIMS(1, 0), WV_DIMS(4, 2, 1)}, 2, &shape));
  check_dims(shape, WV_DIMS(4, 2, 0), __FILE__, __LINE__);
  assert_fails(wv_broadcast_shapes(&WV_ALL_AXES, 1, &shape), WV_ERR_ARGUMENT, "broadcast_shapes: *");
}

/* Five standard deviations of each share of 40,000 draws are 0.0125 or less. */
static void check_shares(wv_array *draws, wv_array *expected) {
  wv_array *shares = wv_divide(s, wv_bincount(s, draws, NULL, 4), wv_int(s, 40000));
  assert_values(wv_allclose(s, wv_flatten(s, shares, 0, -1), expected, 0, 0.0125, false), 1);
  assert_values(
      wv_array_equal(s, wv_logical_not(s, wv_flatten(s, shares, 0, -1)), wv_logical_not(s, expected), false),
      1);
}

static void choices(void **state) {
  dtype = WV_FLOAT32;
  wv_array *key = wv_random_key(s, 5), *weights = ROW(1, 0, 2, 5);
  check_shares(
      wv_random_choice(s, key, SHAPED(WV_DIMS(2, 4), 1, 0, 2, 5, 0, 3e38, 3e38, 0), WV_DIMS(40000), true),
      DOUBLES(0.125, 0, 0.25, 0.625, 0, 0.5, 0.5, 0));
  /* The second draw is index 0 with probability 2/8 * 1/6 + 5/8 * 1/3, and so on. */
  wv_array *pairs =
      wv_random_choice(s, key, wv_broadcast_to(s, weights, WV_DIMS(40000, 4)), WV_DIMS(2), false);
  check_shares(wv_transpose(s, pairs, WV_ALL_AXES),
               DOUBLES(0.125, 0, 0.25, 0.625, 0.25, 0, 19. / 42, 25. / 84));
  /* Equal weights give the top bits of the generator, on every device and in every release. */
  wv_array *top = wv_right_shift(s, wv_random_bits(s, key, WV_DIMS(2, 50), WV_UINT64), wv_int(s, 62));
  assert_values(
      wv_array_equal(s, wv_random_choice(s, key, LONGS(3, 3, 3, 3), WV_DIMS(2, 50), true), top, false), 1);
  wv_array *const bad[] = {ROW(1, -1), ROW(0, 0), ROW(1, NAN), ROW(1, INFINITY)};
  for (size_t i = 0; i < 2 * COUNT_OF(bad); i++)
    assert_computing_fails(wv_random_choice(s, key, bad[i / 2], WV_DIMS(1), i % 2), WV_ERR_VALUE,
                           "random_choice: a weight is *");
  assert_computing_fails(wv_random_choice(s, key, weights, WV_DIMS(4), false), WV_ERR_VALUE,
                         "*too few are positive");
  assert_error(wv_random_choice(s, key, weights, WV_DIMS(5), false), WV_ERR_SHAPE,
               "random_choice: cannot draw 5 from 4 weights");
  assert_shape(wv_random_choice(s, key, weights, WV_DIMS(0), true), WV_DIMS(0));
}

static void facts_of_dtypes(void **state) {
  EACH_DTYPE(WV_KIND_FLOAT) {
    const wv_float_info info = wv_finfo(dtype);
    assert_int_equal(info.bits, 8 * wv_dtype_size(dtype));
    assert_values(wv_nextafter(s, ROW(1, 0, INFINITY, -INFINITY), wv_int(s, 2)), 1 + info.eps,
                  info.smallest_subnormal, info.max, info.min);
    assert_true(info.smallest_normal * info.eps == info.smallest_subnormal);
  }
  assert_values(wv_nextafter(s, wv_float(s, 1), wv_float(s, 2)), 1 + 0x1p-23);
  assert_values(wv_signbit(s, VECTOR(float, WV_FLOAT32, -NAN, NAN)), 1, 0);
  assert_int_equal(wv_finfo(WV_COMPLEX64).dtype, WV_FLOAT32);
  assert_true(wv_finfo(WV_INT8).bits == 0 && wv_iinfo(WV_BOOL).bits == 0 && !wv_isdtype((wv_dtype)99, -1));
  assert_true(wv_iinfo(WV_INT64).min == INT64_MIN && wv_iinfo(WV_INT8).max == 127 &&
              wv_iinfo(WV_UINT64).max == UINT64_MAX);
  assert_true(wv_can_cast(WV_UINT8, WV_BFLOAT16) && wv_can_cast(WV_UINT32, WV_INT64) &&
              wv_can_cast(WV_INT16, WV_COMPLEX64));
  assert_false(wv_can_cast(WV_INT16, WV_FLOAT16) || wv_can_cast(WV_INT8, WV_UINT64) ||
               wv_can_cast(WV_INT64, WV_FLOAT64));
  assert_int_equal(wv_promote_types(WV_UINT8, WV_INT8), WV_INT16);
  assert_int_equal(wv_result_type(WV_ARRAYS(wv_float(s, 1), wv_ones(s, WV_NO_DIMS, WV_FLOAT16))), WV_FLOAT16);
}

static void null_is_an_error(void **state) {
  const wv_dims all = WV_ALL_AXES, one = WV_DIMS(1);
  for (int place = 0; place < 3; place++) {
    wv_scope *t = place == 0 ? NULL : s;
    wv_array *a = place == 1 ? NULL : LONGS(0), *b = place == 2 ? NULL : LONGS(0), *c = place ? NULL : b,
             *out = NULL;
    wv_array *const results[] = {wv_gather(t, a, &b, 1, 0),
                                 wv_scatter_nd(t, a, &a, 1, b, 0, NULL, WV_SCATTER_SHARED),
                                 wv_windows(t, c, 0, 1, 1),
                                 wv_searchsorted(t, a, b, false),
                                 wv_isin(t, a, b),
                                 wv_argwhere(t, c),
                                 wv_masked_select(t, a, b),
                                 wv_unique(t, c, NULL, NULL, NULL),
                                 wv_bincount(t, c, NULL, 1),
                                 wv_histogram(t, a, b, NULL),
                                 wv_histogram_bin_edges(t, c, 1),
                                 wv_quantile(t, a, b, all, false, WV_QUANTILE_LINEAR),
                                 wv_nanmedian(t, c, all, false),
                                 wv_cov(t, c, 1),
                                 wv_diff(t, c, 1, 0),
                                 wv_interp(t, a, b, b, NULL, NULL),
                                 wv_count_nonzero(t, c, all, false),
                                 wv_nansum(t, c, all, false),
                                 wv_nanprod(t, c, all, false),
                                 wv_nanmean(t, c, all, false),
                                 wv_nanmin(t, c, all, false),
                                 wv_nanstd(t, c, all, false, 0),
                                 wv_nanargmax(t, c, 0, false),
                                 wv_partition(t, c, 0, 0),
                                 wv_pad_wrap(t, c, one, one),
                                 wv_repeat_by(t, a, b, 0),
                                 wv_diag(t, c, 0),
                                 wv_diag_embed(t, c, 0),
                                 wv_trace(t, c, 0, 0, 1),
                                 wv_vecdot(t, a, b, 0),
                                 wv_cross(t, a, b, 0),
                                 wv_kron(t, a, b),
                                 wv_random_choice(t, a, b, one, true),
                                 wv_positive(t, c)};
    for (size_t i = 0; i < COUNT_OF(results); i++)
      assert_fails(wv_status_of(results[i]), WV_ERR_ARGUMENT, "*NULL*");
    assert_fails(wv_unstack(t, c, 1, 0, &out), WV_ERR_ARGUMENT, "*NULL*");
    assert_fails(wv_meshgrid(t, &a, 1, true, b ? &out : NULL), WV_ERR_ARGUMENT, "*NULL*");
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {DEVICE_TEST(several_indices),
                                     DEVICE_TEST(a_scatter_by_several_indices_works_in_place),
                                     DEVICE_TEST(selections),
                                     DEVICE_TEST(counts),
                                     DEVICE_TEST(quantiles),
                                     DEVICE_TEST(reductions_skip_nan),
                                     DEVICE_TEST(covariances_and_tables),
                                     DEVICE_TEST(products),
                                     DEVICE_TEST(padding),
                                     DEVICE_TEST(lists_of_views),
                                     DEVICE_TEST(choices),
                                     DEVICE_TEST(facts_of_dtypes),
                                     DEVICE_TEST(null_is_an_error)};
  return wv_device_available(NULL) ? cmocka_run_group_tests(tests, NULL, NULL) : SKIPPED;
}
