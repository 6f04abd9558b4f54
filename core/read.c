#include "core/read.h"

#include <inttypes.h>
#include <string.h>

#include "core/dims.h"
#include "core/scope.h"

wv_status wvi_dense(wv_array *a, wv_dtype as, wv_array **out_dense) {
  WVI_TRY(wv_eval(&a, 1));
  const bool dense = wvi_is_dense(a);
  if (dense && a->dtype == as) {
    *out_dense = wv_retain(a);
    return WV_OK;
  }
  /* The cast runs on the CPU, so that a GPU compiles no kernel for it. */
  wv_scope *s = wvi_scope_open_on(a->device);
  wv_array *values = dense && !a->unrounded ? a : wv_contiguous(s, wv_astype(s, a, a->dtype));
  if (a->dtype != as) {
    (void)wv_scope_use(s, "cpu");
    values = wv_contiguous(s, wv_astype(s, values, as));
  }
  const wv_status status = wv_eval(&values, 1);
  if (status == WV_OK) *out_dense = wv_retain(values);
  (void)wv_scope_close(s);
  return status;
}

wv_status wvi_read_stored(wv_array *a, int64_t position, size_t count, void *to) {
  if (count == 0) return WV_OK;
  const size_t size = wvi_dtypes[a->dtype].size;
  return wvi_buffer_read(a->buffer, (size_t)(a->offset + position) * size, to, count * size);
}

/* One element needs no kernel to gather or cast it. */
static wv_status read_one(wv_array *a, void *to, wv_dtype as) {
  wvi_scalar value = {{0, 0}};
  WVI_TRY(wv_eval(&a, 1));
  WVI_TRY(wvi_read_stored(a, 0, 1, &value));
  if (a->dtype != as) value = wvi_scalar_cast(value, a->dtype, as);
  memcpy(to, &value, wvi_dtypes[as].size);
  return WV_OK;
}

wv_status wv_read(wv_array *a, void *dst, size_t count, wv_dtype as) {
  WVI_TRY(wvi_array_check("read", a));
  if (!wvi_dtype_valid(as)) return WVI_FAIL(WV_ERR_DTYPE, "read: %d is not a dtype", (int)as);
  if (count != (uint64_t)a->size)
    return WVI_FAIL(WV_ERR_SHAPE, "read: shape %s has %" PRId64 " elements, not %zu",
                    wvi_dims_format(a->rank, wvi_shape(a)).text, a->size, count);
  if (count == 0) return wv_eval(&a, 1);
  if (!dst) return WVI_FAIL(WV_ERR_ARGUMENT, "read: the destination is NULL");
  if (count == 1) return read_one(a, dst, as);
  wv_array *dense = NULL;
  WVI_TRY(wvi_dense(a, as, &dense));
  const wv_status status = wvi_read_stored(dense, 0, count, dst);
  wv_release(dense);
  return status;
}

wv_status wv_item(wv_array *a, double *value) {
  WVI_TRY(wvi_array_check("item", a));
  if (!value) return WVI_FAIL(WV_ERR_ARGUMENT, "item: the destination is NULL");
  if (a->size != 1)
    return WVI_FAIL(WV_ERR_SHAPE, "item: shape %s has %" PRId64 " elements, not 1",
                    wvi_dims_format(a->rank, wvi_shape(a)).text, a->size);
  if (wvi_is_complex(a->dtype))
    return WVI_FAIL(WV_ERR_DTYPE, "item: %s does not fit in a double; use wv_read", wv_dtype_name(a->dtype));
  return read_one(a, value, WV_FLOAT64);
}

wv_status wv_strides(wv_array *a, wv_dims *strides) {
  WVI_TRY(wvi_array_check("strides", a));
  if (!strides) return WVI_FAIL(WV_ERR_ARGUMENT, "strides: the destination is NULL");
  WVI_TRY(wv_eval(&a, 1));
  *strides = (wv_dims){.n = a->rank};
  for (int i = 0; i < a->rank; i++) strides->at[i] = wvi_stored_strides(a)[i];
  return WV_OK;
}
