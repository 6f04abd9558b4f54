/* The functions of math.h that have one form for both floating-point types T. */

ALWAYS_INLINE VECTOR FN(horner)(VECTOR sum, VECTOR x, f64 coefficient) {
  return FN(multiply_add)(sum, x, FN(splat)((T)coefficient));
}

/* See POLYNOMIAL. A long one is two chains in x^2, which can run side by side. */
ALWAYS_INLINE VECTOR FN(polynomial)(VECTOR x, const f64 *c, int count) {
  VECTOR sum = FN(splat)((T)c[count - 1]);
  if (count < 10) {
    UNROLLED for (int i = count - 2; i >= 0; i--) sum = FN(horner)(sum, x, c[i]);
    return sum;
  }
  VECTOR other = FN(splat)((T)c[count - 2]);
  UNROLLED for (int i = count - 3; i > 0; i -= 2) sum = FN(horner)(sum, x * x, c[i]);
  UNROLLED for (int i = count - 4; i > 0; i -= 2) other = FN(horner)(other, x * x, c[i]);
  return FN(horner)(count % 2 ? FN(multiply_add)(sum, x, other) : FN(multiply_add)(other, x, sum), x, c[0]);
}

/* Keeps NaN. */
ALWAYS_INLINE VECTOR FN(clamp_lanes)(VECTOR x, T low, T high) {
  return FN(smaller)(FN(splat)(high), FN(larger)(FN(splat)(low), x));
}

ALWAYS_INLINE VECTOR FN(flip_signs)(VECTOR a, MASK signs) { return (VECTOR)((MASK)a ^ signs); }

/* For an `a` whose sign bit is clear, or is that of x already. */
ALWAYS_INLINE VECTOR FN(with_sign_of)(VECTOR a, VECTOR x) { return (VECTOR)((MASK)a | FN(sign_bits)(x)); }

ALWAYS_INLINE MASK FN(is_positive_normal)(VECTOR x) {
  return (MASK)(x >= BY_TYPE(0x1p-126, 0x1p-1022)) & (MASK)(x < INFINITY);
}

/* x^2 - near, where that is small. The upper half of x has an exact square, even with no fused multiply-add.
 */
ALWAYS_INLINE VECTOR FN(square_less)(VECTOR x, VECTOR near) {
  const VECTOR upper = (VECTOR)((WORDS)x >> (SINGLE ? 12 : 27) << (SINGLE ? 12 : 27));
  return FN(multiply_add)(x - upper, x + upper, upper * upper - near);
}

OUT_OF_LINE VECTOR FN(mend_abs)(VECTOR root, VECTOR re, VECTOR im, MASK safe) {
  for (size_t i = 0; i < LANES(T); i++)
    if (!safe[i] && (re[i] != 0 || im[i] != 0)) root[i] = MATH(hypot)(re[i], im[i]);
  return root;
}

/* The root of the sum of squares, except in lanes where that sum is near the ends of the range. */
ALWAYS_INLINE VECTOR FN(hypot_lanes)(VECTOR re, VECTOR im) {
  const VECTOR square = FN(multiply_add)(re, re, im * im);
  const MASK safe = (MASK)(square > BY_TYPE(0x1p-100, 0x1p-960)) & (MASK)(square <= FN(highest));
  const VECTOR root = FN(root)(square);
  return __builtin_expect(FN(any)(~safe), 0) ? FN(mend_abs)(root, re, im, safe) : root;
}

#include "backend/cpu/simd/math_angles.inc"
#include "backend/cpu/simd/math_exp.inc"
#include "backend/cpu/simd/math_log.inc"
#include "backend/cpu/simd/math_power.inc"

#undef T
