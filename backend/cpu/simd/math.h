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

/* Adding it rounds a small number to a whole n, and leaves the exponent of 2^n in the sum's low bits. */
#define ROUNDER (0x1.8p23F + 127)
#define LOG2_E 1.44269504F
#define EXP_IS_NORMAL 86.0F /* within this distance of 0 */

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

/* e^r. The low-precision functions here have a relative error below 2^-16, for results that have 16 bits. */
ALWAYS_INLINE vector_f32 reduced_exp(vector_f32 x, vector_f32 rounded, bool low_precision) {
  if (!low_precision || !WIDE) return reduced_expm1(x, rounded) + 1;
  const vector_f32 r = multiply_add_f32(rounded - ROUNDER, splat_f32(-0.693147181F), x);
  const vector_f32 q = horner(horner(splat_f32(4.15136340e-02F), r, 1.67876288e-01F), r, 5.00030217e-01F);
  return horner(horner(q, r, 9.99966753e-01F), r, 1);
}

ALWAYS_INLINE vector_f32 power_of_two(vector_u32 exponent) { return (vector_f32)(exponent << 23); }

ALWAYS_INLINE vector_f32 exp_if_normal(vector_f32 x, bool low_precision) {
  const vector_f32 rounded = horner(x, splat_f32(LOG2_E), ROUNDER);
  return reduced_exp(x, rounded, low_precision) * power_of_two((vector_u32)rounded);
}

/* The same bits, with 2^n applied in two halves so that the result overflows and underflows as it should. */
ALWAYS_INLINE vector_f32 exp_anywhere(vector_f32 x, bool low_precision) {
  x = clamp_lanes(x, -104, 89);
  const vector_f32 rounded = horner(x, splat_f32(LOG2_E), ROUNDER);
  const vector_u32 first = ((vector_u32)rounded >> 1) + 64;
  return reduced_exp(x, rounded, low_precision) * power_of_two(first) *
         power_of_two((vector_u32)rounded + 127 - first);
}

ALWAYS_INLINE vector_f32 exp_lanes_f32(vector_f32 x) { return exp_anywhere(x, false); }

/* t / (t + 2), where t = e^2|x| - 1. */
ALWAYS_INLINE vector_f32 tanh_lanes(vector_f32 x) {
  const vector_f32 twice = smaller_f32(splat_f32(20), magnitude_f32(x + x));
  const vector_f32 rounded = horner(twice, splat_f32(LOG2_E), ROUNDER),
                   power = power_of_two((vector_u32)rounded);
  const vector_f32 t = multiply_add_f32(reduced_expm1(twice, rounded), power, power - 1);
  return (vector_f32)((mask_f32)(t / (t + 2)) | sign_bits_f32(x));
}

/* A rational function, which passes 1 before 7.5. */
ALWAYS_INLINE vector_f32 low_precision_tanh(vector_f32 x) {
  x = clamp_lanes(x, -7.5F, 7.5F);
  const vector_f32 z = x * x;
  const vector_f32 p = horner(horner(splat_f32(3.88880899e-06F), z, 2.27178269e-03F), z, 1.22994311e-01F);
  const vector_f32 q = horner(horner(splat_f32(1.41594386e-04F), z, 2.10552176e-02F), z, 4.56321001e-01F);
  return clamp_lanes(x * horner(p, z, 1) / horner(q, z, 1), -1, 1);
}

/* For z = |x|, exp(-z^2) (1 - q) P(q), where q = z / (z + 2) and P is a minimax fit up to where the result
 * underflows. The upper half of z has an exact square, which gives the rounding error of z^2. */
