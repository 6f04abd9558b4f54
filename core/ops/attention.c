/* Scaled dot-product attention: checks the operands, and brings them into the routine's form. */
#include "core/ops/attention.h"

#include "base/integers.h"
#include "core/ops/formula.h"
#include "core/ops/matmul.h"

enum { HEADS = -3 };

wv_array *wvi_attention_node(wvi_call call, wvi_attention_params *params, wv_array *const *in,
                             wv_array **out_statistics) {
  const wv_dtype dtype = in[WVI_IN_QUERIES]->dtype;
  const int last = in[WVI_IN_QUERIES]->rank - 1;
  wv_output outputs[2] = {{.shape = wv_shape(in[WVI_IN_QUERIES]), .dtype = dtype}};
  outputs[0].shape.at[last] = wvi_shape(in[WVI_IN_VALUES])[last];
  outputs[1] = (wv_output){.shape = outputs[0].shape, .dtype = wvi_working(dtype)};
  outputs[1].shape.at[last] = 2;
  wv_array *results[2] = {NULL, NULL};
  (void)wvi_routine_outputs(call, &wvi_attention_primitive, (wvi_params *)params, outputs,
                            out_statistics ? 2 : 1, in, params && params->has_mask ? 4 : 3, results);
  if (out_statistics) *out_statistics = results[1];
  return results[0];
}

/* The shape (..., heads, m, n) of the scores. Returns NULL, or why the operands do not fit together. */
static const char *find_scores(wv_array *const *in, wv_dims *out) {
  int rank = 2;
  for (int i = 0; i < 3; i++) {
    if (in[i]->rank < 2) return "each needs two axes at least";
    if (in[i]->rank > rank) rank = in[i]->rank;
  }
  *out = (wv_dims){.n = rank};
  out->at[rank - 2] = wvi_size_at(in[WVI_IN_QUERIES], -2);
  out->at[rank - 1] = wvi_size_at(in[WVI_IN_KEYS], -2);
  for (int axis = HEADS; axis >= -rank; axis--) {
    int64_t size = 1;
    for (int i = 0; i < 3; i++) {
      const int64_t own = wvi_size_at(in[i], axis);
      if (size == 1) size = own;
      if (own != size && own != 1 && !(axis == HEADS && own && size % own == 0))
        return axis == HEADS ? "the heads of the keys and of the values must divide those of the queries"
                             : "their leading axes do not broadcast";
    }
    out->at[rank + axis] = size;
  }
  if (wvi_size_at(in[WVI_IN_QUERIES], -1) != wvi_size_at(in[WVI_IN_KEYS], -1))
    return "a query and a key differ in size";
  return wvi_size_at(in[WVI_IN_VALUES], -2) == out->at[rank - 1] ? NULL
                                                                 : "there must be a value for each key";
}

/* Returns NULL, or an error. */
static wv_array *check_mask(wvi_call call, const wv_array *mask, const wv_dims *scores) {
  if (mask->dtype != WV_BOOL && wvi_dtypes[mask->dtype].kind != WVI_FLOAT)
    return WVI_REFUSE(call, WV_ERR_DTYPE, "the mask is %s, not bool (true takes part) or a float to add",
                      wv_dtype_name(mask->dtype));
  bool fits = mask->rank <= scores->n;
  for (int axis = -1; fits && axis >= -mask->rank; axis--)
    fits = wvi_size_at(mask, axis) == 1 || wvi_size_at(mask, axis) == scores->at[scores->n + axis];
  if (fits) return NULL;
  return WVI_REFUSE(call, WV_ERR_SHAPE, "the mask %s does not broadcast to the scores %s",
                    WVI_SHAPE_TEXT(mask), wvi_dims_format(scores->n, scores->at).text);
}

/* Zeros after each row change no score, and give columns of the result that are cut off again. */
static wv_array *in_whole_units(wvi_call call, wv_array *a) {
  const int64_t width = wv_dim(a, -1);
  if (wvi_is_error(a) || (width && width % WVI_HEAD_UNIT == 0)) return a;
  wv_dims after = {.n = a->rank};
  after.at[a->rank - 1] = WVI_HEAD_UNIT - width % WVI_HEAD_UNIT;
  return wv_pad(call.scope, a, WV_DIMS(0), after, NUM(0));
}

/* The fewest heads that those of the keys and of the values both divide. */
static int64_t common_heads(wv_array *const *in, const wv_dims *scores) {
  const int64_t keys = wvi_size_at(in[WVI_IN_KEYS], HEADS), values = wvi_size_at(in[WVI_IN_VALUES], HEADS);
  return scores->n > 2 && scores->at[scores->n + HEADS] == 0 ? 0 : keys / wvi_gcd(keys, values) * values;
}

