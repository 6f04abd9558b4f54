/* Quantising and dequantising, and the way back from a dequantised array to its bytes. */
#include "core/ops/quantize.h"

#include <inttypes.h>

#include "core/lock.h"

/* The views, casts and moves that are looked through. */
#define MAX_LINKS 8

/* A stored node may lose its inputs, so the bytes have a reference here too. It counts as one from lazy work:
 * they are then stored whenever they are computed, and do not hold on to what they were made from. */
typedef struct {
  wvi_format_params base;
  wv_array *packed;
} dequantize_params;

/* While there are none, no product need look for them. */
static _Atomic int64_t dequantized_arrays;

static void release_packed(wvi_params *params) {
  wv_array *packed = ((dequantize_params *)params)->packed;
  atomic_fetch_sub(&packed->references, WVI_LAZY_REFERENCE - 1);
  wvi_release(packed);
  dequantized_arrays--;
}

static wv_status format_check(wv_quantization format) {
  if ((unsigned)format < WVI_FORMAT_COUNT) return WV_OK;
  return WVI_FAIL(WV_ERR_ARGUMENT, "%d is not a wv_quantization", (int)format);
}

/* The shape with its last axis turned from values to bytes, or back. */
static wv_status converted_shape(const wv_array *a, wv_quantization format, bool to_bytes, wv_dims *out) {
  WVI_TRY(format_check(format));
  const wvi_block_format block = wvi_block_format_of(format);
  const int64_t from = to_bytes ? block.values : block.bytes, to = to_bytes ? block.bytes : block.values;
  *out = wv_shape(a);
  if (!a->rank || out->at[out->n - 1] % from)
    return WVI_FAIL(WV_ERR_SHAPE,
                    "the last axis of shape %s is not whole blocks of %s, which have %" PRId64 " %s",
                    WVI_SHAPE_TEXT(a), block.name, from, to_bytes ? "values" : "bytes");
  if (__builtin_mul_overflow(out->at[out->n - 1] / from, to, &out->at[out->n - 1]))
    return WVI_FAIL(WV_ERR_SHAPE, "shape %s has too many values", WVI_SHAPE_TEXT(a));
  return WV_OK;
}

wv_array *wvi_quantize(wvi_call call, wv_array *a, wv_quantization format) {
  WVI_CHECK_INPUTS(call, a);
  if (wvi_is_complex(a->dtype)) return wvi_refuse_dtype(call, a->dtype);
  wv_dims shape;
  WVI_REQUIRE(call, converted_shape(a, format, true, &shape));
  if (!wvi_is_half(a->dtype)) a = wvi_cast(call, a, WV_FLOAT32);
  wvi_format_params *params = wvi_params_create(sizeof *params, call.name);
  if (params) params->format = format;
  return wvi_routine_node(call, &wvi_quantize_primitive, 0, (wvi_params *)params, WV_UINT8, shape.n, shape.at,
                          &a, 1);
}

wv_array *wv_quantize(wv_scope *s, wv_array *a, wv_quantization format) {
  return wvi_quantize((wvi_call){s, "quantize"}, a, format);
}

wv_array *wvi_unread_input(wvi_call call, wv_array *a) {
  WVI_CHECK_INPUTS(call, a);
  wv_array *out = wvi_node(call.scope, WVI_NODE_CONSTANT, a->dtype, a->rank, wvi_shape(a), &a, 1);
  if (!wvi_is_error(out)) out->constant = (wvi_scalar){0};
  return out;
}

wv_array *wvi_dequantize(wvi_call call, wv_array *packed, wv_quantization format, wv_dtype dtype,
                         wv_array *same) {
  WVI_CHECK_INPUTS(call, packed);
  if (packed->dtype != WV_UINT8)
    return WVI_REFUSE(call, WV_ERR_DTYPE, "packed bytes are uint8, not %s", wv_dtype_name(packed->dtype));
  WVI_REQUIRE(call, wvi_dtype_check(dtype));
  if (wvi_dtypes[dtype].kind != WVI_FLOAT) return wvi_refuse_dtype(call, dtype);
  wv_dims shape;
  WVI_REQUIRE(call, converted_shape(packed, format, false, &shape));
  wv_array *const inputs[] = {packed, same ? wvi_unread_input(call, same) : NULL};
  dequantize_params *params = wvi_params_create(sizeof *params, call.name);
  if (params) {
    params->base.base.finish = release_packed;
    params->base.format = format;
    params->packed = packed;
    atomic_fetch_add(&packed->references, WVI_LAZY_REFERENCE);
    dequantized_arrays++;
  }
  return wvi_routine_node(call, &wvi_dequantize_primitive, 0, (wvi_params *)params, dtype, shape.n, shape.at,
                          inputs, same ? 2 : 1);
}