ALWAYS_INLINE vector_f32 erfc_lanes(vector_f32 x) {
  const vector_f32 z = smaller_f32(splat_f32(10.2F), magnitude_f32(x)), square = z * z;
  const vector_f32 upper = (vector_f32)((vector_u32)z & 0xfffff000U);
  const vector_f32 error = multiply_add_f32(z - upper, z + upper, upper * upper - square);
  const vector_f32 u = 1 / (z + 2), q = z * u;
  vector_f32 p = horner(horner(splat_f32(-5.85366972e-02F), q, 1.86030552e-01F), q, -1.46171644e-01F);
  p = horner(horner(horner(p, q, -2.54325662e-02F), q, -1.17915116e-01F), q, 2.14599773e-01F);
  p = horner(horner(horner(p, q, 4.86265689e-01F), q, -1.25675261F), q, 1) * (u + u);
  const vector_f32 tail = multiply_add_f32(-error, p, p) * exp_anywhere(-square, false);
  return select_f32((mask_f32)(x < 0), 2 - tail, tail);
}

ALWAYS_INLINE mask_f32 lacks_reciprocal(vector_f32 b) { return (mask_f32)(magnitude_f32(b) < 0x1p-126F); }

/* By the reciprocal, which a chain takes once if a line has one divisor. */
ALWAYS_INLINE vector_f32 low_precision_divide(vector_f32 a, vector_f32 b) {
  const mask_f32 small = lacks_reciprocal(b);
  const vector_f32 one = splat_f32(1);
  return select_f32(small, one, a) * (select_f32(small, a, one) / b);
}

ALWAYS_INLINE vector_f64 horner_f64(vector_f64 sum, vector_f64 x, f64 coefficient) {
  return multiply_add_f64(sum, x, splat_f64(coefficient));
}

/* For x = 2^n (1 + f), with 1 + f between the roots of 1/2 and of 2, log(1 + f) is 2 atanh(s), where
 * s = f / (2 + f). As 2 s = f - s f, that is f and a small correction. The polynomial interpolates
 * (2 atanh(s) - 2 s) / s^3 at Chebyshev's points. Only for a positive, normal and finite x. */
ALWAYS_INLINE vector_f64 log_if_normal(vector_f64 x) {
  typedef u64 bits __attribute__((vector_size(VECTOR_BYTES)));
  const u64 root_of_half = 0x3fe6a09e667f3bcdU, one = 0x3ff0000000000000U, fraction = 0xfffffffffffffU;
  const bits shifted = (bits)x + (one - root_of_half);
  const vector_f64 n = (vector_f64)(shifted >> 52 | (bits)splat_f64(0x1p52)) - (0x1p52 + 1023);
  const vector_f64 f = (vector_f64)((shifted & fraction) + root_of_half) - 1, s = f / (2 + f), z = s * s;
  const vector_f64 zz = z * z;
  const vector_f64 even =
      horner_f64(horner_f64(horner_f64(splat_f64(0.14616449685043403), zz, 0.18182889125261723), zz,
                            0.28571428625975487),
                 zz, 0.666666666666667);
  const vector_f64 odd =
      horner_f64(horner_f64(splat_f64(0.15331721600556042), zz, 0.2222221113479508), zz, 0.39999999999899505);
  const vector_f64 slope = multiply_add_f64(multiply_add_f64(odd, z, even), z, -f);
  const vector_f64 small = multiply_add_f64(s, slope, n * -0x1.718432a1b0e26p-35); /* the rest of n log 2 */
  return multiply_add_f64(n, splat_f64(0x1.62e42ffp-1), f + small);
}

static __attribute__((noinline, unused)) vector_f64 mend_log(vector_f64 result, vector_f64 x,
                                                             mask_f64 normal) {
  for (size_t i = 0; i < LANES(f64); i++)
    if (!normal[i]) result[i] = x[i] == 0 ? -INFINITY : x[i] > 0 ? log(x[i]) : NAN;
  return result;
}

ALWAYS_INLINE vector_f64 log_lanes(vector_f64 x) {
  const mask_f64 normal = (mask_f64)(x >= 0x1p-1022) & (mask_f64)(x < INFINITY);
  const vector_f64 result = log_if_normal(x);
  return __builtin_expect(any_f64(~normal), 0) ? mend_log(result, x, normal) : result;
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
