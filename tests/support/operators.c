#include "tests/support/operators.h"

#include <math.h>

#pragma GCC diagnostic ignored "-Wunused-parameter"

static wv_array *scalar(wv_scope *s, double value, wv_dtype dtype) {
  return wv_full(s, WV_NO_DIMS, value, dtype);
}

static void zero(wv_scope *s, wv_array **state, wv_dtype dtype, void *context) {
  state[0] = scalar(s, 0, dtype);
}

static void subtract_negative(wv_scope *s, wv_array **state, wv_array *const *x, void *context) {
  state[0] = wv_subtract(s, state[0], wv_negative(s, x[0]));
}

const wv_operator traced_sum = {"traced_sum", 1, 1, zero, NULL, subtract_negative, NULL};

static void wide_zero(wv_scope *s, wv_array **state, wv_dtype dtype, void *context) {
  state[0] = scalar(s, 0, dtype >= WV_FLOAT16 ? WV_FLOAT32 : WV_INT32);
}

static void add(wv_scope *s, wv_array **state, wv_array *const *x, void *context) {
  state[0] = wv_add(s, state[0], x[0]);
}

const wv_operator widening_sum = {"widening_sum", 1, 1, wide_zero, add, NULL, NULL};

static void no_moments(wv_scope *s, wv_array **state, wv_dtype dtype, void *context) {
  state[0] = state[1] = state[2] = scalar(s, 0, WV_FLOAT32);
}

static void add_sample(wv_scope *s, wv_array **state, wv_array *const *x, void *context) {
  wv_array *deviation = wv_subtract(s, x[0], state[1]);
  state[0] = wv_add(s, state[0], wv_int(s, 1));
  state[1] = wv_add(s, state[1], wv_divide(s, deviation, state[0]));
  state[2] = wv_add(s, state[2], wv_multiply(s, deviation, wv_subtract(s, x[0], state[1])));
}

static void join_moments(wv_scope *s, wv_array **state, wv_array *const *later, void *context) {
  wv_array *count = wv_add(s, state[0], later[0]), *gap = wv_subtract(s, later[1], state[1]);
  wv_array *shift = wv_multiply(s, gap, wv_divide(s, later[0], wv_maximum(s, count, wv_int(s, 1))));
  state[2] = wv_add(s, wv_add(s, state[2], later[2]), wv_multiply(s, wv_multiply(s, shift, state[0]), gap));
  state[1] = wv_add(s, state[1], shift);
  state[0] = count;
}

const wv_operator moments = {"moments", 3, 1, no_moments, add_sample, join_moments, NULL};

static void nowhere(wv_scope *s, wv_array **state, wv_dtype dtype, void *context) {
  state[0] = scalar(s, -INFINITY, WV_FLOAT32);
  state[1] = wv_int(s, INT64_MAX);
}

static void keep_best(wv_scope *s, wv_array **state, wv_array *const *x, void *context) {
  wv_array *ties = wv_logical_and(s, wv_equal(s, x[0], state[0]), wv_less(s, x[1], state[1]));
  wv_array *wins = wv_logical_or(s, wv_greater(s, x[0], state[0]), ties);
  for (int p = 0; p < 2; p++) state[p] = wv_where(s, wins, x[p], state[p]);
}

const wv_operator best_place = {"best_place", 2, 2, nowhere, NULL, keep_best, NULL};

static void empty_summary(wv_scope *s, wv_array **state, wv_dtype dtype, void *context) {
  state[0] = scalar(s, 0, WV_UINT8);
  state[1] = scalar(s, INT16_MAX, WV_INT16);
  state[2] = scalar(s, 0, WV_INT64);
  state[3] = scalar(s, 0, WV_BOOL);
}

static void join_summaries(wv_scope *s, wv_array **state, wv_array *const *later, void *context) {
  state[0] = wv_bitwise_xor(s, state[0], later[0]);
  state[1] = wv_minimum(s, state[1], later[1]);
  state[2] = wv_add(s, state[2], later[2]);
  state[3] = wv_logical_or(s, state[3], later[3]);
}

static void summarize(wv_scope *s, wv_array **state, wv_array *const *x, void *context) {
  wv_array *own[] = {x[0], x[0], wv_bitwise_and(s, x[0], wv_int(s, 1)), wv_equal(s, x[0], wv_int(s, 0))};
  join_summaries(s, state, own, context);
}

const wv_operator summary = {"summary", 4, 1, empty_summary, summarize, join_summaries, NULL};

static void unit_matrix(wv_scope *s, wv_array **state, wv_dtype dtype, void *context) {
  for (int p = 0; p < 4; p++) state[p] = scalar(s, p % 3 == 0, WV_UINT32);
}

static void multiply_matrices(wv_scope *s, wv_array **state, wv_array *const *b, void *context) {
  wv_array *a[] = {state[0], state[1], state[2], state[3]};
  for (int p = 0; p < 4; p++)
    state[p] = wv_add(s, wv_multiply(s, a[p & 2], b[p & 1]), wv_multiply(s, a[p | 1], b[p | 2]));
}

const wv_operator matrix_product = {"matrix_product", 4, 4, unit_matrix, NULL, multiply_matrices, NULL};

static void no_range(wv_scope *s, wv_array **state, wv_dtype dtype, void *context) {
  state[0] = wv_float(s, INFINITY);
  state[1] = wv_float(s, -INFINITY);
}

static void join_ranges(wv_scope *s, wv_array **state, wv_array *const *later, void *context) {
  wv_array *falls =
      wv_logical_and(s, wv_less_equal(s, later[0], state[0]), wv_not_equal(s, later[0], state[0]));
  falls = wv_logical_and(s, wv_greater(s, state[0], later[0]),
                         wv_logical_or(s, falls, wv_equal(s, later[0], state[0])));
  wv_array *stays = wv_logical_or(s, wv_greater_equal(s, state[1], later[1]), wv_isnan(s, later[1]));
  state[0] = wv_where(s, wv_logical_and(s, falls, wv_less(s, later[0], state[0])), later[0], state[0]);
  state[1] = wv_where(s, wv_logical_not(s, stays), later[1], state[1]);
}

static void widen_range(wv_scope *s, wv_array **state, wv_array *const *x, void *context) {
  join_ranges(s, state, (wv_array *[]){x[0], x[0]}, context);
}

const wv_operator traced_range = {"traced_range", 2, 1, no_range, widen_range, join_ranges, NULL};

static void add_modulo(wv_scope *s, wv_array **state, wv_array *const *x, void *context) {
  state[0] = wv_remainder(s, wv_add(s, state[0], x[0]), wv_int(s, *(const int64_t *)context));
}

wv_operator sum_modulo(const int64_t *modulus) {
  return (wv_operator){"sum_modulo", 1, 1, zero, add_modulo, NULL, (void *)modulus};
}
