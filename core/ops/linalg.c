/* The nodes of the factorisations and solves. A routine takes one batch axis and gives transposed matrices;
 * the builders here hide both. */
#include "core/ops/linalg.h"

wv_array *wvi_matrices_of(wvi_call call, wv_array *a, bool square) {
  WVI_CHECK_INPUTS(call, a);
  if (a->rank < 2) return WVI_REFUSE(call, WV_ERR_SHAPE, "shape %s is not a matrix", WVI_SHAPE_TEXT(a));
  if (square && wvi_row_count(a) != wvi_column_count(a))
    return WVI_REFUSE(call, WV_ERR_SHAPE, "shape %s is not square", WVI_SHAPE_TEXT(a));
  return wvi_cast(call, a, wvi_linalg_dtype(a->dtype));
}

wv_array *wvi_rounded_for(wvi_call call, wv_array *result, wv_dtype input) {
  WVI_CHECK_INPUTS(call, result);
  const wv_dtype real = wvi_dtypes[wvi_floating(input)].real;
  const wv_dtype complex = real == WV_FLOAT64 ? WV_COMPLEX128 : WV_COMPLEX64;
  return wvi_cast(call, result, wvi_is_complex(result->dtype) ? complex : real);
}

static int64_t batch_size(const wv_array *a) { return wvi_shape_size(a->rank - 2, wvi_shape(a)); }

static wv_array *with_one_batch_axis(wvi_call call, wv_array *a) {
  WVI_CHECK_INPUTS(call, a);
  return wvi_in_shape(call, a, 3, (int64_t[]){batch_size(a), wvi_row_count(a), wvi_column_count(a)});
}

/* An output's shape with the batch axes of `like`, and without the swap. */
static wv_dims public_shape(const wv_array *like, wv_dims raw) {
  wv_dims shape = wv_shape(like);
  shape.n -= 2;
  for (int d = raw.n - 1; d > 0; d--) shape.at[shape.n++] = raw.at[d];
  return shape;
}

static wv_array *unpacked(wvi_call call, wv_array *raw, const wv_array *like) {
  WVI_CHECK_INPUTS(call, raw);
  const wv_dims shape = public_shape(like, wv_shape(raw));
  return wvi_reshape(call, raw->rank == 3 ? TRANSPOSED(raw) : raw, shape.n, shape.at);
}

static wvi_linalg_params *params_for(wvi_call call, int op) {
  static const char singular[] = "a matrix is singular";
  static const char unsound[] = "a matrix has a NaN or an infinity, or its iteration does not converge";
  static const char *const failures[WVI_LINALG_OPS] = {[WVI_SOLVE] = singular,
                                                       [WVI_SUBSTITUTE] = singular,
                                                       [WVI_CHOLESKY] = "a matrix is not positive definite",
                                                       [WVI_EIGH] = unsound,
                                                       [WVI_SVD] = unsound,
                                                       [WVI_EIG] = unsound};
  wvi_linalg_params *params = wvi_params_create(sizeof *params, call.name);
  if (params) params->op = op, params->base.failure = failures[op];
  return params;
}

/* Fills in the routine's outputs, and returns their number. */
static int describe_outputs(int op, const wv_array *a, wvi_vectors vectors, wv_output *out) {
  const int64_t count = batch_size(a), m = wvi_row_count(a), n = wvi_column_count(a);
  const wv_dtype dtype = a->dtype, real = wvi_dtypes[dtype].real;
  const wv_dtype complex = real == WV_FLOAT64 ? WV_COMPLEX128 : WV_COMPLEX64;
  const int64_t columns = vectors == WVI_COMPLETE ? m : wvi_shorter_side(a);
  const bool has_values = op == WVI_EIGH || op == WVI_SVD || op == WVI_EIG;
  out[0] = has_values ? (wv_output){WV_DIMS(count, n), op == WVI_EIG ? complex : real}
                      : (wv_output){WV_DIMS(count, n, m), dtype};
  if (op == WVI_LU) {
    out[1] = (wv_output){WV_DIMS(count, m), WV_INT32};
    out[2] = (wv_output){WV_DIMS(count), WV_INT32};
    return 3;
  }
  out[1] = (wv_output){WV_DIMS(count, columns, m), op == WVI_EIG ? complex : dtype};
  out[2] = (wv_output){WV_DIMS(count, n, n), dtype};
  return vectors == WVI_NO_VECTORS ? 1 : op == WVI_SVD ? 3 : 2;
}

/* An output for an empty input: an identity, rows in their order, or their sign. A float still depends on the
 * input, as a gradient needs. */
static wv_array *trivial_output(wvi_call call, wv_array *a, wv_output raw) {
  const wv_dims shape = public_shape(a, raw.shape);
  wv_array *out = raw.shape.n == 3   ? wv_eye(call.scope, raw.shape.at[2], raw.shape.at[1], 0, raw.dtype)
                  : raw.shape.n == 2 ? wvi_positions(call, 1, &raw.shape.at[1])
                                     : wvi_number(call, 1, raw.dtype);
  if (wvi_is_inexact(raw.dtype)) out = ADD(out, wv_sum(call.scope, a, WV_ALL_AXES, false));
  return wvi_broadcast(call, wvi_cast(call, out, raw.dtype), shape.n, shape.at);
}

