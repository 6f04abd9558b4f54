/* Repeats, triangles and diagonals. Most are views and formulas, which fuse with their readers. */
#include <inttypes.h>

#include "core/ops/ops.h"

/* Makes `axis` longer by showing each run of `run` elements `count` times. */
static wv_array *repeat_runs(wvi_call call, wv_array *a, int axis, int64_t run, int64_t count) {
  if (wvi_is_error(a)) return a;
  if (count < 0) return WVI_REFUSE(call, WV_ERR_ARGUMENT, "count %" PRId64 " is negative", count);
  wv_dims shape = wv_shape(a);
  if (__builtin_mul_overflow(shape.at[axis], count, &shape.at[axis]))
    return WVI_REFUSE(call, WV_ERR_SHAPE, "the result is too large: axis %d has 2^63 elements or more", axis);
  WVI_REQUIRE(call, wvi_shape_check(shape.n, shape.at, a->dtype));
  if (a->size && count != 1)
    a = wvi_view(call, a, &(wvi_region){3, 0, {a->size / run, count, run}, {run, 0, 1}});
  return wvi_reshape(call, a, shape.n, shape.at);
}

wv_array *wv_repeat(wv_scope *s, wv_array *a, int64_t count, int axis) {
  const wvi_call call = {s, "repeat"};
  WVI_CHECK_INPUTS(call, a);
  WVI_REQUIRE(call, wvi_axis_index(axis, a->rank, &axis));
  return repeat_runs(call, a, axis, wvi_shape_size(a->rank - axis - 1, wvi_shape(a) + axis + 1), count);
}

wv_array *wv_tile(wv_scope *s, wv_array *a, wv_dims counts) {
  const wvi_call call = {s, "tile"};
  WVI_CHECK_INPUTS(call, a);
  WVI_REQUIRE(call, wvi_rank_check(counts.n));
  const int rank = a->rank > counts.n ? a->rank : counts.n;
  int64_t shape[WV_MAX_DIMS];
  for (int d = 0, own = a->rank - rank; d < rank; d++, own++) shape[d] = own < 0 ? 1 : wvi_shape(a)[own];
  a = wvi_reshape(call, a, rank, shape);
  for (int i = 0, axis = rank - counts.n; i < counts.n; i++, axis++)
    a = repeat_runs(call, a, axis, wvi_shape_size(rank - axis, shape + axis), counts.at[i]);
  return a;
}

static wv_array *triangle(wvi_call call, wvi_op keeps, wv_array *a, int64_t diagonal) {
  WVI_CHECK_INPUTS(call, a);
  if (a->rank < 2) return WVI_REFUSE(call, WV_ERR_SHAPE, "shape %s has fewer than 2 axes", WVI_SHAPE_TEXT(a));
  if (a->size == 0) return wvi_reshape(call, a, a->rank, wvi_shape(a));
  const int64_t *matrix = wvi_shape(a) + a->rank - 2;
  wv_array *offset = wvi_binary(call, WVI_OP_SUBTRACT, wvi_positions(call, 1, matrix + 1),
                                wvi_positions(call, 2, (int64_t[]){matrix[0], 1}));
  return wvi_where(call, wvi_binary(call, keeps, offset, wv_int(call.scope, diagonal)), a,
                   wvi_number(call, 0, a->dtype));
}

wv_array *wv_tril(wv_scope *s, wv_array *a, int64_t diagonal) {
  return triangle((wvi_call){s, "tril"}, WVI_OP_LESS_EQUAL, a, diagonal);
}

wv_array *wv_triu(wv_scope *s, wv_array *a, int64_t diagonal) {
  return triangle((wvi_call){s, "triu"}, WVI_OP_GREATER_EQUAL, a, diagonal);
}

