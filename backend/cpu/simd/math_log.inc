/* The logarithms and what is made of them, in one floating-point type T. See math.h. */

/* Gives m, where x = 2^n m is positive and normal, and m lies between the roots of 1/2 and of 2. */
ALWAYS_INLINE VECTOR FN(split_exponent)(VECTOR x, VECTOR *out_n) {
  const WORDS least = (WORDS)FN(splat)((T)0.7071067811865476), one = (WORDS)FN(splat)(1);
  const WORDS exponent = ((WORDS)x + (one - least)) >> FRACTION_BITS;
  *out_n = (VECTOR)(exponent | (WORDS)FN(splat)(TO_NEAREST_WHOLE)) - ROUNDER;
  return (VECTOR)((WORDS)x + one - (exponent << FRACTION_BITS));
}

/* log(1 + f) - f + term. In float64 that log is 2 atanh(s), where s = f / (2 + f), and 2 s = f - s f. */
ALWAYS_INLINE VECTOR FN(log_curve)(VECTOR f, VECTOR term) {
  if (SINGLE)
    return FN(multiply_add)(POLYNOMIAL(f, -4.99999881e-01, 3.33333254e-01, -2.50016093e-01, 2.00020134e-01,
                                       -1.66084304e-01, 1.41805962e-01, -1.32475004e-01, 1.29147291e-01,
                                       -7.62317032e-02),
                            f * f, term);
  const VECTOR s = f / (2 + f), z = s * s;
  const VECTOR p =
      POLYNOMIAL(z, 0.666666666666667, 0.39999999999899505, 0.28571428625975487, 0.2222221113479508,
                 0.18182889125261723, 0.15331721600556042, 0.14616449685043403);
  return FN(multiply_add)(s, FN(multiply_add)(p, z, -f), term);
}

/* The log of 2^power x, for a positive and normal x. `base` is 2, 10, or 0 for e. The natural log gains a
 * tiny term. Adding -0 costs nothing. */
ALWAYS_INLINE VECTOR FN(log_if_normal)(VECTOR x, int base, VECTOR power, VECTOR tiny_term) {
  VECTOR n;
  const VECTOR f = FN(split_exponent)(x, &n) - 1;
  n += power;
  if (!base) return FN(multiply_add)(n, FN(splat)(LN2_HIGH), f + FN(log_curve)(f, n * LN2_LOW + tiny_term));
  const VECTOR scale = FN(splat)(base == 2 ? LOG2_E : (T)0.4342944819032518);
  VECTOR small = f * (base == 2 ? BY_TYPE(1.92596299e-08, 2.0355273740931033e-17)
                                : BY_TYPE(-1.01030501e-08, 1.098319650216765e-17)); /* what `scale` lacks */
  if (base == 10)
    small = FN(multiply_add)(n, FN(splat)(BY_TYPE(0x1.3509f8p-18, 0x1.9fef311f12b36p-42)), small);
  small = FN(multiply_add)(f, scale, FN(multiply_add)(FN(log_curve)(f, NOTHING), scale, small));
  return base == 2 ? n + small
                   : FN(multiply_add)(n, FN(splat)(BY_TYPE(0x1.344p-2, 0x1.34413509f6p-2)), small);
}

OUT_OF_LINE VECTOR FN(log_anywhere)(VECTOR x, int base) {
  const MASK tiny = ~FN(is_positive_normal)(x);
  const VECTOR finite = FN(log_if_normal)(FN(select)(tiny, x * (T)0x1p60, x), base,
                                          FN(select)(tiny, FN(splat)(-60), NOTHING), NOTHING);
  const VECTOR other = FN(select)((MASK)(x == 0), FN(splat)(-INFINITY), FN(splat)(NAN));
  return FN(select)((MASK)(x > 0), FN(select)((MASK)(x < INFINITY), finite, x), other);
}

ALWAYS_INLINE VECTOR FN(log_to_base)(VECTOR x, int base) {
  return __builtin_expect(FN(any)(~FN(is_positive_normal)(x)), 0)
             ? FN(log_anywhere)(x, base)
             : FN(log_if_normal)(x, base, NOTHING, NOTHING);
}

ALWAYS_INLINE VECTOR FN(log_lanes)(VECTOR x) { return FN(log_to_base)(x, 0); }
ALWAYS_INLINE VECTOR FN(log2_lanes)(VECTOR x) { return FN(log_to_base)(x, 2); }
ALWAYS_INLINE VECTOR FN(log10_lanes)(VECTOR x) { return FN(log_to_base)(x, 10); }

/* The log of 2^power (1 + x): that of the rounded sum, corrected by its slope for what the rounding lost. */
ALWAYS_INLINE VECTOR FN(scaled_log1p)(VECTOR x, VECTOR power) {
  const VECTOR sum = 1 + x;
  const MASK normal = FN(is_positive_normal)(sum);
  const VECTOR result = FN(with_sign_of)(FN(log_if_normal)(sum, 0, power, (x - (sum - 1)) / sum), x);
  return __builtin_expect(FN(any)(~normal), 0) ? FN(select)(normal, result, FN(log_anywhere)(sum, 0))
                                               : result;
}

ALWAYS_INLINE VECTOR FN(log1p_lanes)(VECTOR x) { return FN(scaled_log1p)(x, NOTHING); }

ALWAYS_INLINE VECTOR FN(logaddexp_lanes)(VECTOR a, VECTOR b) {
  const VECTOR gap = FN(select)((MASK)(a == b), FN(splat)(0), FN(magnitude)(a - b));
  return FN(larger)(a, b) + FN(log1p_lanes)(FN(exp_lanes)(-gap));
}

/* log(1 + u); or log(2 x), for an x so large that its square may have overflowed in u. */
ALWAYS_INLINE VECTOR FN(hyperbolic_angle)(VECTOR u, VECTOR x) {
  const MASK large = (MASK)(x > (T)0x1p60);
  return FN(scaled_log1p)(FN(select)(large, x, u), FN(select)(large, FN(splat)(1), NOTHING));
}

ALWAYS_INLINE VECTOR FN(arcsinh_lanes)(VECTOR x) {
  const VECTOR size = FN(magnitude)(x), u = size + x * x / (1 + FN(root)(FN(horner)(x, x, 1)));
  return FN(with_sign_of)(FN(hyperbolic_angle)(u, size), x);
}

ALWAYS_INLINE VECTOR FN(arccosh_lanes)(VECTOR x) {
  const VECTOR t = FN(select)((MASK)(x < 1), FN(splat)(NAN), x - 1);
  return FN(hyperbolic_angle)(t + FN(root)(FN(multiply_add)(t, t, t + t)), x);
}

ALWAYS_INLINE VECTOR FN(arctanh_lanes)(VECTOR x) {
  const VECTOR size = FN(magnitude)(x);
  return FN(with_sign_of)((T)0.5 * FN(log1p_lanes)((size + size) / (1 - size)), x);
}

/* exp(log |x| / 3), and then a step of Newton's method, which makes the root of a cube exact. */
ALWAYS_INLINE VECTOR FN(cbrt_lanes)(VECTOR x) {
  const VECTOR size = FN(magnitude)(x), y = FN(exp_lanes)(FN(log_lanes)(size) * (T)(1.0 / 3));
  const VECTOR root = y - FN(square_less)(y, size / y) / (3 * y);
  return FN(select)((MASK)(size > 0) & (MASK)(size < INFINITY), FN(with_sign_of)(root, x), x);
}
