/* The math functions, on vectors. Native loops are compiled from this text too, so that they can fuse them
 * and still give the ready-made loops' bits. It needs no header but vector.h.
 *
 * Each polynomial is a minimax or Chebyshev fit on the range to which its argument is reduced. */
#ifndef WEAVE_CPU_SIMD_MATH_H
#define WEAVE_CPU_SIMD_MATH_H

#include "backend/cpu/simd/vector.h"

#define OUT_OF_LINE static __attribute__((noinline, unused)) /* for rare lanes */

/* These depend on the floating-point type T. */
#define SINGLE (sizeof(T) == sizeof(f32))
#define BY_TYPE(single, twice) ((T)(SINGLE ? (single) : (twice)))
#define WORDS FN(words)
#define BITS_OF_T (SINGLE ? 32 : 64)
#define FRACTION_BITS (SINGLE ? 23 : 52)
#define EXPONENT_BIAS (SINGLE ? 127 : 1023)
#define TO_NEAREST_WHOLE BY_TYPE(0x1.8p23, 0x1.8p52) /* adding it rounds a small number */
#define NOTHING FN(splat)((T)-0.0)
#define LOG2_E ((T)1.4426950408889634)
#define LN2_HIGH BY_TYPE(0x1.62e4p-1, 0x1.62e42ffp-1) /* its product with an exponent is exact */
#define LN2_LOW BY_TYPE(0x1.7f7d1cp-20, -0x1.718432a1b0e26p-35)

/* Its coefficients start with the constant term. */
#define POLYNOMIAL(x, ...)                                                                                   \
  FN(polynomial)(x, (const f64[]){__VA_ARGS__}, (int)(sizeof(f64[]){__VA_ARGS__} / sizeof(f64)))

typedef vector_u32 words_f32;
typedef vector_u64 words_f64;
typedef enum { SINE, COSINE, TANGENT } circular_function;

#define T f32
#include "backend/cpu/simd/math_float.inc"
#define T f64
#include "backend/cpu/simd/math_float.inc"

#define T f32
#define EXP_IS_NORMAL 86.0F /* within this distance of 0 */

/* The e^r of math_exp.inc. The low-precision functions here have a relative error below 2^-16, for results
 * that have 16 bits. */
ALWAYS_INLINE vector_f32 reduced_exp(vector_f32 x, vector_f32 rounded, bool low_precision) {
  if (!low_precision || !WIDE) return reduced_expm1_f32(x, rounded) + 1;
  const vector_f32 r = multiply_add_f32(rounded - ROUNDER, splat_f32(-0.693147181F), x);
  return POLYNOMIAL(r, 1, 9.99966753e-01, 5.00030217e-01, 1.67876288e-01, 4.15136340e-02);
}

ALWAYS_INLINE vector_f32 exp_if_normal(vector_f32 x, bool low_precision) {
  const vector_f32 rounded = rounded_exponent_f32(x);
  return reduced_exp(x, rounded, low_precision) * power_of_two_f32((vector_u32)rounded);
}

/* The same bits, for any x. */
ALWAYS_INLINE vector_f32 exp_anywhere(vector_f32 x, bool low_precision) {
  x = clamp_exponent_f32(x);
  const vector_f32 rounded = rounded_exponent_f32(x);
  return scale_anywhere_f32(reduced_exp(x, rounded, low_precision), rounded);
}

/* A rational function, which passes 1 before 7.5. */
ALWAYS_INLINE vector_f32 low_precision_tanh(vector_f32 x) {
  x = clamp_lanes_f32(x, -7.5F, 7.5F);
  const vector_f32 p = POLYNOMIAL(x * x, 1, 1.22994311e-01, 2.27178269e-03, 3.88880899e-06);
  const vector_f32 q = POLYNOMIAL(x * x, 1, 4.56321001e-01, 2.10552176e-02, 1.41594386e-04);
  return clamp_lanes_f32(x * p / q, -1, 1);
}

ALWAYS_INLINE mask_f32 lacks_reciprocal(vector_f32 b) { return (mask_f32)(magnitude_f32(b) < 0x1p-126F); }

/* By the reciprocal, which a chain takes once if a line has one divisor. */
ALWAYS_INLINE vector_f32 low_precision_divide(vector_f32 a, vector_f32 b) {
  const mask_f32 small = lacks_reciprocal(b);
  const vector_f32 one = splat_f32(1);
  return select_f32(small, one, a) * (select_f32(small, a, one) / b);
}
#undef T

#endif
