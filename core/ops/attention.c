/* Scaled dot-product attention: two products around a fused softmax. */
#include <math.h>

#include "core/ops/composite.h"
#include "core/ops/formula.h"
#include "core/ops/matmul.h"

/* An axis that is missing has size 1. */
static int64_t size_at(const wv_array *a, int axis) { return -axis <= a->rank ? wv_dim(a, axis) : 1; }

/* Whether the leading axes of keys or values go with those of the queries or the scores. */
static bool serves(const wv_array *shared, const wv_array *rows) {
  for (int axis = -3; axis >= -shared->rank; axis--) {
    const int64_t own = size_at(shared, axis), other = size_at(rows, axis);
    if (own != other && own != 1 && other != 1 && !(axis == -3 && own && other % own == 0)) return false;
  }
  return true;
}

/* The rows of all the heads that share a matrix go into one product, which reads that matrix once. */
static wv_array *product_by_heads(wvi_call call, wv_array *rows, wv_array *shared, wv_dtype dtype) {
  WVI_CHECK_INPUTS(call, rows, shared);
  const int64_t heads = size_at(rows, -3), groups = size_at(shared, -3), count = size_at(rows, -2);
  if (heads == groups || heads == 1) return wvi_matmul(call, rows, shared, dtype);
  wv_dims shape = wv_shape(rows);
  shape.at[shape.n - 3] = groups;
  shape.at[shape.n - 2] = heads / groups * count;
  wv_array *out = wvi_matmul(call, wvi_reshape(call, rows, shape.n, shape.at), shared, dtype);
  if (wvi_is_error(out)) return out;
  shape = wv_shape(out);
  shape.at[shape.n - 3] = heads;
  shape.at[shape.n - 2] = count;
  return wvi_reshape(call, out, shape.n, shape.at);
}

static wv_array *causally_masked(wvi_call call, wv_array *scores, int64_t queries, int64_t keys) {
  wv_array *last_seen =
      ADD(wvi_positions(call, 2, (int64_t[]){queries, 1}), wv_int(call.scope, keys - queries));
  return WHERE(OP2(LESS_EQUAL, wvi_positions(call, 1, &keys), last_seen), scores, NUM(-INFINITY));
}

static wv_array *refuse_shapes(wvi_call call, const wv_array *queries, const wv_array *keys,
                               const wv_array *values) {
  return WVI_REFUSE(call, WV_ERR_SHAPE, "queries %s, keys %s and values %s do not fit together",
                    WVI_SHAPE_TEXT(queries), WVI_SHAPE_TEXT(keys), WVI_SHAPE_TEXT(values));
}

/* The options are the scale, and whether it is causal. */
static wv_array *attention(wvi_call call, wv_array *const *arrays, wvi_options options) {
  wv_scope *s = call.scope;
  wv_array *queries = arrays[0], *keys = arrays[1], *values = arrays[2];
  const bool causal = options.choice;
  const wv_dtype dtype = wvi_floating(wvi_promote_list(WV_ARRAYS(queries, keys, values)));
  if (wvi_is_complex(dtype)) return wvi_refuse_dtype(call, dtype);
  const int64_t m = wv_dim(queries, -2), n = wv_dim(keys, -2);
  if (queries->rank < 2 || keys->rank < 2 || values->rank < 2 || wv_dim(queries, -1) != wv_dim(keys, -1) ||
      wv_dim(values, -2) != n || !serves(keys, queries))
    return refuse_shapes(call, queries, keys, values);
  if (causal && m > n)
    return WVI_REFUSE(call, WV_ERR_SHAPE, "causal queries %s outnumber the keys %s", WVI_SHAPE_TEXT(queries),
                      WVI_SHAPE_TEXT(keys));
  const wv_dtype working = wvi_working(dtype);
  wv_array *scores = product_by_heads(call, queries, wv_swapaxes(s, keys, -1, -2), working);
  if (wvi_is_error(scores)) return scores;
  if (!serves(values, scores)) return refuse_shapes(call, queries, keys, values);
  scores = MUL(scores, NUM(options.number));
  if (causal && m > 1) scores = causally_masked(call, scores, m, n);
  return wvi_cast(call, product_by_heads(call, wv_softmax(s, scores, -1), values, working), dtype);
}

wv_array *wv_scaled_dot_product_attention(wv_scope *s, wv_array *queries, wv_array *keys, wv_array *values,
                                          double scale, bool causal) {
  /* With more queries, the scores are too costly for a gradient to compute again. */
  const int64_t size = wv_dim(queries, -2) == 1 ? wv_size(queries) : INT64_MAX;
  return wvi_composite((wvi_call){s, "scaled_dot_product_attention"}, attention, (wvi_options){scale, causal},
                       size, WV_ARRAYS(queries, keys, values));
}