static wv_array *diagonal_of(wvi_call call, wv_array *a, int64_t diagonal, int row_axis, int column_axis) {
  WVI_CHECK_INPUTS(call, a);
  WVI_REQUIRE(call, wvi_axis_index(row_axis, a->rank, &row_axis));
  WVI_REQUIRE(call, wvi_axis_index(column_axis, a->rank, &column_axis));
  if (row_axis == column_axis) return WVI_REFUSE(call, WV_ERR_ARGUMENT, "both axes are %d", row_axis);
  wvi_region whole, as = {0};
  wvi_whole_region(a, &whole);
  for (int d = 0; d < whole.rank; d++) {
    if (d == row_axis || d == column_axis) continue;
    as.shape[as.rank] = whole.shape[d];
    as.strides[as.rank++] = whole.strides[d];
  }
  const int64_t rows = whole.shape[row_axis] + (diagonal < 0 ? diagonal : 0);
  const int64_t columns = whole.shape[column_axis] - (diagonal > 0 ? diagonal : 0);
  if (rows > 0 && columns > 0) {
    as.shape[as.rank] = rows < columns ? rows : columns;
    as.first = diagonal < 0 ? -diagonal * whole.strides[row_axis] : diagonal * whole.strides[column_axis];
  }
  if (as.shape[as.rank] > 1) as.strides[as.rank] = whole.strides[row_axis] + whole.strides[column_axis];
  as.rank++;
  return wvi_view(call, a, &as);
}

wv_array *wv_diagonal(wv_scope *s, wv_array *a, int64_t diagonal, int row_axis, int column_axis) {
  return diagonal_of((wvi_call){s, "diagonal"}, a, diagonal, row_axis, column_axis);
}

wv_array *wv_trace(wv_scope *s, wv_array *a, int64_t diagonal, int row_axis, int column_axis) {
  wv_array *terms = diagonal_of((wvi_call){s, "trace"}, a, diagonal, row_axis, column_axis);
  return wvi_is_error(terms) ? terms : wv_sum(s, terms, WV_DIMS(-1), false);
}

static wv_array *on_diagonal(wvi_call call, wv_array *a, int64_t diagonal) {
  WVI_CHECK_INPUTS(call, a);
  if (a->rank == 0) return WVI_REFUSE(call, WV_ERR_SHAPE, "the array has no axes");
  WVI_REQUIRE(call, wvi_rank_check(a->rank + 1));
  if (diagonal < INT32_MIN * INT64_C(2) || diagonal > INT32_MAX * INT64_C(2))
    return WVI_REFUSE(call, WV_ERR_SHAPE, "the result is too large: it has diagonal %" PRId64, diagonal);
  wv_dims shape = wv_shape(a);
  const int64_t length = shape.at[shape.n - 1],
                side = (int64_t)((uint64_t)length + (uint64_t)imaxabs(diagonal));
  shape.at[shape.n - 1] = shape.at[shape.n] = side;
  wv_array *zeros = wvi_full(call, shape.n + 1, shape.at, 0, a->dtype);
  if (wvi_is_error(zeros)) return zeros;
  wvi_region line;
  wvi_whole_region(zeros, &line);
  line.rank--;
  line.first = diagonal < 0 ? -diagonal * side : diagonal;
  line.shape[line.rank - 1] = length;
  line.strides[line.rank - 1] = side + 1;
  return wvi_update(call, zeros, &line, a);
}

wv_array *wv_diag_embed(wv_scope *s, wv_array *a, int64_t diagonal) {
  return on_diagonal((wvi_call){s, "diag_embed"}, a, diagonal);
}

wv_array *wv_diag(wv_scope *s, wv_array *a, int64_t diagonal) {
  const wvi_call call = {s, "diag"};
  WVI_CHECK_INPUTS(call, a);
  if (a->rank == 1) return on_diagonal(call, a, diagonal);
  if (a->rank == 2) return diagonal_of(call, a, diagonal, 0, 1);
  return WVI_REFUSE(call, WV_ERR_SHAPE,
                    "shape %s is no vector or matrix; for batches, use wv_diag_embed or wv_diagonal",
                    WVI_SHAPE_TEXT(a));
}
