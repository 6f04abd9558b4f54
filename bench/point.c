#include "point.h"

#include "check.h"

bench_data bench_point_data(const bench_point *point) { return (bench_data){point->dtype, point->dtype}; }

wv_array *bench_point_input(wv_scope *s, const bench_point *point, wv_array *pool) {
  const int64_t stop = point->start + bench_elements(point->shape);
  return wv_reshape(s, wv_slice(s, pool, 0, point->start, stop, 1), point->shape);
}

wv_array *bench_point_result(wv_scope *s, const bench_point *point, wv_array *input) {
  wv_array *x = point->skipped ? wv_slice(s, input, 1, point->skipped, WV_NONE, 1) : input;
  const wv_dims axes = point->axis == BENCH_BOTH_AXES ? WV_ALL_AXES : WV_DIMS(point->axis);
  switch (point->op) {
  case BENCH_SUM: return wv_sum(s, x, axes, false);
  case BENCH_MAX: return wv_max(s, x, axes, false);
  case BENCH_ARGMAX: return wv_argmax(s, x, point->axis, false);
  case BENCH_SOFTMAX: return wv_contiguous(s, wv_softmax(s, x, point->axis));
  case BENCH_NEGATIVE: return wv_contiguous(s, wv_negative(s, x));
  default: return wv_contiguous(s, wv_transpose(s, x, point->order));
  }
}

static bench_operand input_of(const bench_point *point) {
  bench_operand input = {point->dtype, point->shape};
  input.shape.at[1] -= point->skipped;
  return input;
}

static wv_dtype result_dtype(const bench_point *point) {
  if (point->op == BENCH_ARGMAX || (point->op == BENCH_SUM && point->dtype == WV_INT8)) return WV_INT64;
  return point->op == BENCH_SOFTMAX && point->dtype == WV_INT8 ? WV_FLOAT32 : point->dtype;
}

static bench_operand result_of(const bench_point *point) {
  bench_operand result = {result_dtype(point), input_of(point).shape};
  if (point->op == BENCH_PERMUTE) {
    for (int axis = 0; axis < point->shape.n; axis++)
      result.shape.at[axis] = point->shape.at[point->order.at[axis]];
  } else if (point->op != BENCH_SOFTMAX && point->op != BENCH_NEGATIVE) {
    result.shape = point->axis == BENCH_BOTH_AXES ? WV_NO_DIMS : WV_DIMS(result.shape.at[1 - point->axis]);
  }
  return result;
}

int64_t bench_point_bytes(const bench_point *point) {
  const bench_operand input = input_of(point);
  const bool reads_nothing = point->op == BENCH_ARGMAX && input.shape.at[point->axis] == 1;
  return (reads_nothing ? 0 : bench_operand_bytes(input)) + bench_operand_bytes(result_of(point));
}

static double permuted(const bench_point *point, int64_t index) {
  int64_t coordinates[WV_MAX_DIMS] = {0}, offset = 0;
  for (int axis = point->shape.n - 1; axis >= 0; axis--) {
    const int64_t source = point->order.at[axis];
    coordinates[source] = index % point->shape.at[source];
    index /= point->shape.at[source];
  }
  for (int axis = 0; axis < point->shape.n; axis++)
    offset = offset * point->shape.at[axis] + coordinates[axis];
  return bench_value(bench_point_data(point), point->start + offset);
}

/* The fold over one column (axis 0), one row (axis 1) or everything. */
static bench_summary fold(const bench_point *point, int64_t which) {
  const int64_t rows = point->shape.at[0], pitch = point->shape.at[1];
  bench_region region = {point->start + point->skipped, pitch - point->skipped, 1, rows, pitch};
  if (point->axis == 0) region = bench_line(region.start + which, rows, pitch);
  if (point->axis == 1) region = bench_line(region.start + which * pitch, region.count, 1);
  return bench_summarize(bench_point_data(point), region);
}

static bench_expected expect(const void *context, int64_t index) {
  const bench_point *point = context;
  switch (point->op) {
  case BENCH_SUM: return bench_expect_sum(fold(point, index), result_dtype(point));
  case BENCH_MAX: return (bench_expected){fold(point, index).max, 0};
  case BENCH_ARGMAX: return (bench_expected){(double)fold(point, index).argmax, 0};
  case BENCH_PERMUTE: return (bench_expected){permuted(point, index), 0};
  default: break;
  }
  const int64_t width = point->shape.at[1] - point->skipped, row = index / width, column = index % width;
  const int64_t offset = point->start + row * point->shape.at[1] + point->skipped + column;
  const double x = bench_value(bench_point_data(point), offset);
  if (point->op == BENCH_NEGATIVE) return (bench_expected){-x, 0};
  return bench_expect_softmax(fold(point, point->axis == 0 ? column : row), x, result_dtype(point));
}

const char *bench_point_check(const bench_point *point, wv_array *result) {
  return bench_check(result, result_of(point), (bench_sampling){.runs = 16, .run_length = 5}, expect, point);
}
