#include "backend/kernel/dtype.h"

#include "backend/kernel/scalar.h"
#include "base/float_environment.h"

const wvi_dtype_info wvi_dtypes[WVI_DTYPE_COUNT] = {
    {"bool", "b8", 1, WVI_BOOL, WV_BOOL, WV_BOOL},
    {"int8", "i8", 1, WVI_SIGNED, WV_INT8, WV_INT8},
    {"int16", "i16", 2, WVI_SIGNED, WV_INT16, WV_INT16},
    {"int32", "i32", 4, WVI_SIGNED, WV_INT32, WV_INT32},
    {"int64", "i64", 8, WVI_SIGNED, WV_INT64, WV_INT64},
    {"uint8", "u8", 1, WVI_UNSIGNED, WV_UINT8, WV_UINT8},
    {"uint16", "u16", 2, WVI_UNSIGNED, WV_UINT16, WV_UINT16},
    {"uint32", "u32", 4, WVI_UNSIGNED, WV_UINT32, WV_UINT32},
    {"uint64", "u64", 8, WVI_UNSIGNED, WV_UINT64, WV_UINT64},
    {"float16", "f16", 2, WVI_FLOAT, WV_FLOAT32, WV_FLOAT16},
    {"bfloat16", "bf16", 2, WVI_FLOAT, WV_FLOAT32, WV_BFLOAT16},
    {"float32", "f32", 4, WVI_FLOAT, WV_FLOAT32, WV_FLOAT32},
    {"float64", "f64", 8, WVI_FLOAT, WV_FLOAT64, WV_FLOAT64},
    {"complex64", "c64", 8, WVI_COMPLEX, WV_COMPLEX64, WV_FLOAT32},
    {"complex128", "c128", 16, WVI_COMPLEX, WV_COMPLEX128, WV_FLOAT64},
};

const char *wv_dtype_name(wv_dtype dtype) {
  return wvi_dtype_valid(dtype) ? wvi_dtypes[dtype].name : "invalid";
}

size_t wv_dtype_size(wv_dtype dtype) { return wvi_dtype_valid(dtype) ? wvi_dtypes[dtype].size : 0; }

/* The value as int64, uint64 or complex128, whichever holds its kind exactly. */
static wvi_scalar widen(wvi_scalar value, wv_dtype from) {
  switch (from) {
  case WV_INT8: return (wvi_scalar){.i64 = value.i8};
  case WV_INT16: return (wvi_scalar){.i64 = value.i16};
  case WV_INT32: return (wvi_scalar){.i64 = value.i32};
  case WV_BOOL:
  case WV_UINT8: return (wvi_scalar){.u64 = value.u8};
  case WV_UINT16: return (wvi_scalar){.u64 = value.u16};
  case WV_UINT32: return (wvi_scalar){.u64 = value.u32};
  case WV_FLOAT16: return (wvi_scalar){.c128 = {f32_of_f16(value.u16), 0}};
  case WV_BFLOAT16: return (wvi_scalar){.c128 = {f32_of_bf16(value.u16), 0}};
  case WV_FLOAT32: return (wvi_scalar){.c128 = {value.f32, 0}};
  case WV_FLOAT64: return (wvi_scalar){.c128 = {value.f64, 0}};
  case WV_COMPLEX64: return (wvi_scalar){.c128 = {value.c64[0], value.c64[1]}};
  default: return value;
  }
}

wvi_scalar wvi_scalar_cast(wvi_scalar value, wv_dtype from, wv_dtype to) {
  WVI_DEFAULT_FLOATS;
  const wvi_scalar a = widen(value, from);
  const bool inexact = wvi_is_inexact(from), is_signed = wvi_dtypes[from].kind == WVI_SIGNED;
  const double imag = inexact ? a.c128[1] : 0;
  wvi_scalar out = {{0, 0}};
  switch (to) {
  case WV_BOOL: out.u8 = inexact ? a.f64 != 0 || imag != 0 : a.u64 != 0; break;
  case WV_INT8: out.i8 = (i8)(inexact ? from_f64_i8(a.f64) : a.i64); break;
  case WV_INT16: out.i16 = (i16)(inexact ? from_f64_i16(a.f64) : a.i64); break;
  case WV_INT32: out.i32 = (i32)(inexact ? from_f64_i32(a.f64) : a.i64); break;
  case WV_INT64: out.i64 = inexact ? from_f64_i64(a.f64) : a.i64; break;
  case WV_UINT8: out.u8 = (u8)(inexact ? from_f64_u8(a.f64) : a.u64); break;
  case WV_UINT16: out.u16 = (u16)(inexact ? from_f64_u16(a.f64) : a.u64); break;
  case WV_UINT32: out.u32 = (u32)(inexact ? from_f64_u32(a.f64) : a.u64); break;
  case WV_UINT64: out.u64 = inexact ? from_f64_u64(a.f64) : a.u64; break;
  case WV_FLOAT16:
  case WV_BFLOAT16: {
    const f32 odd = inexact ? odd_from_f64(a.f64) : is_signed ? odd_from_i64(a.i64) : odd_from_u64(a.u64);
    out.u16 = to == WV_FLOAT16 ? f16_of_f32(odd) : bf16_of_f32(odd);
    break;
  }
  case WV_FLOAT32:
  case WV_COMPLEX64:
    out.c64[0] = inexact ? (f32)a.f64 : is_signed ? (f32)a.i64 : (f32)a.u64;
    out.c64[1] = to == WV_COMPLEX64 ? (f32)imag : 0;
    break;
  case WV_FLOAT64:
  case WV_COMPLEX128:
    out.c128[0] = inexact ? a.f64 : is_signed ? (f64)a.i64 : (f64)a.u64;
    out.c128[1] = to == WV_COMPLEX128 ? imag : 0;
    break;
  }
  return out;
}
