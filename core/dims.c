#include "core/dims.h"

#include <inttypes.h>
#include <stdio.h>

#include "backend/kernel/dtype.h"

wvi_dims_text wvi_dims_format(int count, const int64_t *values) {
  wvi_dims_text out = {"("};
  size_t used = 1;
  for (int i = 0; i < count; i++)
    used += (size_t)snprintf(out.text + used, sizeof out.text - used, "%s%" PRId64, i ? "," : "", values[i]);
  (void)snprintf(out.text + used, sizeof out.text - used, "%s", count == 1 ? ",)" : ")");
  return out;
}

wv_status wvi_rank_check(int rank) {
  if (rank < 0) return WVI_FAIL(WV_ERR_ARGUMENT, "a shape cannot have %d axes", rank);
  if (rank > WV_MAX_DIMS)
    return WVI_FAIL(WV_ERR_SHAPE, "%d axes are too many: the limit is %d", rank, WV_MAX_DIMS);
  return WV_OK;
}

__attribute__((cold, noinline)) static wv_status refuse_shape(int rank, const int64_t *shape,
                                                              wv_dtype dtype) {
  const wvi_dims_text shown = wvi_dims_format(rank, shape);
  for (int i = 0; i < rank; i++)
    if (shape[i] < 0) return WVI_FAIL(WV_ERR_SHAPE, "shape %s has a negative size", shown.text);
  return WVI_FAIL(WV_ERR_SHAPE, "shape %s of %s is too large: its size in bytes overflows int64", shown.text,
                  wv_dtype_name(dtype));
}

wv_status wvi_shape_check(int rank, const int64_t *shape, wv_dtype dtype) {
  WVI_TRY(wvi_rank_check(rank));
  int64_t bytes = wvi_dtypes[dtype].size;
  for (int i = 0; i < rank; i++)
    if (shape[i] < 0 || (shape[i] > 0 && __builtin_mul_overflow(bytes, shape[i], &bytes)))
      return refuse_shape(rank, shape, dtype);
  return WV_OK;
}

int64_t wvi_shape_size(int rank, const int64_t *shape) {
  int64_t size = 1;
  for (int i = 0; i < rank; i++) size *= shape[i];
  return size;
}

void wvi_row_major_strides(int rank, const int64_t *shape, int64_t *out_strides) {
  uint64_t stride = 1; /* unsigned, since the shape may be about to be refused */
  for (int i = rank - 1; i >= 0; i--) {
    out_strides[i] = (int64_t)stride;
    if (shape[i] > 0) stride *= (uint64_t)shape[i];
  }
}

wv_status wvi_axis_index(int64_t axis, int rank, int *out_index) {
  if (axis < -rank || axis >= rank)
    return WVI_FAIL(WV_ERR_ARGUMENT, "axis %" PRId64 " is out of range for an array of rank %d", axis, rank);
  *out_index = (int)(axis < 0 ? axis + rank : axis);
  return WV_OK;
}

wv_status wvi_axes_mask(const wv_dims *axes, int rank, uint32_t *out_mask) {
  if (axes->n < -1 || axes->n > WV_MAX_DIMS)
    return WVI_FAIL(WV_ERR_ARGUMENT, "a list cannot have %d axes", axes->n);
  uint32_t mask = axes->n < 0 ? (1U << rank) - 1 : 0;
  for (int i = 0; i < axes->n; i++) {
    int axis = 0;
    WVI_TRY(wvi_axis_index(axes->at[i], rank, &axis));
    if (mask >> axis & 1)
      return WVI_FAIL(WV_ERR_ARGUMENT, "axes %s name axis %d twice", wvi_dims_format(axes->n, axes->at).text,
                      axis);
    mask |= 1U << axis;
  }
  *out_mask = mask;
  return WV_OK;
}
