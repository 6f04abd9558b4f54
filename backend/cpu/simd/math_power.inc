/* Powers in one floating-point type T. See math.h. */

/* A number and what its rounding lost. Products of these take a fused multiply-add. */
typedef struct {
  VECTOR high, low;
} FN(long_number);

ALWAYS_INLINE FN(long_number) FN(exact_product)(VECTOR a, VECTOR b) {
  return (FN(long_number)){a * b, FN(multiply_add)(a, b, -(a * b))};
}

/* Only if |a| >= |b|, or a is 0. */
ALWAYS_INLINE FN(long_number) FN(exact_sum)(VECTOR a, VECTOR b) {
  return (FN(long_number)){a + b, a - (a + b) + b};
}

ALWAYS_INLINE FN(long_number) FN(long_multiple)(FN(long_number) a, VECTOR b) {
  const FN(long_number) product = FN(exact_product)(a.high, b);
  return (FN(long_number)){product.high, FN(multiply_add)(a.low, b, product.low)};
}

ALWAYS_INLINE FN(long_number) FN(long_product)(FN(long_number) a, FN(long_number) b) {
  const FN(long_number) product = FN(long_multiple)(a, b.high);
  return (FN(long_number)){product.high, FN(multiply_add)(a.high, b.low, product.low)};
}

/* For a positive and normal a = 2^n m, log m is 2 s + 2 s^3 / 3 + ..., where s = (m - 1) / (m + 1). */
ALWAYS_INLINE FN(long_number) FN(long_log)(VECTOR a) {
  VECTOR n;
  const VECTOR m = FN(split_exponent)(a, &n), sum = m + 1, inverse = 1 / sum, rough = (m - 1) * inverse;
  const VECTOR rest = FN(multiply_add)(rough, sum - 1 - m, FN(multiply_add)(-rough, sum, m - 1));
  const FN(long_number) s = {rough, rest * inverse}, square = FN(long_product)(s, s);
  const VECTOR z = square.high;
  const VECTOR p =
      SINGLE ? POLYNOMIAL(z, 0.400000151, 0.285622362, 0.230482325)
             : POLYNOMIAL(z, 0.4, 0.28571428571429364, 0.22222222221655907, 0.181818183353876,
                          0.1538459496307413, 0.13334804663624544, 0.11706237148811655, 0.11723170160841832);
  FN(long_number) factor = FN(exact_sum)(FN(splat)((T)(2.0 / 3)), z * p);
  factor.low += BY_TYPE(-1.98682149e-08, 3.700743415417188e-17);
  const FN(long_number) later = FN(long_product)(FN(long_product)(square, s), factor);
  const FN(long_number) first = FN(exact_sum)(n * LN2_HIGH, 2 * s.high),
                        all = FN(exact_sum)(first.high, later.high);
  const VECTOR low =
      FN(multiply_add)(n, FN(splat)(LN2_LOW), FN(multiply_add)(s.low, FN(splat)(2), later.low));
  return (FN(long_number)){all.high, first.low + all.low + low};
}

/* exp(b log a), with one rounding that matters, so that a power which T can hold is exact. */
ALWAYS_INLINE VECTOR FN(general_power)(VECTOR a, VECTOR b, MASK *out_right) {
  const MASK vanishes = ((MASK)a == 0) & (MASK)(b > 0); /* +0, as after a ReLU */
  *out_right = (FN(is_positive_normal)(a) & (MASK)(FN(magnitude)(b) < INFINITY)) | vanishes;
  const FN(long_number) y = FN(long_multiple)(FN(long_log)(a), b);
  const VECTOR x = FN(clamp_exponent)(y.high), rounded = FN(rounded_exponent)(x), n = ROUNDER - rounded;
  const VECTOR low = FN(multiply_add)(n, FN(splat)(LN2_LOW), FN(clamp_lanes)(y.low, (T)-0x1p-8, (T)0x1p-8));
  const FN(long_number) r = FN(exact_sum)(FN(multiply_add)(n, FN(splat)(LN2_HIGH), x), low);
  const FN(long_number) start = FN(exact_sum)(FN(splat)(1), r.high);
  const VECTOR rest = FN(multiply_add)(FN(exp_curve)(r.high), r.high * r.high,
                                       FN(multiply_add)(r.low, start.high, start.low));
  return FN(select)(vanishes, a, FN(scale_anywhere)(start.high + rest, rounded));
}

/* The exponents whose powers are correctly rounded. */
ALWAYS_INLINE MASK FN(is_plain_exponent)(VECTOR b) {
  return (MASK)(FN(magnitude)(b) == 1) | (MASK)(b == 2) | (MASK)(b == (T)0.5);
}

/* Takes the general power of |a|, with the lanes where that is right, and sees to signs and to all the rest.
 */
OUT_OF_LINE VECTOR FN(finish_power)(VECTOR a, VECTOR b, VECTOR power, MASK right) {
  const VECTOR rounded = b + TO_NEAREST_WHOLE;
  const MASK is_whole = (MASK)(rounded - TO_NEAREST_WHOLE == b), is_odd = is_whole & -((MASK)rounded & 1);
  power = (VECTOR)((MASK)power | (FN(sign_bits)(a) & is_odd));
  power = FN(select)((MASK)(a < 0) & ~is_whole, FN(splat)(NAN), power);
  right &= (MASK)(FN(magnitude)(b) < 1 << 20) | (MASK)(a > 0);
  const MASK is_plain = FN(is_plain_exponent)(b);
  if (FN(any)(is_plain)) {
    const VECTOR plain = FN(select)(
        (MASK)(b > 1), a * a, FN(select)((MASK)(b < 0), 1 / a, FN(select)((MASK)(b < 1), FN(root)(a), a)));
    power = FN(select)(is_plain, plain, power);
    right = (right & ~is_plain) | (is_plain & (is_whole | (MASK)(a > 0)));
  }
  if (!FN(any)(~right)) return power;
  for (size_t i = 0; i < LANES(T); i++)
    if (!right[i]) power[i] = MATH(pow)(a[i], b[i]);
  return power;
}

/* The general way needs a fused multiply-add. */
ALWAYS_INLINE VECTOR FN(power_lanes)(VECTOR a, VECTOR b) {
  MASK right = {0};
  const VECTOR power = WIDE ? FN(general_power)(FN(magnitude)(a), b, &right) : a;
  const MASK is_unusual = ~right | ((MASK)a < 0) | FN(is_plain_exponent)(b);
  return __builtin_expect(FN(any)(is_unusual), 0) ? FN(finish_power)(a, b, power, right) : power;
}
