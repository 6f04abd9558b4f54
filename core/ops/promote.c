#include "core/ops/promote.h"

static wv_dtype promote_signed_unsigned(wv_dtype is_signed, wv_dtype is_unsigned) {
  if (wvi_dtypes[is_signed].size > wvi_dtypes[is_unsigned].size) return is_signed;
  switch (is_unsigned) {
  case WV_UINT8: return WV_INT16;
  case WV_UINT16: return WV_INT32;
  case WV_UINT32: return WV_INT64;
  default: return WV_FLOAT64;
  }
}

/* The enum lists the kinds in order, and each kind from narrow to wide, so the later dtype mostly wins. */
wv_dtype wvi_promote_dtypes(wv_dtype a, wv_dtype b) {
  const wv_dtype low = a < b ? a : b, high = a < b ? b : a;
  if (wvi_dtypes[low].kind == WVI_SIGNED && wvi_dtypes[high].kind == WVI_UNSIGNED)
    return promote_signed_unsigned(low, high);
  if (low == WV_FLOAT16 && high == WV_BFLOAT16) return WV_FLOAT32;
  if (low == WV_FLOAT64 && high == WV_COMPLEX64) return WV_COMPLEX128;
  return high;
}

static wv_dtype promote_weak(wv_dtype weak, wv_dtype strong) {
  switch (wvi_dtypes[weak].kind) {
  case WVI_COMPLEX: return wvi_promote_dtypes(weak, strong);
  case WVI_FLOAT: return wvi_floating(strong);
  default: return strong == WV_BOOL ? weak : strong;
  }
}

wv_dtype wvi_promote(const wv_array *a, const wv_array *b) {
  if (a->dtype == b->dtype) return a->dtype;
  if (a->weak == b->weak) return wvi_promote_dtypes(a->dtype, b->dtype);
  return a->weak ? promote_weak(a->dtype, b->dtype) : promote_weak(b->dtype, a->dtype);
}

wv_dtype wvi_promote_list(wv_array *const *arrays, size_t count) {
  wv_array so_far = {.dtype = arrays[0]->dtype, .weak = arrays[0]->weak};
  for (size_t i = 1; i < count; i++) {
    so_far.dtype = (uint8_t)wvi_promote(&so_far, arrays[i]);
    so_far.weak = so_far.weak && arrays[i]->weak;
  }
  return so_far.dtype;
}

bool wvi_integer_fits(int64_t value, wv_dtype dtype) {
  const bool is_signed = wvi_dtypes[dtype].kind == WVI_SIGNED;
  const int bits = 8 * wvi_dtypes[dtype].size - is_signed;
  if (value < 0 && !is_signed) return false;
  return bits >= 63 || (value < 0 ? ~value : value) >> bits == 0;
}
