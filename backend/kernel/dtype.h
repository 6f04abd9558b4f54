/* Facts about dtypes, and single values of them. */
#ifndef WEAVE_KERNEL_DTYPE_H
#define WEAVE_KERNEL_DTYPE_H

#include <weave/types.h>

#define WVI_DTYPE_COUNT (WV_COMPLEX128 + 1)

typedef enum { WVI_BOOL, WVI_SIGNED, WVI_UNSIGNED, WVI_FLOAT, WVI_COMPLEX, WVI_KIND_COUNT } wvi_kind;

typedef struct {
  const char *name;
  const char *tag; /* its name in scalar_types.inc and in kernel names: "f32" */
  uint8_t size;
  uint8_t kind;    /* wvi_kind */
  uint8_t compute; /* the dtype that steps compute it in: float32 for the 16-bit floats, else itself */
  uint8_t real;    /* the dtype of a complex type's parts, else itself */
} wvi_dtype_info;

extern const wvi_dtype_info wvi_dtypes[WVI_DTYPE_COUNT];

static inline bool wvi_dtype_valid(wv_dtype dtype) { return (unsigned)dtype < WVI_DTYPE_COUNT; }
static inline bool wvi_is_half(wv_dtype dtype) { return dtype == WV_FLOAT16 || dtype == WV_BFLOAT16; }
static inline bool wvi_is_inexact(wv_dtype dtype) { return wvi_dtypes[dtype].kind >= WVI_FLOAT; }
static inline bool wvi_is_complex(wv_dtype dtype) { return wvi_dtypes[dtype].kind == WVI_COMPLEX; }

/* int64, float64 or complex128, by the dtype's kind. */
static inline wv_dtype wvi_widest_dtype(wv_dtype dtype) {
  return wvi_is_complex(dtype) ? WV_COMPLEX128 : wvi_is_inexact(dtype) ? WV_FLOAT64 : WV_INT64;
}

/* The dtype in which a plain copy moves it: that is exact for every NaN, and dtypes of one size share a
 * kernel. */
static inline wv_dtype wvi_bits_dtype(wv_dtype dtype) {
  const int size = wvi_dtypes[dtype].size;
  return wvi_is_complex(dtype) ? dtype
         : size == 1           ? WV_UINT8
         : size == 2           ? WV_UINT16
         : size == 4           ? WV_UINT32
                               : WV_UINT64;
}

/* One value of any dtype, as it lies in memory. */
typedef union {
  uint64_t words[2];
  int8_t i8;
  int16_t i16;
  int32_t i32;
  int64_t i64;
  uint8_t u8;
  uint16_t u16; /* also the bits of a 16-bit float */
  uint32_t u32;
  uint64_t u64;
  float f32;
  double f64;
  float c64[2];
  double c128[2];
} wvi_scalar;

/* Converts as wv_astype does. The bytes beyond the result are zero. */
wvi_scalar wvi_scalar_cast(wvi_scalar value, wv_dtype from, wv_dtype to);

#endif
