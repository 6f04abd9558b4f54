/* What a native loop is made of, beyond simd/math.h. Each type T has a vector_T, load_T, splat_T and
 * select_T. A bool is a mask: a vector of integers that have all their bits set, or none. */
#include "backend/cpu/view.h"

#include "backend/cpu/simd/math.h"

#define T i8
#include "backend/cpu/native/native_integer.inc"
#define T i16
#include "backend/cpu/native/native_integer.inc"
#define T i32
#include "backend/cpu/native/native_integer.inc"
#define T i64
#include "backend/cpu/native/native_integer.inc"
#define T u8
#include "backend/cpu/native/native_integer.inc"
#define T u16
#include "backend/cpu/native/native_integer.inc"
#define T u32
#include "backend/cpu/native/native_integer.inc"
#define T u64
#include "backend/cpu/native/native_integer.inc"
#define T c64
#include "backend/cpu/native/native_complex.inc"
#define T c128
#include "backend/cpu/native/native_complex.inc"

typedef enum { FOLD_sum, FOLD_max, FOLD_min } fold_kind;

#define T f32
#include "backend/cpu/native/native_fold.inc"
#define T f64
#include "backend/cpu/native/native_fold.inc"

/* GCC 12 fuses products into alternating sums and differences, whatever it is told. */
#if __GNUC__ >= 12 && !defined(__clang__)
#define UNFUSED(product) __builtin_assoc_barrier(product)
#else
#define UNFUSED(product) (product)
#endif

/* A maximum or a minimum. Where it stays scalar, its only branch is the rare one for NaN. */
#define EXTREME(a, beats, b)                                                                                 \
  ({                                                                                                         \
    const __auto_type extreme = a beats b ? a : b;                                                           \
    a != a ? a : extreme;                                                                                    \
  })

/* A form of forms.c, on three vectors. */
#define APPLY(form, x, y, z)                                                                                 \
  ({                                                                                                         \
    const __auto_type a = x;                                                                                 \
    const __auto_type b = y;                                                                                 \
    const __auto_type c = z;                                                                                 \
    form;                                                                                                    \
  })

INLINE vector_i8 load_b8(const void *from) { return (vector_i8)(load_i8(from) != 0); }
INLINE vector_i8 splat_b8(b8 a) { return splat_i8(a ? -1 : 0); }

/* NaN gives 0. */
INLINE vector_f32 saturate(vector_f32 a, f32 low, f32 high) {
  if (low) a = (vector_f32)((mask_f32)a & ~is_nan_f32(a));
  return smaller_f32(larger_f32(a, splat_f32(low)), splat_f32(high));
}

INLINE vector_f32 narrow_bf16_numbers(vector_f32 a) {
  return (vector_f32)(nearest_bf16_numbers(a) & 0xffff0000);
}

INLINE vector_f32 pack_bf16_pair(vector_f32 a, vector_f32 b, bool short_nan) {
  if (!short_nan && __builtin_expect(any_f32(either_nan_f32(a, b)), 0))
    return upper_halves(nearest_bf16_lanes(a), nearest_bf16_lanes(b));
  return upper_halves(nearest_bf16_numbers(a), nearest_bf16_numbers(b));
}

/* As low_precision_divide, for a divisor that is the same in every lane and the next iterations. */
INLINE vector_f32 low_precision_divide_by_one(vector_f32 a, vector_f32 b, vector_f32 reciprocal) {
  return __builtin_expect(math_f32(fabs)(b[0]) < 0x1p-126F, 0) ? low_precision_divide(a, b) : a * reciprocal;
}

INLINE void put(char *to, vector_f32 bits, bool streams) {
  if (streams)
    stream_vector(to, bits);
  else
    store_f32(to, bits);
}

/* In whole pieces of at most a vector, of which the last may overlap the one before. `bytes` is a constant.
 */
INLINE void copy_run(char *to, const char *from, size_t bytes) {
  if (bytes >= VECTOR_BYTES) {
    UNROLLED for (size_t i = 0; i + VECTOR_BYTES < bytes; i += VECTOR_BYTES)
        store_f32(to + i, load_f32(from + i));
    store_f32(to + bytes - VECTOR_BYTES, load_f32(from + bytes - VECTOR_BYTES));
    return;
  }
  const size_t piece = (size_t)1 << (63 - __builtin_clzll(bytes));
  memcpy(to, from, piece);
  memcpy(to + bytes - piece, from + bytes - piece, piece);
}

/* Stores some vectors, or as much of them as the line has room for. Inlined, it would double a compile's
 * time. */
static __attribute__((noinline)) void put_end(char *to, const vector_f32 *bits, size_t count, size_t room,
                                              bool streams) {
  for (; count && room >= VECTOR_BYTES; count--, room -= VECTOR_BYTES, to += VECTOR_BYTES)
    put(to, *bits++, streams);
  if (count) store_start(to, *bits, room, 1);
}
