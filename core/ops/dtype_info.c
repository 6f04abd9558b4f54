/* The public questions about dtypes. */
#include <float.h>

#include "core/ops/promote.h"

bool wv_isdtype(wv_dtype dtype, int kinds) {
  static const int bits[WVI_KIND_COUNT] = {[WVI_BOOL] = WV_KIND_BOOL,
                                           [WVI_SIGNED] = WV_KIND_SIGNED,
                                           [WVI_UNSIGNED] = WV_KIND_UNSIGNED,
                                           [WVI_FLOAT] = WV_KIND_FLOAT,
                                           [WVI_COMPLEX] = WV_KIND_COMPLEX};
  return wvi_dtype_valid(dtype) && (bits[wvi_dtypes[dtype].kind] & kinds);
}

wv_float_info wv_finfo(wv_dtype dtype) {
  static const wv_float_info floats[WVI_DTYPE_COUNT] = {
      [WV_FLOAT16] = {16, WV_FLOAT16, 0x1p-10, -0x1.ffcp15, 0x1.ffcp15, 0x1p-14, 0x1p-24},
      [WV_BFLOAT16] = {16, WV_BFLOAT16, 0x1p-7, -0x1.fep127, 0x1.fep127, 0x1p-126, 0x1p-133},
      [WV_FLOAT32] = {32, WV_FLOAT32, FLT_EPSILON, -FLT_MAX, FLT_MAX, FLT_MIN, FLT_TRUE_MIN},
      [WV_FLOAT64] = {64, WV_FLOAT64, DBL_EPSILON, -DBL_MAX, DBL_MAX, DBL_MIN, DBL_TRUE_MIN}};
  return floats[wvi_dtype_valid(dtype) ? wvi_dtypes[dtype].real : WV_BOOL];
}

wv_int_info wv_iinfo(wv_dtype dtype) {
  if (!wv_isdtype(dtype, WV_KIND_INTEGER)) return (wv_int_info){0, 0, 0};
  const bool is_signed = wv_isdtype(dtype, WV_KIND_SIGNED);
  const int bits = 8 * wvi_dtypes[dtype].size;
  const uint64_t max = UINT64_MAX >> (64 - bits + is_signed);
  return (wv_int_info){bits, is_signed ? -(int64_t)max - 1 : 0, max};
}

bool wv_can_cast(wv_dtype from, wv_dtype to) {
  if (!wvi_dtype_valid(from) || !wvi_dtype_valid(to) || wvi_promote_dtypes(from, to) != to) return false;
  if (!wv_isdtype(from, WV_KIND_INTEGER) || !wvi_is_inexact(to)) return true;
  /* A float holds every whole number up to this one. */
  return wv_iinfo(from).max <= (uint64_t)(2 / wv_finfo(to).eps);
}

wv_dtype wv_promote_types(wv_dtype a, wv_dtype b) {
  return !wvi_dtype_valid(a) ? a : !wvi_dtype_valid(b) ? b : wvi_promote_dtypes(a, b);
}

wv_dtype wv_result_type(wv_array *const *arrays, size_t count) {
  wv_array so_far = {.dtype = WV_BOOL, .weak = true};
  for (size_t i = 0; arrays && i < count; i++) {
    if (!arrays[i]) continue;
    so_far.dtype = (uint8_t)wvi_promote(&so_far, arrays[i]);
    so_far.weak = so_far.weak && arrays[i]->weak;
  }
  return so_far.dtype;
}
