/* Products that are elementwise formulas, and so fuse. */
#include "core/ops/formula.h"
#include "core/ops/rows.h"

/* Moves each operand's own axis to the end, and fills in the shape that they then broadcast to. Returns NULL,
 * or an error. */
static wv_array *as_rows(wvi_call call, wv_array **a, wv_array **b, int axis, wv_dims *out_shape) {
  WVI_CHECK_INPUTS(call, *a, *b);
  WVI_REQUIRE(call, wvi_axis_index(axis, (*a)->rank, &(int){0}));
  WVI_REQUIRE(call, wvi_axis_index(axis, (*b)->rank, &(int){0}));
  wv_array *rows[] = {wv_moveaxis(call.scope, *a, axis, -1), wv_moveaxis(call.scope, *b, axis, -1)};
  WVI_CHECK_LIST(call, rows, 2);
  if (wv_dim(*a, axis) != wv_dim(*b, axis) ||
      wv_broadcast_shapes((wv_dims[]){wv_shape(rows[0]), wv_shape(rows[1])}, 2, out_shape) != WV_OK)
    return WVI_REFUSE(call, WV_ERR_SHAPE, "shapes %s and %s do not go together along axis %d",
                      WVI_SHAPE_TEXT(*a), WVI_SHAPE_TEXT(*b), axis);
  *a = rows[0], *b = rows[1];
  return NULL;
}

/* 16-bit floats are multiplied and summed in float32. */
static wv_array *product(wvi_call call, wv_array *a, wv_array *b, wv_dtype dtype) {
  return wvi_is_half(dtype) ? wvi_widening_product(call, a, b) : MUL(a, b);
}

wv_array *wv_vecdot(wv_scope *s, wv_array *a, wv_array *b, int axis) {
  const wvi_call call = {s, "vecdot"};
  wv_dims shape;
  wv_array *error = as_rows(call, &a, &b, axis, &shape);
  if (error) return error;
  const wv_dtype dtype = wvi_promote(a, b);
  wv_array *terms = product(call, wvi_is_complex(a->dtype) ? OP1(CONJUGATE, a) : a, b, dtype);
  return wvi_cast(call, wvi_sum_of_rows(call, terms), dtype);
}

wv_array *wv_cross(wv_scope *s, wv_array *a, wv_array *b, int axis) {
  const wvi_call call = {s, "cross"};
  wv_dims shape = WV_NO_DIMS;
  wv_array *error = as_rows(call, &a, &b, axis, &shape);
  if (error) return error;
  const wv_dtype dtype = wvi_promote(a, b);
  if (dtype == WV_BOOL) return wvi_refuse_dtype(call, dtype);
  if (wv_dim(a, -1) != 3)
    return WVI_REFUSE(call, WV_ERR_SHAPE, "the vectors have %lld elements, not 3", (long long)wv_dim(a, -1));
  wv_array *parts[3];
  for (int i = 0; i < 3; i++) {
    const int j = (i + 1) % 3, k = (i + 2) % 3;
    parts[i] =
        wvi_cast(call,
                 SUB(product(call, wvi_part_of_rows(call, a, j, 1), wvi_part_of_rows(call, b, k, 1), dtype),
                     product(call, wvi_part_of_rows(call, a, k, 1), wvi_part_of_rows(call, b, j, 1), dtype)),
                 dtype);
  }
  return wv_moveaxis(s, wv_concatenate(s, parts, 3, -1), -1, axis);
}

/* The factors' axes take turns, and each pair is then merged. Axes of size 1 are left out, to spare the rank.
 */
wv_array *wv_kron(wv_scope *s, wv_array *a, wv_array *b) {
  const wvi_call call = {s, "kron"};
  WVI_CHECK_INPUTS(call, a, b);
  wv_dims shape = {.n = a->rank > b->rank ? a->rank : b->rank};
  int64_t spread[2][2 * WV_MAX_DIMS];
  int rank = 0;
  for (int d = 0; d < shape.n; d++) {
    const int back = shape.n - d;
    const int64_t sizes[] = {back > a->rank ? 1 : wv_dim(a, -back), back > b->rank ? 1 : wv_dim(b, -back)};
    if (__builtin_mul_overflow(sizes[0], sizes[1], &shape.at[d]))
      return WVI_REFUSE(call, WV_ERR_SHAPE, "the result is too large: axis %d has 2^63 elements or more", d);
    for (int k = 0; k < 2; k++)
      if (sizes[k] != 1) spread[k][rank] = sizes[k], spread[1 - k][rank++] = 1;
  }
  WVI_REQUIRE(call, wvi_shape_check(shape.n, shape.at, wvi_promote(a, b)));
  WVI_REQUIRE(call, wvi_rank_check(rank));
  /* A scalar stays as it is, since it may be weak. */
  wv_array *terms = MUL(a->rank ? wvi_reshape(call, a, rank, spread[0]) : a,
                        b->rank ? wvi_reshape(call, b, rank, spread[1]) : b);
  return wvi_reshape(call, terms, shape.n, shape.at);
}