wvi_factors wvi_factorize(wvi_call call, int op, wv_array *a, wvi_vectors vectors) {
  if (wvi_is_error(a)) return (wvi_factors){{a, a, a}};
  wvi_factors f = {{NULL}};
  if (op == WVI_SVD && wvi_row_count(a) < wvi_column_count(a)) {
    f = wvi_factorize(call, op, TRANSPOSED(a), vectors);
    return f.at[1] ? (wvi_factors){{f.at[0], TRANSPOSED(f.at[2]), TRANSPOSED(f.at[1])}} : f;
  }
  wv_output outputs[3];
  const int count = describe_outputs(op, a, vectors, outputs);
  wv_array *input = with_one_batch_axis(call, a);
  const bool is_empty = !a->size;
  if (!is_empty)
    (void)wvi_routine_outputs(call, &wvi_linalg_primitives[op], (wvi_params *)params_for(call, op), outputs,
                              count, &input, 1, f.at);
  for (int i = 0; i < count; i++) {
    wv_array *out = f.at[i] = is_empty ? trivial_output(call, a, outputs[i]) : unpacked(call, f.at[i], a);
    if (wvi_is_error(out)) return (wvi_factors){{out, out, out}};
  }
  return f;
}

/* The shape of x, if the batches broadcast. */
static wv_status solution_shape(const wv_array *a, const wv_array *b, wv_dims *out) {
  *out = wv_shape(a->rank > b->rank ? a : b);
  const wv_array *other = a->rank > b->rank ? b : a;
  for (int d = 0; d < other->rank - 2; d++) {
    int64_t *size = &out->at[out->n - other->rank + d];
    const int64_t own = wvi_shape(other)[d];
    if (*size != own && *size != 1 && own != 1)
      return WVI_FAIL(WV_ERR_SHAPE, "the batches of %s and %s do not broadcast", WVI_SHAPE_TEXT(a),
                      WVI_SHAPE_TEXT(b));
    if (own != 1) *size = own;
  }
  out->at[out->n - 2] = wvi_column_count(a);
  out->at[out->n - 1] = wvi_column_count(b);
  return WV_OK;
}

static wv_array *solved(wvi_call call, int op, wv_array *a, wv_array *b, bool upper, bool unit) {
  WVI_CHECK_INPUTS(call, a, b);
  wv_dims shape;
  WVI_REQUIRE(call, solution_shape(a, b, &shape));
  if (!a->size || !b->size) return MATMUL(a, b);
  wv_array *like = wvi_broadcast(call, b, shape.n, shape.at);
  WVI_CHECK_INPUTS(call, like);
  const int64_t n = wvi_column_count(a), columns = wvi_column_count(b), count = batch_size(like);
  if (batch_size(a) == 1) {
    /* One factorisation then serves the whole batch, as more columns. */
    b = TRANSPOSED(wvi_reshape(call, TRANSPOSED(b), 3, (int64_t[]){1, count * columns, n}));
  } else {
    shape.at[shape.n - 1] = n;
    a = wvi_broadcast(call, a, shape.n, shape.at);
    b = with_one_batch_axis(call, like);
  }
  a = with_one_batch_axis(call, a);
  WVI_CHECK_INPUTS(call, a, b);
  wvi_linalg_params *params = params_for(call, op);
  if (params) params->upper = upper, params->unit = unit;
  wv_array *x = wvi_routine_node(call, &wvi_linalg_primitives[op], 0, (wvi_params *)params, a->dtype, 3,
                                 (int64_t[]){batch_size(b), wvi_column_count(b), n}, WV_ARRAYS(a, b));
  return unpacked(call, wvi_reshape(call, x, 3, (int64_t[]){count, columns, n}), like);
}

wv_array *wvi_solve(wvi_call call, wv_array *a, wv_array *b) {
  return solved(call, WVI_SOLVE, a, b, false, false);
}

wv_array *wvi_substitute(wvi_call call, wv_array *a, wv_array *b, bool upper, bool unit) {
  return solved(call, WVI_SUBSTITUTE, a, b, upper, unit);
}

wv_array *wvi_system_of(wvi_call call, wv_array **a, wv_array **b, bool square) {
  WVI_CHECK_INPUTS(call, *a, *b);
  wv_array *left = wvi_matrices_of(call, *a, square), *right = (*b)->rank == 1 ? AS_COLUMN(*b) : *b;
  WVI_CHECK_INPUTS(call, left, right);
  if (right->rank < 2 || wvi_row_count(right) != wvi_row_count(left))
    return WVI_REFUSE(call, WV_ERR_SHAPE, "a of shape %s and b of shape %s differ in their rows",
                      WVI_SHAPE_TEXT(*a), WVI_SHAPE_TEXT(*b));
  wv_dims shape;
  WVI_REQUIRE(call, solution_shape(left, right, &shape));
  const wv_dtype dtype = wvi_promote_dtypes(left->dtype, wvi_linalg_dtype(right->dtype));
  *a = wvi_cast(call, left, dtype);
  *b = wvi_cast(call, right, dtype);
  WVI_CHECK_INPUTS(call, *a, *b);
  return NULL;
}

wv_array *wvi_solution_for(wvi_call call, wv_array *x, const wv_array *a, const wv_array *b) {
  x = wvi_rounded_for(call, x, wvi_promote(a, b));
  return b->rank == 1 ? wv_squeeze(call.scope, x, WV_DIMS(-1)) : x;
}