/* Keys or values, with the batch of the scores and so many heads. */
static wv_array *in_groups(wvi_call call, wv_array *a, wv_dims shape, int64_t groups) {
  const int64_t heads = wvi_size_at(a, HEADS);
  if (heads > 1 && heads != groups) a = wv_repeat(call.scope, a, groups / heads, HEADS);
  if (shape.n > 2) shape.at[shape.n + HEADS] = groups;
  return wvi_with_batch(call, in_whole_units(call, a), shape.n, shape.at);
}

/* It is not broadcast, so that the terms of its gradient are summed before they are rounded. */
static wv_array *mask_of_rank(wvi_call call, wv_array *mask, int rank, wv_dtype working) {
  int64_t shape[WV_MAX_DIMS];
  for (int d = 0; d < rank; d++) shape[d] = wvi_size_at(mask, d - rank);
  if (mask->dtype != WV_BOOL) mask = wvi_as_factor(call, mask, working);
  return wvi_is_error(mask) ? mask : wvi_in_shape(call, mask, rank, shape);
}

static wv_array *attention(wvi_call call, wv_array **in, wv_array *mask, double scale, bool causal) {
  WVI_CHECK_LIST(call, in, 3);
  if (mask) WVI_CHECK_INPUTS(call, mask);
  const wv_dtype dtype = wvi_floating(wvi_promote_list(in, 3));
  if (wvi_is_complex(dtype)) return wvi_refuse_dtype(call, dtype);
  wv_dims scores;
  const char *misfit = find_scores(in, &scores);
  if (misfit)
    return WVI_REFUSE(call, WV_ERR_SHAPE, "queries %s, keys %s and values %s do not fit together: %s",
                      WVI_SHAPE_TEXT(in[WVI_IN_QUERIES]), WVI_SHAPE_TEXT(in[WVI_IN_KEYS]),
                      WVI_SHAPE_TEXT(in[WVI_IN_VALUES]), misfit);
  const int64_t m = scores.at[scores.n - 2], groups = common_heads(in, &scores);
  if (causal && m > scores.at[scores.n - 1])
    return WVI_REFUSE(call, WV_ERR_SHAPE, "causal queries %s outnumber the keys %s",
                      WVI_SHAPE_TEXT(in[WVI_IN_QUERIES]), WVI_SHAPE_TEXT(in[WVI_IN_KEYS]));
  wv_array *error = mask ? check_mask(call, mask, &scores) : NULL;
  if (error) return error;

  const int64_t width = wv_dim(in[WVI_IN_VALUES], -1);
  const bool alike = in[WVI_IN_KEYS]->dtype == in[WVI_IN_VALUES]->dtype;
  for (int i = 0; i < 3; i++) {
    in[i] = i != WVI_IN_QUERIES && alike ? wvi_as_factor(call, in[i], dtype) : wvi_cast(call, in[i], dtype);
    WVI_CHECK_INPUTS(call, in[i]);
    in[i] = i == WVI_IN_QUERIES ? wvi_with_batch(call, in_whole_units(call, in[i]), scores.n, scores.at)
                                : in_groups(call, in[i], scores, groups);
  }
  if (mask) in[3] = mask_of_rank(call, mask, scores.n, wvi_working(dtype));
  WVI_CHECK_LIST(call, in, mask ? 4 : 3);

  wvi_attention_params *params = wvi_params_create(sizeof *params, call.name);
  if (params) params->scale = scale, params->causal = causal, params->has_mask = mask != NULL;
  /* One query is a step of decoding, which is spared the nodes of a second output. */
  wv_array *statistics = NULL, *out = wvi_attention_node(call, params, in, m > 1 ? &statistics : NULL);
  return wv_dim(out, -1) > width ? wv_slice(call.scope, out, -1, 0, width, 1) : out;
}

wv_array *wv_attention(wv_scope *s, wv_array *queries, wv_array *keys, wv_array *values, wv_array *mask,
                       double scale, bool causal) {
  return attention((wvi_call){s, "attention"}, (wv_array *[4]){queries, keys, values}, mask, scale, causal);
}

wv_array *wv_scaled_dot_product_attention(wv_scope *s, wv_array *queries, wv_array *keys, wv_array *values,
                                          double scale, bool causal) {
  return attention((wvi_call){s, "scaled_dot_product_attention"}, (wv_array *[4]){queries, keys, values},
                   NULL, scale, causal);
}
