/* Arrays from host data, and constants. */
#include <stdlib.h>

#include "core/ops/ops.h"

wv_array *wvi_constant(wvi_call call, int rank, const int64_t *shape, wvi_scalar value, wv_dtype dtype) {
  wv_array *out = wvi_checked_node(call, WVI_NODE_CONSTANT, dtype, rank, shape, NULL, 0);
  if (!wvi_is_error(out)) out->constant = value;
  return out;
}

static wv_array *weak_scalar(wvi_call call, wvi_scalar value, wv_dtype default_dtype) {
  WVI_CHECK_SCOPE(call);
  wv_array *out = wvi_node(call.scope, WVI_NODE_CONSTANT, default_dtype, 0, NULL, NULL, 0);
  if (wvi_is_error(out)) return out;
  out->weak = out->unrounded = true;
  out->constant = value;
  return out;
}

wv_array *wv_float(wv_scope *s, double value) {
  return weak_scalar((wvi_call){s, "float"}, (wvi_scalar){.c128 = {value, 0}}, WV_FLOAT32);
}

wv_array *wv_int(wv_scope *s, int64_t value) {
  const wv_dtype dtype = value >= INT32_MIN && value <= INT32_MAX ? WV_INT32 : WV_INT64;
  return weak_scalar((wvi_call){s, "int"}, (wvi_scalar){.words = {(uint64_t)value, 0}}, dtype);
}

wv_array *wv_complex(wv_scope *s, double real, double imag) {
  return weak_scalar((wvi_call){s, "complex"}, (wvi_scalar){.c128 = {real, imag}}, WV_COMPLEX64);
}

wv_array *wvi_strong(wvi_call call, wv_array *a) {
  if (!wvi_is_exact_scalar(a)) return a;
  wv_array *out = wvi_node(call.scope, WVI_NODE_CONSTANT, a->dtype, 0, NULL, &a, 1);
  if (!wvi_is_error(out)) out->constant = wvi_scalar_cast(a->constant, wvi_constant_dtype(a), a->dtype);
  return out;
}

wv_array *wvi_full(wvi_call call, int rank, const int64_t *shape, double value, wv_dtype dtype) {
  WVI_CHECK_SCOPE(call);
  WVI_REQUIRE(call, wvi_dtype_check(dtype));
  return wvi_constant(call, rank, shape, wvi_scalar_cast((wvi_scalar){.f64 = value}, WV_FLOAT64, dtype),
                      dtype);
}

wv_array *wv_full(wv_scope *s, wv_dims shape, double value, wv_dtype dtype) {
  return wvi_full((wvi_call){s, "full"}, shape.n, shape.at, value, dtype);
}

wv_array *wv_zeros(wv_scope *s, wv_dims shape, wv_dtype dtype) {
  return wvi_full((wvi_call){s, "zeros"}, shape.n, shape.at, 0, dtype);
}

wv_array *wv_ones(wv_scope *s, wv_dims shape, wv_dtype dtype) {
  return wvi_full((wvi_call){s, "ones"}, shape.n, shape.at, 1, dtype);
}

static wv_array *full_like(wvi_call call, wv_array *a, double value) {
  WVI_CHECK_INPUTS(call, a);
  return wvi_full(call, a->rank, wvi_shape(a), value, a->dtype);
}

wv_array *wv_full_like(wv_scope *s, wv_array *a, double value) {
  return full_like((wvi_call){s, "full_like"}, a, value);
}

wv_array *wv_zeros_like(wv_scope *s, wv_array *a) { return full_like((wvi_call){s, "zeros_like"}, a, 0); }

wv_array *wv_ones_like(wv_scope *s, wv_array *a) { return full_like((wvi_call){s, "ones_like"}, a, 1); }

wv_array *wvi_stored(wvi_call call, wvi_buffer *buffer, wv_dtype dtype, int rank, const int64_t *shape,
                     const int64_t *strides) {
  wv_array *out = wvi_node(call.scope, WVI_NODE_DATA, dtype, rank, shape, NULL, 0);
  if (wvi_is_error(out))
    wvi_buffer_release(buffer);
  else
    wvi_array_store(out, buffer, 0, strides);
  return out;
}

static bool only_zeros_and_ones(const uint8_t *bytes, size_t count) {
  unsigned seen = 0;
  for (size_t i = 0; i < count; i++) seen |= bytes[i];
  return seen <= 1;
}

wv_status wvi_import(wvi_buffer *to, size_t offset, const void *from, size_t bytes, wv_dtype dtype) {
  if (dtype != WV_BOOL || only_zeros_and_ones(from, bytes)) return wvi_buffer_write(to, offset, from, bytes);
  uint8_t *truths = malloc(bytes);
  if (!truths) return WVI_NO_HOST_MEMORY();
  for (size_t i = 0; i < bytes; i++) truths[i] = ((const uint8_t *)from)[i] != 0;
  const wv_status status = wvi_buffer_write(to, offset, truths, bytes);
  free(truths);
  return status;
}

wv_array *wv_from_host(wv_scope *s, const void *data, wv_dims shape, wv_dtype dtype) {
  const wvi_call call = {s, "from_host"};
  WVI_CHECK_SCOPE(call);
  WVI_REQUIRE(call, wvi_dtype_check(dtype));
  WVI_REQUIRE(call, wvi_shape_check(shape.n, shape.at, dtype));
  const size_t bytes = (size_t)wvi_shape_size(shape.n, shape.at) * wvi_dtypes[dtype].size;
  if (!data && bytes > 0)
    return WVI_REFUSE(call, WV_ERR_ARGUMENT, "the data for shape %s is NULL",
                      wvi_dims_format(shape.n, shape.at).text);

  wvi_buffer *buffer;
  WVI_REQUIRE(call, wvi_buffer_create(wvi_scope_device(s), bytes, &buffer));
  const wv_status status = bytes > 0 ? wvi_import(buffer, 0, data, bytes, dtype) : WV_OK;
  if (status == WV_OK) return wvi_stored(call, buffer, dtype, shape.n, shape.at, NULL);
  wvi_buffer_release(buffer);
  return wvi_call_failed(call, status);
}