wv_array *wv_dequantize(wv_scope *s, wv_array *packed, wv_quantization format, wv_dtype dtype) {
  return wvi_dequantize((wvi_call){s, "dequantize"}, packed, format, dtype, NULL);
}

wv_array *wvi_own_bytes(const wv_array *a, wv_quantization *out_format) {
  if (!a->has_params || a->params->primitive != &wvi_dequantize_primitive) return NULL;
  const dequantize_params *params = (const dequantize_params *)a->params;
  if (out_format) *out_format = params->base.format;
  return params->packed;
}

wv_array *wv_packed(wv_scope *s, wv_array *a, wv_quantization *format) {
  wv_array *bytes = a ? wvi_own_bytes(a, format) : NULL;
  return bytes ? wv_hold(s, bytes) : NULL;
}

static bool is_link(const wv_array *a) {
  if (wvi_own_bytes(a, NULL)) return false;
  return a->kind == WVI_NODE_VIEW || a->kind == WVI_NODE_MOVE ||
         (a->kind == WVI_NODE_MAP && a->op == WVI_OP_CAST && wvi_dtypes[a->dtype].kind == WVI_FLOAT);
}

/* From an array back to a result of wv_dequantize. Each node but the first has a reference. */
typedef struct {
  wv_array *at[MAX_LINKS + 1];
  int links;
} chain;

/* A cast counts only if it is the one rounding, and a move only if it stays on its device. */
static bool follow(const wv_array *a, chain *out) {
  out->at[out->links = 0] = (wv_array *)a;
  if (!dequantized_arrays || !is_link(a)) return wvi_own_bytes(a, NULL) != NULL;
  wvi_lock();
  while (out->links < MAX_LINKS && is_link(a) && a->input_count && a->inputs[0]->device == a->device &&
         (a->kind != WVI_NODE_MAP || wvi_dtypes[a->inputs[0]->dtype].size >= 4))
    a = out->at[++out->links] = a->inputs[0];
  const bool is_found = wvi_own_bytes(a, NULL) != NULL;
  for (int i = 1; is_found && i <= out->links; i++) (void)wv_retain(out->at[i]);
  wvi_unlock();
  return is_found;
}

static void let_go(const chain *c) {
  for (int i = 1; i <= c->links; i++) wvi_release(c->at[i]);
}

bool wvi_is_dequantized(const wv_array *a) {
  chain c;
  if (!follow(a, &c)) return false;
  let_go(&c);
  return true;
}

/* The same view of the bytes, if it keeps blocks whole. In the row-major order of the view's input, the
 * values of a block are `gap` apart, so `gap` blocks lie interleaved in a stretch. One axis of the view must
 * go along the blocks, and each other one either from stretch to stretch or from block to block within one.
 */
static wvi_packed viewed(wvi_call call, wvi_packed of, wv_array *view) {
  const wvi_block_format block = wvi_block_format_of(of.format);
  const int64_t gap = wvi_shape_size(of.bytes->rank - 1 - of.axis, wvi_shape(of.bytes) + of.axis + 1);
  const int64_t stretch = gap * block.values, within = view->first % stretch;
  wvi_region region = {.rank = view->rank, .first = view->first / stretch * gap * block.bytes + within};
  int64_t lowest = within, highest = within;
  of.axis = -1;
  for (int d = view->rank - 1; d >= 0; d--) {
    const int64_t size = region.shape[d] = wvi_shape(view)[d];
    const int64_t stride = region.strides[d] = size > 1 ? wvi_view_strides(view)[d] : 0;
    if (of.axis < 0 && stride == gap && size % block.values == 0)
      region.shape[of.axis = d] = size / block.values * block.bytes;
    else if (stride % stretch == 0)
      region.strides[d] = stride / block.values * block.bytes;
    else
      *(stride < 0 ? &lowest : &highest) += stride * (size - 1);
  }
  of.bytes = of.axis >= 0 && lowest >= 0 && highest < gap ? wvi_view(call, of.bytes, &region) : NULL;
  return of;
}

wvi_packed wvi_packed_of(wvi_call call, wv_array *a) {
  wvi_packed found = {0};
  chain c;
  if (!a->size || !follow(a, &c)) return found;
  found.bytes = wvi_own_bytes(c.at[c.links], &found.format);
  found.axis = found.bytes->rank - 1;
  for (int i = c.links - 1; i >= 0 && found.bytes && !wvi_is_error(found.bytes); i--)
    if (c.at[i]->kind == WVI_NODE_VIEW) found = viewed(call, found, c.at[i]);
  /* Another thread may cut the chain, and so free the bytes. */
  if (c.links && found.bytes == wvi_own_bytes(c.at[c.links], NULL))
    found.bytes = wv_hold(call.scope, found.bytes);
  let_go(&c);
  return found;
}
