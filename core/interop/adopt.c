/* Taking in a caller's memory, and handing out ours. */
#include "core/interop/adopt.h"

#include <string.h>

#include "backend/registry.h"

/* The addresses from a tensor's lowest element to just past its highest. */
typedef struct {
  uintptr_t low, high;
} span;

/* Far above any real memory, and far enough below 2^63 for the planner's sums of strides. */
#define MAX_SPAN_BYTES (INT64_C(1) << 56)

static bool find_span(const wvi_tensor *t, span *out) {
  const int64_t size = wvi_dtypes[t->dtype].size;
  int64_t below = 0, above = size;
  for (int d = 0; d < t->rank; d++) {
    int64_t reach = 0;
    if (__builtin_mul_overflow(t->strides[d], (t->shape[d] - 1) * size, &reach) || reach > MAX_SPAN_BYTES ||
        reach < -MAX_SPAN_BYTES)
      return false;
    below -= reach < 0 ? reach : 0;
    above += reach > 0 ? reach : 0;
  }
  return !__builtin_sub_overflow((uintptr_t)t->data, (uintptr_t)below, &out->low) &&
         !__builtin_add_overflow((uintptr_t)t->data, (uintptr_t)above, &out->high);
}

/* A tensor that is aligned to its element's size, as a stored array. It takes the lender, leaving NULL. */
static wv_array *wrap(wvi_call call, const wvi_tensor *t, wvi_deferred_release **lender) {
  span bytes = {0, 0};
  if (t->data && !find_span(t, &bytes))
    return WVI_REFUSE(call, WV_ERR_SHAPE, "shape %s with strides %s does not fit in memory",
                      wvi_dims_format(t->rank, t->shape).text, wvi_dims_format(t->rank, t->strides).text);
  wvi_buffer *buffer = NULL;
  WVI_REQUIRE(call, wvi_buffer_borrow(wvi_scope_device(call.scope), bytes.low, bytes.high, *lender, &buffer));
  *lender = NULL;
  const uintptr_t offset = ((uintptr_t)t->data - (uintptr_t)buffer->memory) / wvi_dtypes[t->dtype].size;
  wv_array *out = wvi_stored(call, buffer, t->dtype, t->rank, t->shape, t->strides);
  if (!wvi_is_error(out)) out->offset = (int64_t)offset;
  return out;
}

/* Kernels move a complex number in one access, so one that is aligned only as its parts is read as those. */
static wv_array *wrap_parts(wvi_call call, const wvi_tensor *t, wvi_deferred_release **lender) {
  int64_t shape[WV_MAX_DIMS], strides[WV_MAX_DIMS];
  wvi_tensor parts = {.data = t->data, .dtype = wvi_dtypes[t->dtype].real, .rank = t->rank + 1};
  for (int d = 0; d < t->rank; d++) {
    shape[d] = t->shape[d];
    if (__builtin_mul_overflow(t->strides[d], 2, &strides[d])) strides[d] = INT64_MAX;
  }
  shape[t->rank] = 2;
  strides[t->rank] = 1;
  parts.shape = shape;
  parts.strides = strides;
  return wvi_reshape(call, wv_view(call.scope, wrap(call, &parts, lender), t->dtype), t->rank, t->shape);
}

static wv_array *check_and_wrap(wvi_call call, wvi_tensor t, wvi_deferred_release **lender) {
  WVI_CHECK_SCOPE(call);
  WVI_REQUIRE(call, *lender ? WV_OK : WVI_NO_HOST_MEMORY());
  WVI_REQUIRE(call, wvi_dtype_check(t.dtype));
  WVI_REQUIRE(call, wvi_shape_check(t.rank, t.shape, t.dtype));
  if (wvi_shape_size(t.rank, t.shape) == 0)
    t.data = NULL;
  else if (!t.data)
    return WVI_REFUSE(call, WV_ERR_ARGUMENT, "the data for shape %s is NULL",
                      wvi_dims_format(t.rank, t.shape).text);

  /* Where no step is ever taken, producers leave any number. */
  int64_t strides[WV_MAX_DIMS];
  wvi_row_major_strides(t.rank, t.shape, strides);
  for (int d = 0; d < t.rank; d++)
    if (t.strides && t.data && t.shape[d] > 1) strides[d] = t.strides[d];
  t.strides = strides;

  if (t.dtype == WV_BOOL) {
    t.dtype = WV_UINT8;
    return wvi_cast(call, wrap(call, &t, lender), WV_BOOL);
  }
  const unsigned size = wvi_dtypes[t.dtype].size;
  if ((uintptr_t)t.data % size == 0) return wrap(call, &t, lender);
  if (wvi_is_complex(t.dtype) && (uintptr_t)t.data % (size / 2) == 0 && t.rank < WV_MAX_DIMS)
    return wrap_parts(call, &t, lender);
  return WVI_REFUSE(call, WV_ERR_ARGUMENT, "the data at %p is not aligned for %s", t.data,
                    wv_dtype_name(t.dtype));
}

wv_array *wvi_adopt(wvi_call call, const wvi_tensor *tensor, wvi_deferred_release *lender) {
  wv_array *out = check_and_wrap(call, *tensor, &lender);
  wvi_release_soon(lender);
  return out;
}

wv_array *wv_adopt(wv_scope *s, const void *data, wv_dims shape, const int64_t *strides, wv_dtype dtype,
                   void (*release)(void *context), void *context) {
  const wvi_tensor tensor = {
      .data = (void *)data, .dtype = dtype, .rank = shape.n, .shape = shape.at, .strides = strides};
  return wvi_adopt((wvi_call){s, "adopt"}, &tensor,
                   wvi_deferred_release_create(s ? wvi_scope_device(s) : NULL, release, context));
}

wv_status wv_data(wv_array *a, const void **data, wv_dims *strides) {
  if (data) *data = NULL;
  WVI_TRY(wvi_array_check("data", a));
  if (!data) return WVI_FAIL(WV_ERR_ARGUMENT, "data: the destination is NULL");
  WVI_TRY(wv_eval_async(&a, 1));
  if (strides) {
    *strides = (wv_dims){.n = a->rank};
    memcpy(strides->at, wvi_stored_strides(a), a->rank * sizeof *strides->at);
  }
  *data = wvi_first_element(a);
  return WV_OK;
}

wv_status wv_stream(const char *device, void **stream) {
  if (!stream) return WVI_FAIL(WV_ERR_ARGUMENT, "stream: the destination is NULL");
  *stream = NULL;
  wvi_device *found = NULL;
  WVI_TRY(wvi_device_find(device, &found));
  if (!found->backend->stream) return WVI_FAIL(WV_ERR_DEVICE, "stream: %s has no stream", found->name);
  return found->backend->stream(found, stream);
}
