#include "backend/routines/sort.h"

static uint64_t infinity_bits(wv_dtype dtype) {
  switch (wvi_dtypes[dtype].real) {
  case WV_FLOAT16: return 0x7c00;
  case WV_BFLOAT16: return 0x7f80;
  case WV_FLOAT32: return 0x7f800000;
  case WV_FLOAT64: return UINT64_C(0x7ff0000000000000);
  default: return 0;
  }
}

wvi_sort_order wvi_sort_order_for(wv_dtype dtype, bool descending) {
  const uint64_t sign = UINT64_C(1) << (8 * wvi_dtypes[wvi_dtypes[dtype].real].size - 1);
  const uint64_t ascending = wvi_dtypes[dtype].kind == WVI_SIGNED ? sign : 0;
  return (wvi_sort_order){infinity_bits(dtype), descending ? ascending ^ (sign | (sign - 1)) : ascending};
}

wvi_rows wvi_rows_of(const wvi_tensor *tensor) {
  bool dense = true;
  int64_t size = 1;
  for (int axis = tensor->rank - 1; axis >= 0; axis--) {
    dense &= tensor->shape[axis] == 1 || tensor->strides[axis] == size;
    size *= tensor->shape[axis];
  }
  const int64_t length = tensor->shape[tensor->rank - 1];
  return (wvi_rows){(size_t)(size / length), (size_t)length, wvi_dtypes[tensor->dtype].size, dense};
}

wv_status wvi_copy_rows(struct wvi_device *device, void *to, const wvi_tensor *from) {
  int64_t strides[WV_MAX_DIMS], size = 1;
  for (int axis = from->rank - 1; axis >= 0; axis--) {
    strides[axis] = size;
    size *= from->shape[axis];
  }
  wvi_tensor bits = *from;
  if (wvi_is_half(bits.dtype)) bits.dtype = WV_UINT16; /* a way through float32 would quiet a NaN */
  return wvi_copy_tensor(device, &(wvi_tensor){to, bits.dtype, bits.rank, bits.shape, strides}, &bits);
}
