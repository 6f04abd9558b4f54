/* Products with a dequantised operand, which read its bytes. */
#include "core/ops/matmul.h"
#include "core/ops/quantize.h"

typedef struct {
  wv_array *values;
  wvi_packed packed; /* its axis counts from the end: -1 or -2 */
} operand;

static operand operand_of(wvi_call call, wv_array *a) {
  operand out = {a, wvi_packed_of(call, a)};
  out.packed.axis -= a->rank;
  if (out.packed.axis < -2) out.packed.bytes = NULL;
  return out;
}

static operand transposed(wvi_call call, operand a) {
  a.values = wv_swapaxes(call.scope, a.values, -1, -2);
  if (a.packed.bytes) a.packed.bytes = wv_swapaxes(call.scope, a.packed.bytes, -1, -2);
  a.packed.axis = -3 - a.packed.axis;
  return a;
}

/* With the batch axes of a result as one; or as part of the rows, if `tall`. */
static wv_array *flattened(wvi_call call, wv_array *a, int rank, const int64_t *shape, bool tall) {
  if (rank == 2 || !a || wvi_is_error(a)) return a;
  const int64_t batches = wvi_shape_size(rank - 2, shape), rows = wv_dim(a, -2), columns = wv_dim(a, -1);
  if (tall) return wvi_reshape(call, a, 2, (const int64_t[]){batches * rows, columns});
  return wvi_in_shape(call, wvi_with_batch(call, a, rank, shape), 3,
                      (const int64_t[]){batches, rows, columns});
}

static operand with_one_batch(wvi_call call, operand a, int rank, const int64_t *shape, bool tall) {
  a.values = flattened(call, a.values, rank, shape, tall);
  a.packed.bytes = flattened(call, a.packed.bytes, rank, shape, tall);
  return a;
}

/* b has bytes. The result has the batch axes of `shape`. */
static wv_array *product(wvi_call call, operand a, operand b, wv_dtype dtype, int rank,
                         const int64_t *shape) {
  WVI_CHECK_INPUTS(call, a.values, b.values);
  const bool b_along_k = b.packed.axis == -2, tall = b.values->rank == 2;
  if (!b_along_k || a.packed.axis != -1) a.packed.bytes = NULL;
  if (!a.packed.bytes) a.values = wvi_as_factor(call, a.values, dtype);
  int64_t whole[WV_MAX_DIMS];
  for (int d = 0; d < rank; d++)
    whole[d] = d < rank - 2 ? shape[d] : wv_dim(d == rank - 2 ? a.values : b.values, d - rank);
  a = with_one_batch(call, a, rank, shape, tall);
  if (!tall) b = with_one_batch(call, b, rank, shape, false);

  wv_array *const inputs[] = {a.packed.bytes ? a.packed.bytes : a.values, b.packed.bytes,
                              wvi_unread_input(call, b.values),
                              a.packed.bytes ? wvi_unread_input(call, a.values) : NULL};
  const int count = a.packed.bytes ? 4 : 3;
  WVI_CHECK_LIST(call, inputs, (size_t)count);
  wv_dims own = wv_shape(a.values);
  own.at[own.n - 1] = whole[rank - 1];
  wvi_packed_product_params *params = wvi_params_create(sizeof *params, call.name);
  if (params) {
    params->formats[0] = a.packed.format, params->formats[1] = b.packed.format;
    params->b_along_k = b_along_k;
    params->dtype = dtype;
  }
  wv_array *out = wvi_routine_node(call, &wvi_packed_product_primitive, 0, (wvi_params *)params, WV_FLOAT32,
                                   own.n, own.at, inputs, count);
  return wvi_cast(call, wvi_in_shape(call, out, rank, whole), dtype);
}

wv_array *wvi_packed_matmul(wvi_call call, wv_array *a, wv_array *b, wv_dtype dtype, int rank,
                            const int64_t *shape) {
  WVI_CHECK_INPUTS(call, a, b);
  if (wvi_dtypes[dtype].compute != WV_FLOAT32 || !a->size || !b->size) return NULL;
  const operand left = operand_of(call, a), right = operand_of(call, b);
  if (!left.packed.bytes && !right.packed.bytes) return NULL;
  /* The larger operand plays the weights, which are read as they lie. But turning the result has its price,
   * so of two that are both read as bytes, the left one must be much larger for that. */
  const int64_t margin = left.packed.axis == -1 && right.packed.axis == -2 ? 8 : 1;
  if (right.packed.bytes && !(left.packed.bytes && a->size / margin > b->size))
    return product(call, left, right, dtype, rank, shape);
  return wv_swapaxes(
      call.scope, product(call, transposed(call, right), transposed(call, left), dtype, rank, shape), -1, -2);
}
