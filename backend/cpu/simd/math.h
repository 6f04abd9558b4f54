/* The math functions that are written here, because they are several times faster than SLEEF's. */
#ifndef WEAVE_CPU_SIMD_MATH_H
#define WEAVE_CPU_SIMD_MATH_H

#include "backend/cpu/simd/vector.h"

/* SLEEF(exp, f32, u10) names the function for this variant's vectors. These are SLEEF's deterministic forms:
 * in the others, a lane's result can depend on its neighbours. */
#if VECTOR_BYTES == 64
#define SLEEF_f32(name, accuracy) Sleef_finz_##name##f16_##accuracy##avx512f
#define SLEEF_f64(name, accuracy) Sleef_finz_##name##d8_##accuracy##avx512f
#elif VECTOR_BYTES == 32
#define SLEEF_f32(name, accuracy) Sleef_finz_##name##f8_##accuracy##avx2
#define SLEEF_f64(name, accuracy) Sleef_finz_##name##d4_##accuracy##avx2
#elif defined(X86)
#define SLEEF_f32(name, accuracy) Sleef_cinz_##name##f4_##accuracy##sse2
#define SLEEF_f64(name, accuracy) Sleef_cinz_##name##d2_##accuracy##sse2
#elif defined(__aarch64__)
#define SLEEF_f32(name, accuracy) Sleef_finz_##name##f4_##accuracy##advsimd
#define SLEEF_f64(name, accuracy) Sleef_finz_##name##d2_##accuracy##advsimd
#endif

#ifdef SLEEF_f32
#include <sleef.h>
#define SLEEF(name, accuracy) JOIN(SLEEF_, T)(name, accuracy)
#endif

/* Adding it rounds a small number to a whole one, which the sum's low bits then hold. */
#define ROUNDER 0x1.8p23F
#define LOG2_E 1.44269504F

ALWAYS_INLINE vector_f32 horner(vector_f32 sum, vector_f32 x, f32 coefficient) {
  return multiply_add_f32(sum, x, splat_f32(coefficient));
}

/* Keeps NaN. */
ALWAYS_INLINE vector_f32 clamp_lanes(vector_f32 x, f32 low, f32 high) {
  return smaller_f32(splat_f32(high), larger_f32(splat_f32(low), x));
}

/* e^r - 1, where x = n log 2 + r, and `rounded` is n + ROUNDER. */
ALWAYS_INLINE vector_f32 reduced_expm1(vector_f32 x, vector_f32 rounded) {
  const vector_f32 n = rounded - ROUNDER;
  vector_f32 r = multiply_add_f32(n, splat_f32(-0x1.62e4p-1F), x);
  r = multiply_add_f32(n, splat_f32(-0x1.7f7d1cp-20F), r);
  vector_f32 q = horner(splat_f32(1.388251469e-03F), r, 8.366557507e-03F);
  q = horner(horner(horner(q, r, 4.166720104e-02F), r, 1.666654335e-01F), r, 4.999999815e-01F);
  return multiply_add_f32(q, r * r, r);
}

/* 2^n is applied in two halves, so that the result overflows and underflows as it should. */
ALWAYS_INLINE vector_f32 exp_lanes_f32(vector_f32 x) {
  x = clamp_lanes(x, -104, 89);
  const vector_f32 rounded = horner(x, splat_f32(LOG2_E), ROUNDER);
  const vector_u32 n = (vector_u32)rounded, half = n >> 1 << 23, one = (vector_u32)splat_f32(1);
  const vector_f32 first = (vector_f32)(half + one), second = (vector_f32)((n << 23) - half + one);
  return multiply_add_f32(reduced_expm1(x, rounded), first, first) * second;
}

/* t / (t + 2), where t = e^2|x| - 1. */
ALWAYS_INLINE vector_f32 tanh_lanes_f32(vector_f32 x) {
  const vector_f32 twice = smaller_f32(splat_f32(20), magnitude_f32(x + x));
  const vector_f32 rounded = horner(twice, splat_f32(LOG2_E), ROUNDER);
  const vector_f32 power = (vector_f32)(((vector_u32)rounded << 23) + (127U << 23));
  const vector_f32 t = multiply_add_f32(reduced_expm1(twice, rounded), power, power - 1);
  return (vector_f32)((mask_f32)(t / (t + 2)) | sign_bits_f32(x));
}

ALWAYS_INLINE vector_f64 exp_lanes_f64(vector_f64 x) {
#ifdef SLEEF
  return SLEEF_f64(exp, u10)(x);
#else
  for (size_t i = 0; i < LANES(f64); i++) x[i] = exp(x[i]);
  return x;
#endif
}

#endif
