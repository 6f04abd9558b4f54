/* The math functions that are written here, because they are several times faster than SLEEF's. Native
 * loops are compiled from this text too, so it needs no header but vector.h. */
#ifndef WEAVE_CPU_SIMD_MATH_H
#define WEAVE_CPU_SIMD_MATH_H

#include "backend/cpu/simd/vector.h"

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
ALWAYS_INLINE vector_f32 tanh_lanes_f32(vector_f32 x) {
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

/* Minimax fits: of erf(x) / x in x^2 up to 1, and beyond that of log erfc(|x|), until the result is 1. */
ALWAYS_INLINE vector_f32 erf_lanes(vector_f32 x) {
  const vector_f32 z = x * x, t = smaller_f32(splat_f32(4), magnitude_f32(x)) - 1;
  vector_f32 p = horner(horner(splat_f32(7.80690316e-05F), z, -7.99785310e-04F), z, 5.18716220e-03F);
  p = horner(horner(horner(p, z, -2.68533472e-02F), z, 1.12835787e-01F), z, -3.76126260e-01F);
  p = horner(p, z, 1.28379166e-01F);
  vector_f32 q = horner(horner(splat_f32(8.99255683e-05F), t, -1.48068089e-03F), t, 9.45244078e-03F);
  q = horner(horner(horner(q, t, -4.12621647e-02F), t, -8.43172371e-01F), t, -2.63896275F);
  const vector_f32 far = 1 - exp_if_normal(horner(q, t, -1.84960556F), false);
  return select_f32((mask_f32)(t >= 0), (vector_f32)((mask_f32)far | sign_bits_f32(x)),
                    multiply_add_f32(p, x, x));
}

/* A tiny term plus the log of 2^power x, where x = 2^n (1 + f) is positive, normal and finite, and 1 + f lies
 * between the roots of 1/2 and of 2. log(1 + f) is f + f^2 P(f), with a minimax P. */
ALWAYS_INLINE vector_f32 log_if_normal_f32(vector_f32 x, mask_f32 power, vector_f32 tiny_term) {
  const vector_u32 shifted = (vector_u32)x - 0x3f3504f3U;
  const vector_f32 n = __builtin_convertvector(((mask_f32)shifted >> 23) + power, vector_f32);
  const vector_f32 f = (vector_f32)((shifted & 0x7fffffU) + 0x3f3504f3U) - 1;
  vector_f32 p = horner(horner(splat_f32(-7.62317032e-02F), f, 1.29147291e-01F), f, -1.32475004e-01F);
  p = horner(horner(horner(p, f, 1.41805962e-01F), f, -1.66084304e-01F), f, 2.00020134e-01F);
  p = horner(horner(horner(p, f, -2.50016093e-01F), f, 3.33333254e-01F), f, -4.99999881e-01F);
  const vector_f32 small = multiply_add_f32(p, f * f, n * 0x1.7f7d1cp-20F + tiny_term);
  return multiply_add_f32(n, splat_f32(0x1.62e4p-1F), f + small);
}

static __attribute__((noinline, unused)) vector_f32 log_anywhere(vector_f32 x) {
  const mask_f32 tiny = (mask_f32)(x < 0x1p-126F);
  const vector_f32 finite = log_if_normal_f32(select_f32(tiny, x * 0x1p23F, x), tiny & -23, splat_f32(-0.0F));
  const vector_f32 other = select_f32((mask_f32)(x == 0), splat_f32(-INFINITY), splat_f32(NAN));
  return select_f32((mask_f32)(x > 0), select_f32((mask_f32)(x < INFINITY), finite, x), other);
}

ALWAYS_INLINE vector_f32 log_lanes_f32(vector_f32 x) {
  const mask_f32 normal = (mask_f32)(x >= 0x1p-126F) & (mask_f32)(x < INFINITY);
  return __builtin_expect(any_f32(~normal), 0) ? log_anywhere(x)
                                               : log_if_normal_f32(x, (mask_f32){0}, splat_f32(-0.0F));
}

/* The log of the rounded sum, corrected by its slope for what the rounding lost. */
ALWAYS_INLINE vector_f32 log1p_lanes(vector_f32 x) {
  const vector_f32 sum = 1 + x;
  const mask_f32 normal = (mask_f32)(sum > 0) & (mask_f32)(sum < INFINITY);
  const vector_f32 result = log_if_normal_f32(sum, (mask_f32){0}, (x - (sum - 1)) / sum);
  const vector_f32 with_sign = (vector_f32)((mask_f32)result | sign_bits_f32(x)); /* of a zero */
  return __builtin_expect(any_f32(~normal), 0) ? select_f32(normal, with_sign, log_anywhere(sum)) : with_sign;
}

/* Up to here, four parts of pi / 2 reduce an angle with no loss. */
#define LARGEST_QUICK_ANGLE 8192.0F

/* The sine, or else the cosine. Each is one of two minimax polynomials, by the angle's quadrant. */
ALWAYS_INLINE vector_f32 sine_of_quick_angle(vector_f32 x, bool cosine) {
  const vector_f32 size = magnitude_f32(x), rounded = horner(size, splat_f32(0.636619772F), 0x1.8p23F);
  const vector_f32 n = rounded - 0x1.8p23F;
  const vector_u32 quadrant = (vector_u32)rounded + (u32)cosine;
  vector_f32 r = multiply_add_f32(n, splat_f32(-0x1.92p0F), size);
  r = multiply_add_f32(n, splat_f32(-0x1.fb4p-12F), r);
  r = multiply_add_f32(n, splat_f32(-0x1.444p-24F), r);
  r = multiply_add_f32(n, splat_f32(-0x1.68c234p-39F), r);
  const vector_f32 z = r * r;
  const vector_f32 odd = horner(horner(splat_f32(-1.95078464e-04F), z, 8.33210628e-03F), z, -1.66666538e-01F);
  const vector_f32 even = horner(horner(splat_f32(2.44314215e-05F), z, -1.38873048e-03F), z, 4.16666456e-02F);
  const vector_f32 result = select_f32((mask_f32)(quadrant << 31) >> 31, horner(horner(even, z, -0.5F), z, 1),
                                       multiply_add_f32(odd, z * r, r));
  const mask_f32 sign = sign_bits_f32((vector_f32)(quadrant << 30));
  return (vector_f32)((mask_f32)result ^ (cosine ? sign : sign ^ sign_bits_f32(x)));
}

static __attribute__((noinline, unused)) vector_f32 sine_anywhere(vector_f32 x, bool cosine) {
  vector_f32 result = sine_of_quick_angle(x, cosine);
  for (size_t i = 0; i < LANES(f32); i++)
    if (math_f32(fabs)(x[i]) > LARGEST_QUICK_ANGLE)
      result[i] = cosine ? math_f32(cos)(x[i]) : math_f32(sin)(x[i]);
  return result;
}

ALWAYS_INLINE vector_f32 sine_lanes(vector_f32 x, bool cosine) {
  const bool large = any_f32((mask_f32)(magnitude_f32(x) > LARGEST_QUICK_ANGLE));
  return __builtin_expect(large, 0) ? sine_anywhere(x, cosine) : sine_of_quick_angle(x, cosine);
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
ALWAYS_INLINE vector_f64 log_if_normal_f64(vector_f64 x) {
  const u64 root_of_half = 0x3fe6a09e667f3bcdU, one = 0x3ff0000000000000U, fraction = 0xfffffffffffffU;
  const vector_u64 shifted = (vector_u64)x + (one - root_of_half);
  const vector_f64 n = (vector_f64)(shifted >> 52 | (vector_u64)splat_f64(0x1p52)) - (0x1p52 + 1023);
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
    if (!normal[i]) result[i] = x[i] == 0 ? -INFINITY : x[i] > 0 ? math_f64(log)(x[i]) : NAN;
  return result;
}

ALWAYS_INLINE vector_f64 log_lanes_f64(vector_f64 x) {
  const mask_f64 normal = (mask_f64)(x >= 0x1p-1022) & (mask_f64)(x < INFINITY);
  const vector_f64 result = log_if_normal_f64(x);
  return __builtin_expect(any_f64(~normal), 0) ? mend_log(result, x, normal) : result;
}

#define ROUNDER_F64 (0x1.8p52 + 1023)

ALWAYS_INLINE vector_f64 rounded_exponent(vector_f64 x) {
  return horner_f64(x, splat_f64(1.4426950408889634), ROUNDER_F64);
}

/* As reduced_expm1. The polynomial is the Taylor series, economised, with its even and odd terms apart. */
ALWAYS_INLINE vector_f64 reduced_expm1_f64(vector_f64 x, vector_f64 rounded) {
  const vector_f64 n = rounded - ROUNDER_F64;
  vector_f64 r = multiply_add_f64(n, splat_f64(-0x1.62e42ffp-1), x);
  r = multiply_add_f64(n, splat_f64(0x1.718432a1b0e26p-35), r);
  const vector_f64 z = r * r;
  vector_f64 odd = horner_f64(splat_f64(2.5105245845597674e-08), z, 2.7557255330683724e-06);
  odd = horner_f64(horner_f64(odd, z, 0.0001984126987487566), z, 0.008333333333326119);
  vector_f64 even = horner_f64(splat_f64(2.762012275502573e-07), z, 2.4801521223491958e-05);
  even = horner_f64(horner_f64(even, z, 0.0013888888917260632), z, 0.04166666666662403);
  const vector_f64 q = multiply_add_f64(horner_f64(odd, z, 0.1666666666666667), r, even * z);
  return multiply_add_f64(q + 0.5000000000000001, z, r);
}

ALWAYS_INLINE vector_f64 exp_lanes_f64(vector_f64 x) {
  x = smaller_f64(splat_f64(710), larger_f64(splat_f64(-746), x));
  const vector_f64 rounded = rounded_exponent(x);
  const vector_u64 first = ((vector_u64)rounded >> 1) + 512, second = (vector_u64)rounded + 1023 - first;
  return (reduced_expm1_f64(x, rounded) + 1) * (vector_f64)(first << 52) * (vector_f64)(second << 52);
}

ALWAYS_INLINE vector_f64 tanh_lanes_f64(vector_f64 x) {
  const vector_f64 twice = smaller_f64(splat_f64(40), magnitude_f64(x + x));
  const vector_f64 rounded = rounded_exponent(twice), power = (vector_f64)((vector_u64)rounded << 52);
  const vector_f64 t = multiply_add_f64(reduced_expm1_f64(twice, rounded), power, power - 1);
  return (vector_f64)((mask_f64)(t / (t + 2)) | sign_bits_f64(x));
}

#define T f32
#include "backend/cpu/simd/math_float.inc"
#define T f64
#include "backend/cpu/simd/math_float.inc"

#endif
